"""Writes the same channels in each format, with that format's own library where it has one."""

import h5py
import hdf5storage
import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
import pyuff
import soundfile
import xlsxwriter
from nptdms import ChannelObject, TdmsWriter
from scipy.io import savemat

START = np.datetime64("2024-03-01T12:00:00", "us")
START_S = 1709294400.0


def timed(channels, rate_hz):
    return {"time": np.arange(len(next(iter(channels.values())))) / rate_hz, **channels}


def waveform(rate_hz, unit="g", **more):
    return {"wf_increment": 1 / rate_hz, "wf_start_time": START, "unit_string": unit, **more}


def write_tdms(path, channels, rate_hz, rows=10_000):
    with TdmsWriter(path) as file:
        for first in range(0, len(next(iter(channels.values()))), rows):
            properties = {} if first else waveform(rate_hz)
            file.write_segment(
                [ChannelObject("g", name, each[first:][:rows], properties) for name, each in channels.items()]
            )


def write_hdf5(path, channels, rate_hz):
    with h5py.File(path, "w") as file:
        file.attrs["sample_rate"] = rate_hz
        for name, values in channels.items():
            file[name] = values


def function_58(name, values, rate_hz, **more):
    fields = {
        **dict(type=58, binary=0, func_type=1, id1=name, id3="01-Mar-24 12:00:00", data=np.asarray(values)),
        **dict(x=np.arange(len(values)) / rate_hz, abscissa_spacing=1, abscissa_spec_data_type=17),
        **dict(rsp_node=1, rsp_dir=3, ref_node=0, ref_dir=0, rsp_ent_name="NONE", ref_ent_name="NONE"),
        **dict(ordinate_spec_data_type=12, ordinate_axis_units_lab="g", orddenom_spec_data_type=0),
    }
    return fields | more


def write_sets(path, sets):
    path.unlink(missing_ok=True)
    file = pyuff.UFF(str(path))
    for each in sets:
        file.write_sets(each, "add")


def write_uff(path, channels, rate_hz, binary=0):
    write_sets(path, [function_58(name, each, rate_hz, binary=binary) for name, each in channels.items()])


def write_xlsx(path, channels, rate_hz):
    columns = timed(channels, rate_hz)
    write_sheets(path, {"data": [list(columns), *np.column_stack(list(columns.values())).tolist()]})


def write_sheets(path, sheets):
    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd hh:mm:ss.000"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)


WRITERS = {
    "a.csv": lambda path, *given: pyarrow.csv.write_csv(pa.table(timed(*given)), path),
    "a.parquet": lambda path, *given: pyarrow.parquet.write_table(pa.table(timed(*given)), path),
    "a.tdms": write_tdms,
    "a.h5": write_hdf5,
    "v5.mat": lambda path, channels, rate_hz: savemat(path, {**channels, "Fs": rate_hz}),
    "v73.mat": lambda path, channels, rate_hz: hdf5storage.savemat(str(path), {**channels, "Fs": rate_hz}),
    "a.npy": lambda path, channels, _: np.save(path, np.column_stack(list(channels.values()))),
    "a.npz": lambda path, channels, rate_hz: np.savez(path, fs=rate_hz, **channels),
    "a.wav": lambda path, channels, rate_hz: soundfile.write(
        path, np.column_stack(list(channels.values())), int(rate_hz), "FLOAT"
    ),
    "text.uff": write_uff,
    "binary.uff": lambda path, *given: write_uff(path, *given, binary=1),
    "a.xlsx": write_xlsx,
}

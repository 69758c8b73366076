"""Reading time beside each format's own library, and the memory of streaming.

python -m benchmarks.reading              the time, as the best of five runs in CPU seconds
python -m benchmarks.reading 200 1000     the peak memory of `read_pieces` on files of these sizes in MB
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import h5py
import hdf5storage
import numpy as np
import pandas
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
import pyuff
import scipy.io
import soundfile
from nptdms import ChannelObject, TdmsFile, TdmsWriter
from python_calamine import CalamineWorkbook

from tests.readers.files import WRITERS, waveform
from twin.readers import read

RATE_HZ, NAMES, BLOCK_ROWS = 2048.0, "abcde", 1 << 16
PROBE = """
import re, sys, time
from twin.readers import read_pieces
start = time.process_time()
samples = sum(map(len, read_pieces(sys.argv[1])))
peak_kb = re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]
print(samples, time.process_time() - start, peak_kb)
"""


def arrays_of(table):
    return [column.to_numpy() for column in table.columns]


def by_h5py(path):
    with h5py.File(path) as file:
        return [item[...] for item in file.values()]


def by_nptdms(path):
    return [channel[:] for channel in TdmsFile.read(path)["g"].channels()]


def by_calamine(path):
    return np.array(
        CalamineWorkbook.from_path(path).get_sheet_by_index(0, load_merged_cells=False).to_python()[1:]
    )


LIBRARIES = {
    "a.csv": (1_000_000, "pyarrow", lambda path: arrays_of(pyarrow.csv.read_csv(path))),
    "b.csv": (1_000_000, "pandas", pandas.read_csv),
    "a.parquet": (2_500_000, "pyarrow", lambda path: arrays_of(pyarrow.parquet.read_table(path))),
    "a.tdms": (2_500_000, "npTDMS", by_nptdms),
    "a.h5": (2_500_000, "h5py", by_h5py),
    "v5.mat": (2_500_000, "SciPy", scipy.io.loadmat),
    "v73.mat": (500_000, "hdf5storage", lambda path: hdf5storage.loadmat(str(path))),
    "a.npy": (2_500_000, "NumPy", np.load),
    "a.npz": (2_500_000, "NumPy", lambda path: dict(np.load(path))),
    "a.wav": (2_500_000, "soundfile", soundfile.read),
    "text.uff": (100_000, "pyuff", lambda path: pyuff.UFF(str(path)).read_sets()),
    "binary.uff": (300_000, "pyuff", lambda path: pyuff.UFF(str(path)).read_sets()),
    "a.xlsx": (30_000, "calamine", by_calamine),
}


def cpu_seconds(job, path):
    start = time.process_time()
    job(path)
    return time.process_time() - start


def compare(folder):
    print("| file | MB | twin, ms | library | its ms | ratio |\n|---|---|---|---|---|---|")
    for name, (rows, library, load) in LIBRARIES.items():
        values = np.random.default_rng(0).normal(size=(len(NAMES), rows))
        WRITERS[name.replace("b.", "a.")](
            path := folder / name, dict(zip(NAMES, values, strict=True)), RATE_HZ
        )
        ours, theirs = np.min([[cpu_seconds(job, path) for job in (read, load)] for _ in range(5)], axis=0)
        figures = f"{1000 * ours:.0f} | {library} | {1000 * theirs:.0f} | {ours / theirs:.2f}"
        print(f"| {name} | {path.stat().st_size / 1e6:.0f} | {figures} |", flush=True)
        path.unlink()


def write_large(path, size_bytes):
    """The same block of noise over and over, until the file is that large."""
    block = np.random.default_rng(0).normal(size=(BLOCK_ROWS, len(NAMES)))
    columns, rows = dict(zip(NAMES, block.T.copy(), strict=True)), int(size_bytes / block[0].nbytes)
    if path.suffix in (".csv", ".parquet"):
        writer = pyarrow.csv.CSVWriter if path.suffix == ".csv" else pyarrow.parquet.ParquetWriter
        with writer(path, pa.table({"time": block[:, 0], **columns}).schema) as file:
            for first in range(0, rows, BLOCK_ROWS):
                if path.stat().st_size < size_bytes:
                    file.write_table(pa.table({"time": (first + np.arange(BLOCK_ROWS)) / RATE_HZ, **columns}))
    elif path.suffix == ".tdms":
        with TdmsWriter(path) as file:
            for _ in range(0, rows, BLOCK_ROWS):
                file.write_segment([ChannelObject("g", *pair, waveform(RATE_HZ)) for pair in columns.items()])
    elif path.suffix == ".wav":
        with soundfile.SoundFile(path, "w", int(RATE_HZ), len(NAMES), "DOUBLE", format="RF64") as file:
            for _ in range(0, rows, BLOCK_ROWS):
                file.write(block)
    elif path.suffix == ".npy":
        file = np.lib.format.open_memmap(path, "w+", float, (rows // BLOCK_ROWS * BLOCK_ROWS, len(NAMES)))
        file.reshape(-1, *block.shape)[:] = block
    else:
        with h5py.File(path, "w") as file:
            data = file.create_dataset("data", (rows // BLOCK_ROWS * BLOCK_ROWS, len(NAMES)), float)
            for first in range(0, len(data), BLOCK_ROWS):
                data[first : first + BLOCK_ROWS] = block


def stream(folder, sizes_mb):
    print("| file | MB | samples | CPU s | peak MB |\n|---|---|---|---|---|")
    for name in ("a.csv", "a.parquet", "a.tdms", "a.h5", "a.npy", "a.wav"):
        for size_mb in sizes_mb:
            write_large(path := folder / name, size_mb * 1e6)
            samples, seconds, peak_kb = subprocess.check_output([sys.executable, "-c", PROBE, path]).split()
            figures = f"{int(samples):,} | {float(seconds):.1f} | {int(peak_kb) / 1024:.0f}"
            print(f"| {name} | {path.stat().st_size / 1e6:.0f} | {figures} |", flush=True)
            path.unlink()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        sizes_mb = list(map(float, sys.argv[1:]))
        stream(Path(name), sizes_mb) if sizes_mb else compare(Path(name))

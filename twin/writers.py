"""Write named columns as CSV or Parquet."""

import csv
import io
import itertools
import re
from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

from twin.errors import InputError
from twin.files import replacing
from twin.signals import Frame

FORMULA_START = re.compile(r"^(?=\s*[=+\-@])")
UNWRITTEN_SUFFIXES = {".mat", ".xlsx", ".xls", ".npy", ".npz", ".h5", ".hdf5", ".json", ".gz", ".zip"}


def write_table(path: str | PathLike[str], columns: Mapping[str, ArrayLike]) -> None:
    """Write columns of numbers at full precision: Parquet or TSV by the suffix, else CSV. NaN is empty."""
    write_pieces(path, [columns])


def write_pieces(path: str | PathLike[str], pieces: Iterable[Mapping[str, ArrayLike]]) -> None:
    """Like `write_table`, for a table that comes as one or more runs of rows."""
    path = Path(path)
    suffix = path.suffix.lower()
    if suffix in UNWRITTEN_SUFFIXES:
        raise InputError(f"{path}: cannot write {suffix} files; use .csv, .tsv or .parquet")
    tables = map(_as_arrow, pieces)
    first = next(tables)
    with replacing(path) as file, _writer(file, suffix, first.schema) as writer:
        for table in itertools.chain([first], tables):
            writer.write_table(table)


def write_frames(path: str | PathLike[str], frames: Iterable[Frame], rate_hz: float) -> None:
    """Write a stream as a recording, with a time column in s from sample 0."""
    pieces = ({"time": (frame.index + np.arange(len(frame))) / rate_hz, **frame.channels} for frame in frames)
    write_pieces(path, pieces)


def _as_arrow(columns: Mapping[str, ArrayLike]) -> pa.Table:
    arrays = []
    for column in columns.values():
        # From buffers, since `pa.array` imports pandas, which is slow.
        values = np.ascontiguousarray(column)
        values = values.astype(np.int8) if values.dtype == bool else values
        present = np.packbits(~np.isnan(values), bitorder="little")
        buffers = [pa.py_buffer(present), pa.py_buffer(values)]
        arrays.append(pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers))
    return pa.Table.from_arrays(arrays, list(columns))


def _writer(file: BinaryIO, suffix: str, schema: pa.Schema) -> pa.RecordBatchFileWriter:
    if suffix in (".parquet", ".pq"):
        from pyarrow.parquet import ParquetWriter

        return ParquetWriter(file, schema, use_dictionary=False)
    from pyarrow.csv import CSVWriter, WriteOptions

    separator = "\t" if suffix == ".tsv" else ","
    header = io.StringIO()
    names = [FORMULA_START.sub("'", name) for name in schema.names]
    csv.writer(header, delimiter=separator, lineterminator="\n").writerow(names)
    file.write(header.getvalue().encode())
    return CSVWriter(file, schema, write_options=WriteOptions(include_header=False, delimiter=separator))

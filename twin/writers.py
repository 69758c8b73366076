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
import orjson
from numpy.typing import ArrayLike

from twin.errors import InputError
from twin.files import replacing
from twin.signals import Frame

FORMULA_START = re.compile(r"^(?=\s*[=+\-@])")
UNWRITTEN_SUFFIXES = {".mat", ".xlsx", ".xls", ".npy", ".npz", ".h5", ".hdf5", ".json", ".gz", ".zip"}
CACHED_ROWS = 1024


def write_table(path: str | PathLike[str], columns: Mapping[str, ArrayLike]) -> None:
    """Write columns of numbers at full precision: Parquet or TSV by the suffix, else CSV. NaN is empty."""
    write_pieces(path, [columns])


def write_pieces(path: str | PathLike[str], pieces: Iterable[Mapping[str, ArrayLike]]) -> None:
    """Like `write_table`, for a table that comes as one or more runs of rows."""
    path = Path(path)
    suffix = path.suffix.lower()
    if suffix in UNWRITTEN_SUFFIXES:
        raise InputError(f"{path}: cannot write {suffix} files; use .csv, .tsv or .parquet")
    with replacing(path) as file:
        if suffix in (".parquet", ".pq"):
            _write_parquet(file, pieces)
        else:
            _write_text(file, pieces, "\t" if suffix == ".tsv" else ",")


def write_frames(path: str | PathLike[str], frames: Iterable[Frame], rate_hz: float) -> None:
    """Write a stream as a recording, with a time column in s from sample 0."""
    pieces = ({"time": (frame.index + np.arange(len(frame))) / rate_hz, **frame.channels} for frame in frames)
    write_pieces(path, pieces)


def _write_text(file: BinaryIO, pieces: Iterable[Mapping[str, ArrayLike]], separator: str) -> None:
    """By way of JSON, whose writer spells numbers three times as fast as Arrow's."""
    separators = bytes.maketrans(b",", separator.encode())
    for number, columns in enumerate(pieces):
        if not number:
            header, names = io.StringIO(), [FORMULA_START.sub("'", name) for name in columns]
            csv.writer(header, delimiter=separator, lineterminator="\n").writerow(names)
            file.write(header.getvalue().encode())
        arrays = [np.asarray(column, float) for column in columns.values()]
        for first in range(0, len(arrays[0]), CACHED_ROWS):
            rows = np.column_stack([values[first : first + CACHED_ROWS] for values in arrays])
            text = b"\n".join(orjson.dumps(rows, option=orjson.OPT_SERIALIZE_NUMPY)[2:-2].split(b"],["))
            file.write(text.translate(separators, b"nul") if b"n" in text or separator != "," else text)
            file.write(b"\n")


def _write_parquet(file: BinaryIO, pieces: Iterable[Mapping[str, ArrayLike]]) -> None:
    import pyarrow as pa
    from pyarrow.parquet import ParquetWriter

    def array_of(column: ArrayLike) -> pa.Array:
        """From buffers, since `pa.array` imports pandas, which is slow."""
        values = np.ascontiguousarray(column)
        values = values.astype(np.int8) if values.dtype == bool else values
        present = np.packbits(~np.isnan(values), bitorder="little")
        buffers = [pa.py_buffer(present), pa.py_buffer(values)]
        return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)

    tables = (pa.Table.from_arrays(list(map(array_of, each.values())), list(each)) for each in pieces)
    first = next(tables)
    with ParquetWriter(file, first.schema, use_dictionary=False) as writer:
        for table in itertools.chain([first], tables):
            writer.write_table(table)

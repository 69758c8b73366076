"""Which module reads a file: by its first bytes, and failing that by its suffix."""

import re
from contextlib import suppress
from pathlib import Path

from twin.errors import InputError
from twin.readers.flight import log_format
from twin.readers.table import FORMATS

FORMAT_BY_SIGNATURE = {
    rb"PAR1": "parquet",
    rb"MATLAB (5\.0|7\.3) MAT": "mat",
    rb"\x89HDF\r\n": "hdf5",
    rb"\x93NUMPY": "npy",
    rb"TDSm": "tdms",
    rb"(?s)(RIFF|RIFX|RF64)....WAVE": "wav",
    rb"(\xef\xbb\xbf)?LabVIEW Measurement": "lvm",
    rb"(\xef\xbb\xbf)?\s* {4}-1 *\r?\n {2,4}\d{2,4}(b| *\r?\n[ -~])": "uff",
    rb"\xd0\xcf\x11\xe0": "excel",
}
FORMAT_BY_SUFFIX = {
    f".{suffix}": name
    for name, suffixes in {
        "parquet": "parquet pq",
        "mat": "mat",
        "hdf5": "h5 hdf5 hdf",
        "npy": "npy npz",
        "tdms": "tdms",
        "wav": "wav w64",
        "uff": "uff unv uff58",
        "excel": "xlsx xlsm xlsb ods",
    }.items()
    for suffix in suffixes.split()
}
UNREAD_SUFFIXES = {".json", ".jsonl", ".mtx", ".xml"}
"""Text formats that are no plain table, and would be misread as one."""
READ_IN_PIECES = {"delimited", "parquet", "hdf5", "npy", "tdms", "wav"}


def is_read_in_pieces(path: Path) -> bool:
    with suppress(InputError, OSError):
        return not log_format(path) and format_of(path) in READ_IN_PIECES
    return False


def format_of(path: Path) -> str:
    if not path.is_file():
        raise InputError("it is a folder or a pipe, not a file" if path.exists() else "no such file")
    with path.open("rb") as file:
        start = file.read(256)
    if not start:
        raise InputError("the file is empty")
    suffix = path.suffix.lower()
    if suffix in UNREAD_SUFFIXES:
        raise InputError(f"cannot read {path.suffix} files; export it as {FORMATS}")
    if start.startswith(b"PK\3\4") and suffix not in FORMAT_BY_SUFFIX:
        if b".npy" in start:
            return "npy"
        if re.search(rb"\[Content_Types\]|xl/|docProps/|_rels/", start):
            return "excel"
    signed = (name for signature, name in FORMAT_BY_SIGNATURE.items() if re.match(signature, start))
    return next(signed, FORMAT_BY_SUFFIX.get(suffix, "delimited"))

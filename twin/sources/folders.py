"""The recordings in a folder."""

import re
from pathlib import Path

from twin.readers.flight import log_format

SUFFIXES = frozenset(
    [
        ".asc",
        ".bin",
        ".csv",
        ".dat",
        ".h5",
        ".hdf5",
        ".lvm",
        ".mat",
        ".npy",
        ".npz",
        ".parquet",
        ".pq",
        ".tdms",
        ".tlog",
        ".tsv",
        ".txt",
        ".uff",
        ".ulg",
        ".unv",
        ".wav",
        ".xls",
        ".xlsx",
    ]
)
NOTES = re.compile(r"(readme|license|licence|notes?)\b", re.IGNORECASE)


def _numbered(path: Path) -> list[str | int]:
    """So that run2 comes before run10."""
    return [
        int(part) if place % 2 else part
        for place, part in enumerate(re.split(r"(\d+)", path.name.casefold()))
    ]


def recordings_in(folder: Path) -> list[Path]:
    """In the order of their names. Subfolders, hidden files and other kinds of file are left out."""
    files = (path for path in folder.iterdir() if path.is_file() and not path.name.startswith((".", "~$")))
    found = (
        path
        for path in files
        if not NOTES.match(path.name)
        and (path.suffix.lower() in SUFFIXES or (path.suffix.lower() == ".log" and log_format(path)))
    )
    return sorted(found, key=_numbered)

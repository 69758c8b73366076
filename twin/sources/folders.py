"""The recordings in a folder."""

import re
from pathlib import Path

from twin.readers.flight import log_format
from twin.readers.formats import FORMAT_BY_SUFFIX

SUFFIXES = {
    *FORMAT_BY_SUFFIX,
    ".asc",
    ".bin",
    ".csv",
    ".dat",
    ".lvm",
    ".tlog",
    ".tsv",
    ".txt",
    ".ulg",
    ".xls",
}
NOTES = re.compile(r"(readme|license|licence|notes?)\b", re.IGNORECASE)


def name_order(path: Path) -> list[str | int]:
    """So that run2 comes before run10."""
    return [
        int(part) if place % 2 else part
        for place, part in enumerate(re.split(r"(\d+)", path.name.casefold()))
    ]


def is_recording(path: Path) -> bool:
    """Hidden files and other kinds of file are not."""
    if path.name.startswith((".", "~$")) or NOTES.match(path.name):
        return False
    return path.suffix.lower() in SUFFIXES or (path.suffix.lower() == ".log" and bool(log_format(path)))


def recordings_in(folder: Path) -> list[Path]:
    """In the order of their names. Subfolders are left out."""
    return sorted(
        (path for path in folder.iterdir() if path.is_file() and is_recording(path)), key=name_order
    )

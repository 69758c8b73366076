"""What a followed folder holds, and in which order it was recorded."""

import fnmatch
import math
import os
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from twin.errors import InputError
from twin.sources.folders import is_recording, name_order

MOST_FILES = 100_000
LISTED_FILES_A_SECOND = 2000
"""A larger folder is listed less often, so that listing takes a few per cent of a core."""
_ROTATED = re.compile(r"\.\d+$")


class Look(NamedTuple):
    """A file that still looks the same is taken to be unchanged."""

    inode: int
    size: int
    written_ns: int
    touched_ns: int

    @classmethod
    def at(cls, path: Path | os.DirEntry[str]) -> "Look":
        status = os.stat(path)  # noqa: PTH116 (on Windows an entry's own stat has no inode)
        return cls(status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def looks_in(folder: Path) -> dict[str, Look]:
    """Every file, by its name."""
    looks = {}
    try:
        with os.scandir(folder) as entries:
            for entry in entries:
                with suppress(OSError):  # It was renamed or deleted just now.
                    if entry.is_file():
                        looks[entry.name] = Look.at(entry)
                if len(looks) > MOST_FILES:
                    raise InputError(f"{folder} holds more than {MOST_FILES:,} files; move old ones away")
    except OSError as error:
        raise InputError(f"cannot list the folder {folder}: {error.strerror}") from None
    return looks


def is_followed(path: Path, pattern: str | None) -> bool:
    if pattern:
        return not path.name.startswith(".") and fnmatch.fnmatchcase(path.name.lower(), pattern.lower())
    try:
        return is_recording(path.with_name(_ROTATED.sub("", path.name) or path.name))
    except (InputError, OSError):  # A .log is told by its content.
        return False


def in_order(looks: Mapping[str, Look]) -> list[str]:
    """By name; but by age where log.csv stands beside log.csv.1 or log-7.csv, which are older."""
    names = sorted(looks, key=lambda name: name_order(Path(name)))
    stems = sorted({Path(name).stem for name in names})
    if any(map(_ROTATED.search, names)) or any(
        later.startswith(stem) and not later[len(stem)].isalnum() for stem, later in pairwise(stems)
    ):
        names.sort(key=lambda name: looks[name].written_ns)
    return names


class File:
    """What polling has seen of one file."""

    def __init__(self, look: Look, is_followed: bool, steady: Callable[[], float]) -> None:
        self.look, self.is_followed, self._steady = look, is_followed, steady
        self._found_s = self._changed_s = steady()
        self.problem: str | None = None
        """Why it cannot be read as it now looks."""
        self._failed_s, self.is_reported = math.inf, False

    def see(self, look: Look) -> None:
        if look != self.look:
            self.look, self._changed_s, self.problem = look, self._steady(), None

    def fail(self, problem: str) -> None:
        self.problem, self._failed_s = problem, min(self._failed_s, self._changed_s)

    def succeed(self) -> None:
        self.problem, self._failed_s, self.is_reported = None, math.inf, False

    @property
    def age_s(self) -> float:
        return self._steady() - self._found_s

    @property
    def quiet_s(self) -> float:
        return self._steady() - self._changed_s

    @property
    def failing_s(self) -> float:
        return self._steady() - self._failed_s


class Listing(dict[str, File]):
    def __init__(self, folder: Path, pattern: str | None, steady: Callable[[], float]) -> None:
        self.folder, self._pattern, self._steady = folder, pattern, steady
        self._due_s = -math.inf
        self._by_inode: dict[int, str] = {}

    def refresh(self, current: str | None) -> bool:
        """True if the whole folder was listed. In between only the `current` file is looked at."""
        if self._steady() < self._due_s:
            with suppress(OSError):
                if current and current in self:
                    self[current].see(Look.at(self.folder / current))
            return False
        looks = looks_in(self.folder)
        for name in self.keys() - looks.keys():
            del self[name]
        for name, look in looks.items():
            if name not in self:
                self[name] = File(look, is_followed(self.folder / name, self._pattern), self._steady)
            elif (file := self[name]).look != look:
                file.is_followed = file.is_followed or is_followed(self.folder / name, self._pattern)
                file.see(look)
        self._by_inode = {look.inode: name for name, look in looks.items() if look.inode}
        self._due_s = self._steady() + len(looks) / LISTED_FILES_A_SECOND
        return True

    def names_of(self, name: str, inode: int) -> list[str]:
        return [each for each in (self._by_inode.get(inode), name) if each and each in self]

    def unread(self, is_taken: Callable[[str, Look], bool]) -> list[str]:
        return in_order(
            {
                name: file.look
                for name, file in self.items()
                if file.is_followed and file.look.size and not is_taken(name, file.look)
            }
        )

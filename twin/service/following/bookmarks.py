"""How far each file of a folder has been taken."""

import zlib
from collections.abc import Collection, Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import orjson

from twin.service.following.files import Look

VANISHED_FILES_KEPT = 10_000
"""They may come back, as from a network drive that was away."""
_TAIL_BYTES = 4096


def tail_checksum(path: Path, size: int) -> int | None:
    """Of the bytes just before `size`; None if the file is shorter, or gone."""
    try:
        with path.open("rb") as file:
            start = file.seek(max(size - _TAIL_BYTES, 0))
            tail = file.read(size - start)
    except OSError:
        return None
    return zlib.crc32(tail) if start + len(tail) == size else None


@dataclass(frozen=True)
class Bookmark:
    """A recording is known by its samples, since a file's name and inode can pass to another."""

    key: int
    opening: int
    """A checksum of its start time and first samples; 0 if those are too plain to tell it by."""
    name: str = ""
    look: Look = Look(0, 0, 0, 0)  # noqa: RUF009
    tail: int | None = None
    is_whole: bool = False
    """All that the file held when it had this look is taken."""
    samples: int = 0
    checksum: int = 0
    place: Any = None
    """Where the reader of a text file carries on."""
    stream_index: int = 0
    stream_s: float = 0.0
    """The asset's count and time after the last of these samples."""
    burst_s: float = 0.0
    """How much of it last came at once."""

    def is_in(self, path: Path) -> bool:
        """Whether that file has the bytes that this one ended with."""
        return self.tail is not None and tail_checksum(path, self.look.size) == self.tail

    def encode(self) -> bytes:
        name = self.name.encode(errors="surrogateescape").hex()
        return orjson.dumps(asdict(self) | {"name": name, "look": list(self.look)})

    @classmethod
    def decode(cls, state: bytes) -> "Bookmark":
        fields = orjson.loads(state)
        name = bytes.fromhex(fields["name"]).decode(errors="surrogateescape")
        return cls(**fields | {"name": name, "look": Look(*fields["look"])})


class Bookmarks:
    def __init__(self, stored: Iterable[bytes]) -> None:
        self._marks: dict[int, Bookmark] = {}
        self._clues: dict[tuple[str, object], int] = {}
        self.current: Bookmark | None = None
        """That of the newest samples."""
        for mark in sorted(map(Bookmark.decode, stored), key=lambda mark: mark.stream_index):
            self.put(mark)

    def put(self, mark: Bookmark) -> None:
        self._marks[mark.key] = mark
        self._clues |= dict.fromkeys(_clues(mark.name, mark.look, mark.opening), mark.key)
        if not self.current or mark.stream_index >= self.current.stream_index:
            self.current = mark

    def is_taken(self, name: str, look: Look) -> bool:
        mark = self._marks.get(self._clues.get(("name", name), 0))
        return bool(mark and mark.is_whole and (mark.name, mark.look) == (name, look))

    def suspects(self, path: Path, look: Look, opening: int = 0) -> list[Bookmark]:
        """The recordings that this file may carry on. A copy is a new one while its original is there."""
        keys = dict.fromkeys(self._clues.get(clue, 0) for clue in _clues(path.name, look, opening))
        marks = filter(None, map(self._marks.get, keys))
        return [mark for mark in marks if mark.name == path.name or not mark.is_in(path.with_name(mark.name))]

    def forget_vanished(self, present: Collection[str]) -> list[int]:
        """The keys that were forgotten."""
        if not present or len(self._marks) <= len(present) + VANISHED_FILES_KEPT * 1.1:
            return []
        vanished = [
            mark
            for mark in sorted(self._marks.values(), key=lambda mark: mark.stream_index)
            if mark.name not in present or self._clues.get(("name", mark.name)) != mark.key
        ]
        keys = [self._marks.pop(mark.key).key for mark in vanished[:-VANISHED_FILES_KEPT]]
        self._clues = {clue: key for clue, key in self._clues.items() if key in self._marks}
        return keys


def _clues(name: str, look: Look, opening: int) -> list[tuple[str, object]]:
    clues = [("name", name), ("inode", look.inode), ("opening", opening)]
    return [clue for clue in clues if clue[1]]

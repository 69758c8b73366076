"""The values that a sequencer takes, keeps and gives."""

import hashlib
import struct
import zlib
from array import array
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from twin.signals import Frame, Integers

REMEMBERED_FRAMES = 1024
SEAM = 1
"""The digest of a frame that begins a file."""


class Mark(NamedTuple):
    """What identifies a frame as it was sent."""

    start: int
    samples: int
    digest: int

    @classmethod
    def of(cls, frame: Frame, unmarked: Collection[str] = ()) -> "Mark":
        checksum = 0
        for part in _parts(frame, unmarked):
            checksum = zlib.crc32(part, checksum)
        return cls(frame.index, len(frame), frame.index % 2**31 << 32 | checksum)

    def as_formerly(self, frame: Frame, unmarked: Collection[str]) -> "Mark":
        """With the slower digest that stores hold from before format 5."""
        digest = hashlib.sha1(b"".join(_parts(frame, unmarked)), usedforsecurity=False).digest()
        return self._replace(digest=int.from_bytes(digest[:8], signed=True))


def _parts(frame: Frame, unmarked: Collection[str]) -> list[Any]:
    channels = frame.channels
    marked = [
        np.ascontiguousarray(channels[name], np.float32) for name in sorted(channels) if name not in unmarked
    ]
    return [struct.pack("<qd", frame.index, frame.time_s or 0), *marked]


class Recent:
    """The marks of the latest frames, in 24 bytes each."""

    def __init__(self, marks: Iterable[Mark]) -> None:
        self._numbers = array("q", [number for mark in marks for number in mark])
        self._highest = max(self._numbers[::3], default=-1)

    def add(self, mark: Mark) -> None:
        self._numbers.extend(mark)
        self._highest = max(self._highest, mark.start)
        if len(self._numbers) > 3 * (REMEMBERED_FRAMES + 64):
            del self._numbers[: -3 * REMEMBERED_FRAMES]

    def holds(self, mark: Mark) -> bool:
        return mark.start <= self._highest and bool((self._table()[:, 2] == mark.digest).any())

    def holds_the_place_of(self, mark: Mark) -> bool:
        return bool((self._table()[:, :2] == mark[:2]).all(axis=1).any())

    def forget_places(self) -> None:
        """They belong to a former count."""
        self._table()[:, 1] = 0

    def _table(self) -> Integers:
        return np.frombuffer(self._numbers, np.int64).reshape(-1, 3)


class Held(NamedTuple):
    mark: Mark
    frame: Frame
    arrived_s: float

    @property
    def values(self) -> int:
        return self.mark.samples * len(self.frame.channels)


class Placed(NamedTuple):
    frame: Frame
    """Its index is its position."""
    mark: Mark
    lost_samples: int
    restarted: bool


@dataclass
class Sequence:
    """What a sequencer must keep across a restart of the monitor, besides its held and recent frames."""

    next_index: int | None = None
    offset: int = 0
    last_stamp: tuple[int, float] | None = None
    """Index and time of the last frame placed."""
    holes: list[tuple[int, int]] = field(default_factory=list)
    opening: list[tuple[int, int, int]] = field(default_factory=list)
    """The first marks of this count, by which a reboot shows on a device whose clock restarts too."""
    duplicates: int = 0
    late: int = 0

"""The values that a sequencer takes, keeps and gives."""

import hashlib
import struct
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from twin.signals import Frame

SEAM = 1
"""The digest of a frame that begins a file."""


class Mark(NamedTuple):
    """What identifies a frame as it was sent."""

    start: int
    samples: int
    digest: int

    @classmethod
    def of(cls, frame: Frame, unmarked: Collection[str] = ()) -> "Mark":
        digest = hashlib.sha1(struct.pack("<qd", frame.index, frame.time_s or 0), usedforsecurity=False)
        for name in sorted(frame.channels.keys() - set(unmarked)):
            digest.update(np.ascontiguousarray(frame.channels[name], np.float32).data)
        return cls(frame.index, len(frame), int.from_bytes(digest.digest()[:8], signed=True))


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

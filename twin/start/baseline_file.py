"""From frames as they came to a recording: each sample once, in order, on one grid, with its gaps."""

import itertools
import math
import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

import numpy as np

from twin.service.samples.sequence import Mark, Placed, Sequence
from twin.service.samples.sequencer import Sequencer
from twin.service.samples.stamps import Stamps
from twin.service.settings import REORDER_S
from twin.service.store.sample_log import pack
from twin.signals import Floats, Frame
from twin.signals.frame import BREAK_SAMPLES
from twin.wire.binary import decode_binary
from twin.wire.reading import Complain
from twin.writers import write_pieces

MOST_GAP_VALUES = 10_000_000
"""Past this a further file begins, since a reader fills gaps in memory."""
_PIECE_VALUES, _PIECE_FRAMES = 2**20, 4096
_ENTRY = struct.Struct("<Id")
"""A frame's bytes, and the Unix time of its arrival."""


@dataclass
class Spool:
    """Frames wait on disk, since the rate and the channels are known for certain only at the end."""

    file: BinaryIO
    channels: dict[str, None] = field(default_factory=dict)
    slow: list[str] = field(default_factory=list)
    samples: int = 0
    is_ordered: bool = False
    """Its decoder has put them in order, so that a lower index is a restart."""

    def add(self, frame: Frame, arrived_s: float) -> None:
        packed = pack(frame)
        self.file.write(_ENTRY.pack(len(packed), arrived_s) + packed)
        self.channels |= dict.fromkeys(frame.channels)
        self.samples += len(frame)

    def __iter__(self) -> Iterator[tuple[Frame, float]]:
        self.file.seek(0)
        while entry := self.file.read(_ENTRY.size):
            size, arrived_s = _ENTRY.unpack(entry)
            yield decode_binary(self.file.read(size)), arrived_s


@dataclass
class Saved:
    files: list[Path] = field(default_factory=list)
    samples: int = 0
    gaps: int = 0
    lost_samples: int = 0
    restarts: int = 0
    missing_values: int = 0
    sequence: Sequence = field(default_factory=Sequence)


def save(spool: Spool, out: Path, rate_hz: float | None, units: dict[str, str], complain: Complain) -> Saved:
    """With no rate, the first column counts samples. A name that is taken gets a number."""
    saved = Saved()
    labels = {name: f"{name} [{units[name]}]" if units.get(name) else name for name in spool.channels}
    names = (out.with_stem(f"{out.stem}-{number}") if number > 1 else out for number in itertools.count(1))
    for _, part in itertools.groupby(_on_grid(spool, rate_hz, saved, complain), key=lambda each: each[0]):
        saved.files.append(next(name for name in names if not name.exists()))
        pieces = (_columns(frames, labels, rate_hz) for frames in _gathered(frame for _, frame in part))
        write_pieces(saved.files[-1], pieces)
    return saved


def _in_order(spool: Spool, rate_hz: float, sequence: Sequence) -> Iterator[tuple[Placed, float]]:
    if spool.is_ordered:
        expected: int | None = None
        for frame, arrived_s in spool:
            lost = 0 if expected is None else frame.index - expected
            yield Placed(frame, Mark(frame.index, len(frame), 0), max(lost, 0), lost < 0), arrived_s
            expected = frame.index + len(frame)
        return
    sequencer, arrived_s = Sequencer(rate_hz, BREAK_SAMPLES, sequence, slow=spool.slow), 0.0
    for frame, arrived_s in spool:
        for placed in sequencer.offer(frame, arrived_s) + sequencer.give_up(arrived_s - REORDER_S):
            yield placed, arrived_s
    for placed in sequencer.give_up(math.inf):
        yield placed, arrived_s


def _on_grid(
    spool: Spool, rate_hz: float | None, saved: Saved, complain: Complain
) -> Iterator[tuple[int, Frame]]:
    """Each frame's file, and the frame with its row there as its index and row 0's time as its own."""
    rate = rate_hz or 1.0
    part = row = position = missing = 0
    stamps, origin_s = Stamps(rate, complain), 0.0
    for (frame, _, lost, restarted), arrived_s in _in_order(spool, rate, saved.sequence):
        time_s = arrived_s - len(frame) / rate if frame.time_s is None else frame.time_s
        if restarted:
            stamps = Stamps(rate, complain)
        if rate_hz:
            stamps.origin_of(frame, arrived_s)
        skipped = 0 if not row else BREAK_SAMPLES if restarted else frame.index - position
        if rate_hz and row and (restarted or stamps.jump_s):
            skipped = max(round((time_s - origin_s) * rate) - row, BREAK_SAMPLES)
        saved.restarts += restarted
        saved.gaps += bool(skipped)
        saved.lost_samples += lost
        saved.samples += len(frame)
        for name in spool.channels.keys() - set(spool.slow):
            saved.missing_values += len(frame) - int(np.isfinite(frame.channels.get(name, ())).sum())
        if (missing := missing + skipped * len(spool.channels)) > MOST_GAP_VALUES:
            part, row, missing, skipped = part + 1, 0, 0, 0
        if not row:
            origin_s = time_s
        yield part, Frame(row + skipped, frame.channels, origin_s)
        row, position = row + skipped + len(frame), frame.index + len(frame)


def _gathered(frames: Iterator[Frame]) -> Iterator[list[Frame]]:
    held, values = [], 0
    for frame in frames:
        held.append(frame)
        if (values := values + len(frame) * len(frame.channels)) >= _PIECE_VALUES or len(
            held
        ) >= _PIECE_FRAMES:
            yield held
            held, values = [], 0
    if held:
        yield held


def _columns(frames: list[Frame], labels: dict[str, str], rate_hz: float | None) -> dict[str, Floats]:
    rows = np.concatenate([frame.index + np.arange(len(frame), dtype=float) for frame in frames])
    columns = {"time [s]": (frames[0].time_s or 0.0) + rows / rate_hz} if rate_hz else {"sample": rows}
    for name, label in labels.items():
        parts = [frame.channels.get(name, np.broadcast_to(np.nan, len(frame))) for frame in frames]
        columns[f"{label}_2" if label in columns else label] = np.concatenate(parts, dtype=float)
    return columns

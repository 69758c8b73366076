"""One asset's samples on disk, in order: the backlog, what a restart feeds again, and alarms' lead-in."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from twin.alarms.journal import Journal
from twin.service.sequence import SEAM, Mark
from twin.service.sequencer import REMEMBERED_FRAMES
from twin.signals import Frame
from twin.wire.binary import decode_binary, encode_binary

_RUN_SAMPLES = 16_384
_RUN_FRAMES = 512


class Run(NamedTuple):
    """Consecutive samples, of which the one at position `i` was taken at `origin_s + i / rate_hz`."""

    frame: Frame
    origin_s: float
    starts_file: bool = False

    @property
    def stop(self) -> int:
        return self.frame.index + len(self.frame)


def pack(frame: Frame) -> bytes:
    """Without loss, and no larger than that needs."""
    single = all(values.dtype == np.float32 for values in frame.channels.values())
    return encode_binary(frame, 4 if single else 8)


class SampleLog:
    def __init__(self, journal: Journal, asset: str, rate_hz: float) -> None:
        self._journal, self._asset, self._rate_hz = journal, asset, rate_hz

    def append(self, frame: Frame, mark: Mark, origin_s: float) -> None:
        time_s = origin_s + frame.index / self._rate_hz
        self._journal.run(
            "INSERT INTO samples VALUES (?, ?, ?, ?, ?, ?, ?)",
            *(self._asset, frame.index + len(frame), *mark, time_s, pack(Frame(0, frame.channels))),
        )

    def recent_marks(self) -> list[Mark]:
        rows = self._journal.run(
            "SELECT sent_index, sent_samples, digest FROM samples WHERE asset = ? ORDER BY stop DESC LIMIT ?",
            *(self._asset, REMEMBERED_FRAMES),
        )
        return [Mark(*row) for row in reversed(rows)]

    def run_after(self, position: int, until: int = 2**63 - 1) -> Run | None:
        """The next frames that end after `position` and by `until`, joined as far as they join seamlessly."""
        runs: list[Run] = []
        samples = 0
        while samples < _RUN_SAMPLES and len(runs) < _RUN_FRAMES:
            rows = self._journal.run(
                "SELECT stop, time_s, digest, frame FROM samples WHERE asset = ? AND stop > ? AND stop <= ? "
                "ORDER BY stop LIMIT 1",
                *(self._asset, position, until),
            )
            if not rows:
                break
            position, time_s, digest, packed = rows[0]
            stored = decode_binary(packed)
            start = position - len(stored)
            run = Run(Frame(start, stored.channels), time_s - start / self._rate_hz, digest == SEAM)
            if runs and not (
                start == runs[-1].stop
                and not run.starts_file
                and stored.channels.keys() == runs[0].frame.channels.keys()
                and abs(run.origin_s - runs[0].origin_s) < 0.5 / self._rate_hz
            ):
                break
            runs.append(run)
            samples += len(stored)
        if len(runs) < 2:
            return next(iter(runs), None)
        first = runs[0].frame
        joined = {name: np.concatenate([run.frame.channels[name] for run in runs]) for name in first.channels}
        return runs[0]._replace(frame=Frame(first.index, joined))

    def runs(self, position: int, until: int) -> Iterator[Run]:
        while run := self.run_after(position, until):
            position = run.stop
            yield run

    def drop_newest(self, frames: int) -> None:
        self._journal.run(
            "DELETE FROM samples WHERE asset = ?1 AND stop IN "
            "(SELECT stop FROM samples WHERE asset = ?1 ORDER BY stop DESC LIMIT ?2)",
            *(self._asset, frames),
        )

    def drop_before(self, position: int) -> None:
        self._journal.run("DELETE FROM samples WHERE asset = ? AND stop <= ?", self._asset, position)

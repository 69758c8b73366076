"""Values that come seldom, such as a temperature. No sample waits for them: they join the frames passing."""

import math
from collections import deque
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from twin.signals import Floats, Frame
from twin.signals.standing import standing
from twin.wire.reading import Reading
from twin.wire.times import EARLIEST_UNIX_S

LONGEST_WAIT_S = 60.0
"""A value that the samples have not caught up with by then was stamped by another clock."""
MOST_WAITING = 2**16


class SlowValues(NamedTuple):
    lane: str
    values: Sequence[float]
    """One, or one for each of a run of samples."""
    start: int | None
    """How far the stream had come when they arrived."""
    time_s: float | None
    arrived_s: float


class Slow:
    def __init__(self) -> None:
        self._entries: deque[SlowValues] = deque(maxlen=MOST_WAITING)
        self.standing: dict[str, float | None] = {}
        """The last value of each lane that is filled in here."""

    def __bool__(self) -> bool:
        return bool(self._entries or self.standing)

    def add(
        self, lane: str, reading: Reading, place: int, latest: tuple[int, int] | None, now_s: float
    ) -> None:
        """The values at that `place` among the reading's keys. `latest` is where the last samples went."""
        values = reading.values[place :: len(reading.keys)]
        time_s = reading.time_s if reading.time_s and reading.time_s > EARLIEST_UNIX_S else None
        if latest and len(values) == latest[1] - latest[0] and len(reading.values) > 1:
            self._entries.append(SlowValues(lane, values, latest[0], time_s, now_s))
        elif known := [float(value) for value in values if math.isfinite(value)]:
            self._entries.append(SlowValues(lane, known[-1:], latest and latest[1], time_s, now_s))

    def saved(self) -> dict[str, Any]:
        return {
            "held": self.standing,
            "slow": [
                (lane, list(map(float, values)), start, time_s)
                for lane, values, start, time_s, _ in self._entries
            ],
        }

    def restore(self, saved: dict[str, Any], now_s: float) -> None:
        self.standing = saved["held"]
        for lane, values, start, time_s in saved.get("slow", ()):
            self._entries.append(SlowValues(lane, np.array(values, float).tolist(), start, time_s, now_s))

    def joined(self, frame: Frame, rate_hz: float | None, now_s: float, sparse: Collection[str]) -> Frame:
        """The lanes that stay `sparse` have NaN but where a value is due; the others are filled in."""
        columns = self._within(frame, rate_hz, now_s)
        for lane in {**self.standing, **columns}.keys() - set(sparse):
            sent = columns.get(lane, np.full(len(frame), np.nan))
            columns[lane] = standing(sent, self.standing.get(lane))
            self.standing[lane] = float(columns[lane][-1])
        return replace(frame, channels={**frame.channels, **dict(sorted(columns.items())), **frame.channels})

    def _within(self, frame: Frame, rate_hz: float | None, now_s: float) -> dict[str, Floats]:
        """Columns for the frame, with NaN where no value is due. Later values go on waiting."""
        columns: dict[str, Floats] = {}
        later: dict[str, list[SlowValues]] = {}
        samples = len(frame)
        for entry in self._entries:
            lane, values, start, time_s, arrived_s = entry
            if time_s and frame.time_s and rate_hz:
                offset = round((time_s - frame.time_s) * rate_hz)
            else:
                offset = 0 if start is None else start - frame.index
            if offset >= samples:
                if now_s - arrived_s < LONGEST_WAIT_S:
                    later.setdefault(lane, []).append(entry)
                    continue
                offset, values = 0, values[-1:]
            if lane not in columns:
                columns[lane] = np.full(samples, np.nan)
            if len(values) == 1 or offset + len(values) <= 0:
                if math.isfinite(values[-1]):
                    columns[lane][max(offset, 0)] = values[-1]
            else:
                columns[lane][max(offset, 0) : offset + len(values)] = values[
                    max(-offset, 0) : samples - offset
                ]
            later[lane] = [entry] * (offset + len(values) > samples)
        self._entries.clear()
        self._entries.extend(entry for entries in later.values() for entry in entries)
        return columns

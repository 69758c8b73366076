"""Gives each placed frame its time, and notices a publisher whose clock or sample rate is wrong."""

import math
from collections.abc import Callable

from twin.signals import Frame

_WRONG_RATE = 0.01
_STEADY = 1e-4
_STAMP_RESOLUTION_S = 1e-6
_STEADY_INTERVALS = 2
_SURVEY_S = 30.0
_ON_TIME_INTERVALS, _ON_TIME_SAMPLES = 3, 0.02


class Stamps:
    """One count of one publisher."""

    def __init__(self, rate_hz: float, complain: Callable[[str, str], None]) -> None:
        self._rate_hz, self._complain = rate_hz, complain
        self._first: tuple[int, float] | None = None
        self._last: tuple[int, float] | None = None
        self._origin_s: float | None = None
        self._period_s: float | None = None
        self._steady_intervals = 0.0
        self._surveyed = self._said_coarse = False
        self._on_time = 0
        self.jump_s = 0.0
        """How far the last stamp left a clock that had been counting samples exactly."""

    @property
    def undecided(self) -> bool:
        """The next stamps may yet show another sample rate."""
        agrees = self._period_s is not None and abs(self._period_s * self._rate_hz - 1) <= _WRONG_RATE
        return self._last is not None and not agrees and 0 <= self._steady_intervals < _STEADY_INTERVALS

    def origin_of(self, frame: Frame, now_s: float) -> float | None:
        """The time that puts position 0 on this frame's clock; None if it is sampled at another rate."""
        since_origin_s, self.jump_s = frame.index / self._rate_hz, 0.0
        if frame.time_s is None:
            if self._origin_s is None:
                self._origin_s = now_s - since_origin_s - len(frame) / self._rate_hz
            return self._origin_s
        usable = self._check(frame.index, frame.time_s)
        # A stamp cut to whole seconds says less than the counter, which then gives the fraction.
        cut_from_the_count = (
            self._origin_s is not None
            and frame.time_s % 1 == 0
            and 0 <= self._origin_s + since_origin_s - frame.time_s < 1
        )
        if not cut_from_the_count:
            self._origin_s = frame.time_s - since_origin_s
        return self._origin_s if usable else None

    def _check(self, index: int, time_s: float) -> bool:
        last, self._last = self._last, (index, time_s)
        self._first = self._first or self._last
        if last is None:
            return True
        if time_s == last[1] and time_s % 1 == 0 and not self._said_coarse:
            self._said_coarse = True
            self._complain(
                "clock",
                f"the publisher's clock is too coarse: it stamps {self._rate_hz:g} Hz samples in whole "
                "seconds, so their times come from 'index'. With Telegraf, set json_timestamp_units",
            )
        samples, interval_s = index - last[0], time_s - last[1]
        off_samples = interval_s * self._rate_hz - samples
        if self._on_time >= _ON_TIME_INTERVALS and not self._said_coarse and abs(off_samples) > 0.9:
            self.jump_s = off_samples / self._rate_hz
        self._on_time = self._on_time + 1 if abs(off_samples) < _ON_TIME_SAMPLES else 0
        self._period_s = period_s = self._period_s or interval_s / samples
        tolerance_s = _STEADY * interval_s + _STAMP_RESOLUTION_S
        exact = interval_s > 100 * _STAMP_RESOLUTION_S and abs(interval_s - samples * period_s) <= tolerance_s
        self._steady_intervals += 1 if exact else -math.inf
        if self._steady_intervals >= _STEADY_INTERVALS:
            if abs(period_s * self._rate_hz - 1) <= _WRONG_RATE:
                return True
            self._complain("rate", f"{self._mismatch(1 / period_s)}; these samples are not judged")
            return False
        # Uneven stamps tell when messages were sent, perhaps faster than real time: grounds for a doubt only.
        data_s, stamped_s = (index - self._first[0]) / self._rate_hz, time_s - self._first[1]
        if not self._surveyed and min(data_s, stamped_s) >= _SURVEY_S:
            self._surveyed = True
            if abs(data_s / stamped_s - 1) > 10 * _WRONG_RATE:
                self._complain("rate", self._mismatch(self._rate_hz * data_s / stamped_s))
        return True

    def _mismatch(self, rate_hz: float) -> str:
        return f"its stamps give a sample rate of {rate_hz:.5g} Hz, but the model's is {self._rate_hz:g} Hz"

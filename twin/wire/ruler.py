"""Numbers samples by their time stamps, however coarse, jittery or drifting those are."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from twin.errors import InputError
from twin.signals import Floats
from twin.wire.reading import Reading

WRONG_RATE = 0.01
_EXACT_SAMPLES = 0.05
_FOLLOWING_SLACKS = 50
"""The ruler follows a drift over this many times its slack."""


@dataclass
class Ruler:
    rate_hz: float
    origin_s: float
    slack: float
    """How many samples a stamp may be off without meaning a gap."""
    coarse: bool
    """Several readings share a stamp."""
    shift: float = 0.0

    def position(self, time_s: float) -> float:
        return (time_s - self.origin_s) * self.rate_hz + self.shift

    def time_of(self, index: int) -> float:
        return self.origin_s + (index - self.shift) / self.rate_hz

    def skipped(self, time_s: float, expected: int, samples: int, onward: bool) -> int:
        """How far a reading lies from where the next was expected. One that is `onward` is never behind."""
        off = self.position(time_s) - expected
        if onward and (off <= self.slack or off <= samples / 2):
            self.shift -= off * min(0.1, samples / (_FOLLOWING_SLACKS * self.slack))
            return 0
        in_readings = round(off / samples) * samples
        skipped = in_readings if abs(off - in_readings) <= self.slack else round(off)
        return skipped if onward else min(skipped, -samples)


def survey(readings: Sequence[Reading], rate_hz: float | None, hurried: bool) -> Ruler | None:
    """From readings of one source. None if they are too few, unless it is `hurried` and has a rate."""
    at_stamp: dict[float, list[Reading]] = {}
    for reading in readings:
        at_stamp.setdefault(reading.time_s or 0.0, []).append(reading)
    coarse = any(len(alike) > 1 and _differ(alike) for alike in at_stamp.values())
    stamps = sorted(at_stamp)
    counts = [sum(each.samples for each in at_stamp[stamp][: None if coarse else 1]) for stamp in stamps]
    # Only a part of the first coarse stamp's samples may have been heard.
    intervals_s, samples = np.diff(stamps[coarse:]), np.array(counts[coarse:-1], float)
    if len(samples) < 2:
        if not (hurried and rate_hz):
            return None
        coarse = coarse or (all(stamp % 1 == 0 for stamp in stamps) and max(counts) < rate_hz)
        return Ruler(rate_hz, stamps[0], 1.25 * rate_hz if coarse else 1 + rate_hz / 1000, coarse)
    estimates = [_estimate(*each) for each in _readings_of(intervals_s, samples, coarse)]
    fitting = [
        each for each in estimates if not rate_hz or abs(each[0] / rate_hz - 1) <= WRONG_RATE + each[2]
    ]
    if not fitting:
        raise InputError(
            f"its stamps give a sample rate of {estimates[0][0]:.5g} Hz, but it should be {rate_hz:g} Hz; "
            "if the stamps are misread, set time_unit"
        )
    measured_hz, jitter, error = fitting[0]
    exact = jitter < _EXACT_SAMPLES and not coarse
    rate_hz = rate_hz if rate_hz and not exact else roundest(measured_hz, error)
    return Ruler(rate_hz, stamps[0], 0.5 + 2 * jitter + 1.25 * max(counts) * coarse, coarse)


def roundest(rate_hz: float, error: float) -> float:
    """The rate that a person would have chosen, among those within that relative error."""
    choices = [2.0 ** round(np.log2(rate_hz)), *(float(f"{rate_hz:.{digits}g}") for digits in range(1, 8))]
    return next((each for each in choices if abs(each / rate_hz - 1) <= error + 1e-6), rate_hz)


def _differ(readings: list[Reading]) -> bool:
    """More than a message that came twice."""
    first = readings[0].values
    return (len(readings) > 2 and readings[0].samples == 1) or any(
        not np.array_equal(first, each.values, equal_nan=True) for each in readings[1:]
    )


def _readings_of(intervals_s: Floats, samples: Floats, coarse: bool) -> list[tuple[Floats, Floats]]:
    """Intervals and the samples in them: if readings were lost, if few were, and if none was."""
    ratios = intervals_s / samples / np.quantile(intervals_s / samples, 0.5, method="lower")
    usual, steps = ratios <= 2.5, np.maximum(np.round(ratios), 1)
    ways = [(intervals_s[usual], samples[usual]), (intervals_s, samples)]
    if not coarse and np.mean(abs(ratios - steps) < 0.1) >= 0.95:
        # In whole milliseconds, 800 Hz looks like 1,000 Hz with losses.
        in_milliseconds = abs(np.median(intervals_s) - 1e-3) < 1e-6
        ways.insert(int(in_milliseconds), (intervals_s[usual], (samples * steps)[usual]))
        return ways[:2] if in_milliseconds else ways[:1]
    return ways


def _estimate(intervals_s: Floats, samples: Floats) -> tuple[float, float, float]:
    """The rate, the jitter in samples, and the rate's relative error."""
    rate_hz = float(samples.sum() / intervals_s.sum())
    jitter = float(np.quantile(abs(intervals_s * rate_hz - samples), 0.98, method="higher"))
    return rate_hz, jitter, 2 * jitter / float(samples.sum())

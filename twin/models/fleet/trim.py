"""Follows what the flaps add to each gauge.

Nobody logs the flaps, and they shift a gauge by more than a softer tube would. But their load is the dynamic
pressure q times a trim that seldom changes, while a softer tube answers every gust more strongly:

    gauge = prediction + q * trim + noise.

So the trim is a running mean of (gauge - prediction) / q, and the tests look at what is left.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from twin.compute.jit import compiled
from twin.models.fleet.flown import Flown
from twin.signals import Floats, Mask

SLOW_S, FAST_S, NOISE_S = 2.0, 0.5, 15.0
MOVE_SIGMAS, MOVE_SHARE = 4.5, 0.5
"""The flaps are moving when the trim's fast mean leaves its slow one by more than this much noise, and than
a tube that answers more strongly by this share would explain."""
MOST_EXCUSED_S, EXCUSED_SHARE = 15.0, 0.1
"""A move is excused for a while, but only for a share of the time: gross damage looks like constant moves."""
NOISE_RANGE = 4.0
"""The noise is followed to within this factor of the healthy flights'."""
SLOW, FAST, SLOW_MEAN, FAST_MEAN, LAST_MEAN, VARIANCE = range(6)
SEEN, SPENT = range(2)


@dataclass(frozen=True)
class TrimState:
    means: Floats
    """(6, gauges): rows SLOW to VARIANCE."""
    counters: Floats
    """In samples: SEEN since take-off, and SPENT on excuses."""


class Trimmed(NamedTuple):
    """Each is (samples, gauges) in microstrain, and known before its sample; `steady` is (samples,)."""

    shift: Floats
    noise: Floats
    swing: Floats
    """The prediction's departure from its running mean, one sample ago: what a change of stiffness scales.
    The sample's own would share the flight state's noise with the residual."""
    jump: Floats
    steady: Mask


@dataclass(frozen=True)
class Trim:
    rate_hz: float
    noise_microstrain: Floats
    noise_power: Floats
    """The noise grows as this power of the dynamic pressure: the flight state's does, and a gauge's not."""
    usual_pressure: float
    """Below it the noise falls no further, since the airspeed's own then counts for more."""
    jump_share: Floats
    """The rms of a healthy `jump`, over the noise."""
    largest: Floats
    """No setting of the flaps explains a trim beyond this."""

    def start(self) -> TrimState:
        means = np.zeros((VARIANCE + 1, len(self.largest)))
        means[VARIANCE] = self.noise_microstrain**2
        return TrimState(means, np.zeros(2))

    def follow(self, state: TrimState, flown: Flown, predicted: Floats) -> tuple[TrimState, Trimmed]:
        after = TrimState(state.means.copy(), state.counters.copy())
        readings = np.where(flown.lost[:, None], np.nan, flown.readings)
        arrays = (np.ascontiguousarray(readings, float), predicted.astype(float), flown.pressure)
        limits = (self.noise_microstrain, self.noise_power, self.jump_share, self.largest)
        values, steady = _follow(
            after.means, after.counters, *arrays, flown.idle, *limits, self.usual_pressure, self.rate_hz
        )
        return after, Trimmed(values[0], values[1], values[2], values[3], steady)


@compiled()
def _follow(
    means: Floats,
    counters: Floats,
    readings: Floats,
    predicted: Floats,
    pressure: Floats,
    idle: Mask,
    usual_noise: Floats,
    noise_power: Floats,
    jump_share: Floats,
    largest: Floats,
    usual_pressure: float,
    rate_hz: float,
) -> tuple[Floats, Mask]:
    samples, gauges = readings.shape
    values, steady = np.zeros((4, samples, gauges)), np.zeros(samples, np.bool_)
    slow_samples, fast_samples = max(SLOW_S * rate_hz, 16.0), max(FAST_S * rate_hz, 4.0)
    for k in range(samples):
        q, whole, moving = pressure[k], True, False
        if idle[k]:
            counters[SEEN] = 0
        for g in range(gauges):
            noise = np.sqrt(means[VARIANCE, g]) * max(q, usual_pressure) ** noise_power[g]
            jump = q * (means[FAST, g] - means[SLOW, g])
            values[0, k, g], values[1, k, g] = q * means[FAST, g], noise
            values[2, k, g], values[3, k, g] = q * (means[LAST_MEAN, g] - means[FAST_MEAN, g]), jump
            softer = MOVE_SHARE * q * (means[FAST_MEAN, g] - means[SLOW_MEAN, g])
            moving |= abs(jump - softer / 2) > MOVE_SIGMAS * jump_share[g] * noise + abs(softer) / 2
            whole &= np.isfinite(readings[k, g] - predicted[k, g])
        if idle[k] or not whole:
            continue
        excused = moving and counters[SPENT] < MOST_EXCUSED_S * rate_hz
        counters[SPENT] = max(counters[SPENT] + excused - EXCUSED_SHARE, 0)
        steady[k] = counters[SEEN] >= 2 * fast_samples and not excused
        counters[SEEN] += 1
        slow, fast = 1 / min(counters[SEEN], slow_samples), 1 / min(counters[SEEN], fast_samples)
        for g in range(gauges):
            trim, mean = (readings[k, g] - predicted[k, g]) / q, predicted[k, g] / q
            if steady[k]:
                surprise = min((q * (trim - means[FAST, g]) / values[1, k, g]) ** 2, 16.0)
                variance = means[VARIANCE, g] * (1 + (surprise - 1) / min(counters[SEEN], NOISE_S * rate_hz))
                usual = usual_noise[g] ** 2
                means[VARIANCE, g] = min(max(variance, usual / NOISE_RANGE**2), usual * NOISE_RANGE**2)
            trim = min(max(trim, -largest[g]), largest[g])
            means[SLOW, g] += slow * (trim - means[SLOW, g])
            means[FAST, g] += fast * (trim - means[FAST, g])
            means[SLOW_MEAN, g] += slow * (mean - means[SLOW_MEAN, g])
            means[FAST_MEAN, g] += fast * (mean - means[FAST_MEAN, g])
            means[LAST_MEAN, g] = mean
    return values, steady

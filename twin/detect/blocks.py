"""A Prediction summed up by blocks: the only pass that the detector makes over all of its samples."""

from typing import NamedTuple

import numpy as np

from twin.compute.jit import compiled
from twin.detect.excitation import ACTIVITY, LOAD, REACH, RESPONSE
from twin.detect.intervals import MISS_RATE
from twin.detect.leans import block_leans
from twin.detect.loops import ANY_ORDER, singles, whole_lanes
from twin.signals import Floats, Integers, Mask, Prediction, Singles

LEAST_VALID_SHARE = 0.75


@compiled()
def _misses(measured: Floats, low: Floats, high: Floats, valid: Mask, block: int) -> tuple[Floats, Floats]:
    """Each block's share of valid samples, and how often each channel left its interval. All come flat."""
    blocks, channels = len(valid) // block, len(measured) // len(valid)
    shares, misses, missed = np.empty(blocks), np.empty((blocks, channels)), np.empty(len(measured), np.bool_)
    for i in range(len(measured)):
        missed[i] = (measured[i] < low[i]) | (measured[i] > high[i])
    for b in range(blocks):
        is_valid, seen = valid[b * block :], 0
        for k in range(block):
            seen += is_valid[k]
        shares[b] = seen / block
        for channel in range(channels):
            is_missed, count = missed[b * block * channels + channel :: channels], 0
            for k in range(block):
                count += is_valid[k] & is_missed[k]
            # Anscombe's root gives a count unit variance.
            misses[b, channel] = 2 * np.sqrt((count / max(shares[b], 0.01) + 3 / 8) / (1 - MISS_RATE))
    return shares, misses


@compiled(fastmath=ANY_ORDER)
def _log_rms(values: Singles, steady: bool) -> float:
    """From (samples, channels): the size of the fluctuation, or if `steady` of the values. NaN is 0."""
    power = 0.0
    for channel in range(values.shape[1]):
        first = 0.0 if steady or np.isnan(values[0, channel]) else values[0, channel]
        total = squares = 0.0
        for k in range(len(values)):
            step = (0.0 if np.isnan(values[k, channel]) else values[k, channel]) - first
            total, squares = total + step, squares + step * step
        power += squares if steady else squares - total * total / len(values)
    level: float = np.log(power / values.size + 1e-30) / 2
    return level


@compiled(fastmath=ANY_ORDER)
def _levels(
    loads: Singles,
    response: Singles,
    activity: Singles,
    reach: Singles,
    block: int,
    steady: bool,
    driven: bool,
) -> Floats:
    levels = np.empty((len(reach) // block, 4))
    for b in range(len(levels)):
        first, stop = b * block, b * block + block
        total = peak = 0.0
        for k in range(first, stop):
            total, peak = total + activity[k], max(peak, reach[k])
        levels[b, LOAD] = _log_rms(loads[first:stop], steady)
        levels[b, RESPONSE] = _log_rms(response[first:stop], steady)
        # A level that came from the block's own measurements would explain away part of its evidence.
        levels[b, ACTIVITY] = np.log((total / block if driven else activity[first]) + 1e-30) / 2
        levels[b, REACH] = np.log(peak + 1e-30)
    return levels


class Blocks(NamedTuple):
    """The first axis of each array is the block."""

    valid_share: Floats
    levels: Floats
    residual: Floats
    power: Floats
    """The residual's mean square."""
    scores: Floats
    """(blocks, samples, sensitivities), blind to the surroundings that the twin follows."""
    normals: Floats
    """(blocks, sensitivities, sensitivities + 1): S'S, then S'r, with S in the unit of the residual r."""
    misses: Floats
    load: Floats
    weights: Floats | None = None
    coordinates: Floats | None = None
    """Of the surroundings that the twin follows."""

    @classmethod
    def of(cls, prediction: Prediction, block_samples: int) -> "Blocks":
        p, block, around = prediction, block_samples, prediction.surroundings
        blocks, count = len(p.valid) // block, p.sensitivities.shape[2]
        valid_share, misses = _misses(p.measured.ravel(), p.low.ravel(), p.high.ravel(), p.valid, block)
        loads, residual, slopes = singles(p.load), singles(p.residual), whole_lanes(p.sensitivities)
        levels = _levels(
            loads, singles(p.response), singles(p.activity), singles(p.reach), block, p.steady, p.driven
        )
        scores, normals, power = block_leans(
            residual.reshape(blocks, -1),
            slopes.reshape(blocks, residual.size // blocks, slopes.shape[2]),
            p.valid,
            np.ones(len(p.valid), np.float32) if p.noise is None else singles(p.noise),
            block,
            count,
            around.followed if around else 0,
        )
        return cls(
            valid_share,
            levels,
            residual.reshape(blocks, block, -1),
            power,
            scores[:, :, :count],
            normals,
            misses,
            loads.reshape(blocks, block, -1),
            None if p.weight is None else p.weight.reshape(blocks, block).mean(axis=1, dtype=float),
            None if around is None else _means(around.coordinates.reshape(blocks, block, -1)),
        )

    @property
    def usable(self) -> Mask:
        return self.valid_share >= LEAST_VALID_SHARE

    @property
    def bytes_each(self) -> int:
        """The memory that one block holds."""
        return sum(part.strides[0] for part in (self.residual, self.scores, self.normals, self.load))

    def at(self, places: Integers) -> "Blocks":
        return Blocks(*(part if part is None else part[places] for part in self))  # type: ignore[arg-type]


def _means(coordinates: Floats) -> Floats:
    """Over each block's samples; 0 where one is missing."""
    means: Floats = np.ones(coordinates.shape[1]) @ coordinates / coordinates.shape[1]
    means[np.isnan(means)] = 0
    return means

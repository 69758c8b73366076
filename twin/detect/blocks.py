"""A Prediction summed up by blocks: the only pass that the detector makes over all of its samples."""

from typing import NamedTuple

import numpy as np

from twin.detect.excitation import ACTIVITY, LOAD, REACH, RESPONSE
from twin.detect.intervals import MISS_RATE
from twin.detect.loops import ANY_ORDER, gram, singles, whole_lanes
from twin.jit import compiled
from twin.lanes import WIDTH, inlined, lanes_of, load, store
from twin.signals import Floats, Integers, Mask, Prediction, Singles

LEAST_VALID_SHARE = 0.75
RIDGE = 1e-4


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


@inlined
def _lean(residual: Singles, slopes: Singles, scales: Singles, scores: Singles, pull: Singles) -> None:
    """Each sample's score is the slope of its log likelihood. The pull is their sum, each times its scale."""
    outputs, width = len(residual) // len(scores), scores.shape[1]
    for lane in range(0, width, WIDTH):
        total = lanes_of(0)
        for k in range(len(scores)):
            score, errors = lanes_of(0), residual[k * outputs :]
            for output in range(outputs):
                score = score + load(slopes, (k * outputs + output) * width + lane) * errors[output]
            store(scores, k * width + lane, score)
            total = total + score * scales[k * outputs]
        store(pull, lane, total)


@compiled(fastmath=ANY_ORDER)
def _without(residual: Singles, slopes: Singles, first: int, stop: int) -> Singles:
    """A block's residual, less all that these columns of its sensitivities could explain.

    How alike two changes look varies from block to block with the load, so a fixed blinding would leak.
    """
    count = stop - first
    system, left = np.zeros((count, count + 1)), residual.copy()
    for i in range(count):
        for j in range(count + 1):
            other, total = residual[:] if j == count else slopes[:, first + j], 0.0
            for k in range(len(residual)):
                total += np.float64(slopes[k, first + i]) * other[k]
            system[i, j] = total * (1 + RIDGE) + 1e-30 if i == j else total
    # Gauss-Jordan, which needs no pivots for a positive definite matrix.
    for i in range(count):
        for other_row in range(count):
            share = (other_row != i) * system[other_row, i] / system[i, i]
            for j in range(count + 1):
                system[other_row, j] -= share * system[i, j]
    for i in range(count):
        for k in range(len(left)):
            left[k] -= system[i, count] / system[i, i] * slopes[k, first + i]
    return left


@compiled(fastmath=ANY_ORDER)
def _leans(
    residual: Singles, slopes: Singles, valid: Mask, noise: Singles, block: int, count: int, followed: int
) -> tuple[Singles, Singles, Floats]:
    """The scores, normals and power. In a block, the inputs have a row for each sample and output."""
    (blocks, rows), width = residual.shape, slopes.shape[2]
    scores, power = np.empty((blocks, block, width), np.float32), np.empty(blocks)
    normals, outputs = np.empty((blocks, count, count + 1), np.float32), rows // block
    for b in range(blocks):
        scales, pull, squares = np.empty(rows, np.float32), np.empty(width, np.float32), 0.0
        for k in range(block):
            scale, own = np.float32(valid[b * block + k]) / noise[b * block + k], scales[k * outputs :]
            for output in range(outputs):
                own[output] = scale
        _lean(residual[b], slopes[b], scales, scores[b], pull)
        for row in range(rows):
            squares, scales[row] = squares + residual[b, row] ** 2, scales[row] ** 2
        power[b], information = squares / rows, gram(slopes[b], scales, count)
        for i in range(count):
            normals[b, i, count] = pull[i]
            for j in range(i + 1):
                normals[b, i, j] = normals[b, j, i] = information[i, j]
        if followed:
            left = _without(residual[b], slopes[b], count - followed, count)
            _lean(left, slopes[b], scales, scores[b], pull)
    return scores, normals, power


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
        scores, normals, power = _leans(
            residual.reshape(blocks, -1),
            slopes.reshape(blocks, residual.size // blocks, -1),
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

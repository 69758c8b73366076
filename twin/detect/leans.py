"""How the residual leans along each sensitivity. One pass serves the score tests and the diagnosis."""

import numpy as np

from twin.compute.jit import compiled
from twin.compute.lanes import WIDTH, inlined, lanes_of, load, store
from twin.detect.loops import ANY_ORDER, gram
from twin.signals import Floats, Mask, Singles

RIDGE = 1e-4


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
    system, columns = np.zeros((count, count + 1)), np.empty((count + 1, len(residual)), np.float32)
    for i in range(count + 1):
        column = residual[:] if i == count else slopes[:, first + i]
        for k in range(len(residual)):
            columns[i, k] = column[k]
    for i in range(count):
        for j in range(count + 1):
            total = 0.0
            for k in range(len(residual)):
                total += np.float64(columns[i, k]) * columns[j, k]
            system[i, j] = total * (1 + RIDGE) + 1e-30 if i == j else total
    # Gauss-Jordan, which needs no pivots for a positive definite matrix.
    for i in range(count):
        for other_row in range(count):
            share = (other_row != i) * system[other_row, i] / system[i, i]
            for j in range(count + 1):
                system[other_row, j] -= share * system[i, j]
    left: Singles = columns[count]
    for i in range(count):
        size = system[i, count] / system[i, i]
        for k in range(len(left)):
            left[k] -= size * columns[i, k]
    return left


@compiled(fastmath=ANY_ORDER)
def block_leans(
    residual: Singles, slopes: Singles, valid: Mask, noise: Singles, block: int, count: int, followed: int
) -> tuple[Singles, Singles, Floats]:
    """The scores, normals and power of Blocks. In each block, `slopes` has a row per sample and output."""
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

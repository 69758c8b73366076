"""Proper orthogonal decomposition, down to round-off or to the floor of independent noise."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import qr

from twin.models.arrays import Array
from twin.models.fleet.generator.arrays import spans
from twin.signals import Floats

MAX_SHAPES = 256
ROUND_OFF = float(np.finfo(np.float32).eps)
_FEW_NODES, _SKETCH_VALUES, _BLOCK_VALUES = 16, 12_000_000, 2_000_000


@dataclass(frozen=True)
class Decomposition:
    """fields = centre + coefficients @ shapes + leftover."""

    centre: Floats  # (nodes,)
    spread: Floats  # (nodes,) the standard deviation over all samples
    shapes: Floats  # (shapes, nodes)
    coefficients: Floats  # (samples, shapes)
    leftover: Floats  # (nodes,) root mean square
    leftover_level: Floats  # (samples,) each sample's leftover, relative to the usual one


def reciprocal(scale: Floats) -> Floats:
    """1 / scale, and 0 for what has no scale."""
    return np.asarray(np.divide(1, scale, out=np.zeros(scale.shape), where=scale > 0))


def leading_vectors(matrix: Floats, count: int, random: np.random.Generator) -> tuple[Floats, Floats]:
    """The largest squared singular values and their right vectors, by a randomised range finder."""
    if 2 * count < min(matrix.shape):
        span = matrix @ random.standard_normal((matrix.shape[1], count + 8))
        for side in (matrix.T, matrix):
            span = side @ qr(span, mode="economic", check_finite=False)[0]
        matrix = qr(span, mode="economic", check_finite=False)[0].T @ matrix
    _, values, vectors = np.linalg.svd(matrix, full_matrices=False)
    return values[:count] ** 2, vectors[:count]


def _rank_above_noise(energies: Floats, matrix: Floats) -> int:
    """How many singular values stand above the Marchenko-Pastur edge of all that follows them."""
    taken = np.arange(len(energies))
    rows, nodes = len(matrix) - taken, matrix.shape[1] - taken
    rest = np.vdot(matrix, matrix) - np.cumsum(energies) + energies
    edge = rest / (rows * nodes) * (np.sqrt(rows) + np.sqrt(nodes)) ** 2
    flat = (energies < 1.1 * edge) & (2 * taken < matrix.shape[1])
    return max(int(flat.argmax()), 1) if flat.any() else len(energies)


def _directions(unit: Floats, resolution: Floats, random: np.random.Generator) -> tuple[Floats, Floats]:
    """Orthonormal directions for `unit / scale`, and that scale of each node."""
    rows, nodes = unit.shape
    scale, most = np.ones(nodes), min(MAX_SHAPES, nodes, max(2 * rows // 3, _FEW_NODES))
    for count in sorted({min(64, most), most}):
        energies, vectors = leading_vectors(unit, count, random)
        missed = np.sum((unit - unit @ vectors.T @ vectors) ** 2)
        enough = missed + np.append(np.cumsum(energies[::-1])[-2::-1], 0) <= rows * np.sum(resolution**2)
        if enough[:-1].any() or nodes <= _FEW_NODES:
            return vectors[: enough.argmax() + 1 if enough.any() else count], scale
    # Noise shows as a flat spectrum only once every node and every sample has as much of it as the others.
    rank, scaled = min(_rank_above_noise(energies, unit), most // 2, nodes // 8), unit
    for _ in range(3):
        kept = vectors[:rank]
        leftover = scaled - scaled @ kept.T @ kept
        noise = np.sqrt(np.mean(leftover**2, axis=0)) + 1e-12
        level = np.sqrt(np.mean((leftover / noise) ** 2, axis=1, keepdims=True))
        scale = scale * noise / np.maximum(1 - np.sum(kept**2, axis=0), 1e-3)
        scale = np.clip(scale, np.maximum(resolution, 1e-2 * np.median(scale)), 1)
        scaled = unit / scale
        even = scaled / np.maximum(level, 0.3)
        energies, vectors = leading_vectors(even, min(most, 2 * rank + 32), random)
        found = _rank_above_noise(energies, even)
        rank = min(found, most // 2, 2 * rank)
    return vectors[:found], scale


def decompose(fields: Array, random: np.random.Generator) -> Decomposition:
    """`fields` is (samples, nodes), of any real type, and is only ever copied a block at a time."""
    count, nodes = fields.shape
    blocks = list(spans(count, _BLOCK_VALUES // nodes))
    varies = fields.min(axis=0) != fields.max(axis=0)
    centre = np.where(varies, fields.mean(axis=0, dtype=np.float64), fields[0])
    spread = np.sqrt(sum(np.sum((fields[block] - centre) ** 2, axis=0) for block in blocks) / count)
    chosen = np.sort(random.permutation(count)[: np.clip(_SKETCH_VALUES // nodes, 400, 8000)])
    unit = (fields[chosen][:, varies] - centre[varies]) / spread[varies]
    resolution = ROUND_OFF * np.minimum(np.hypot(centre, spread)[varies] / spread[varies], 100)
    found, noise_scale = _directions(unit, resolution, random)
    vectors, scale = np.zeros((len(found), nodes)), spread.copy()
    vectors[:, varies] = found
    scale[varies] *= noise_scale

    coefficients, squares, level = np.empty((count, len(found))), np.zeros(nodes), np.empty(count)
    for block in blocks:
        scaled = (fields[block] - centre) * reciprocal(scale)
        coefficients[block] = scaled @ vectors.T
        leftover = (scaled - coefficients[block] @ vectors) ** 2
        squares += leftover.sum(axis=0)
        level[block] = leftover.sum(axis=1)
    level = np.sqrt((level + 1e-300) / (level.mean() + 1e-300))
    return Decomposition(
        centre, spread, vectors * scale, coefficients, np.sqrt(squares / count) * scale, level
    )

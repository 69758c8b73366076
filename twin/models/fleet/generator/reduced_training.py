"""From samples to a reduced decoder: shapes, mean, scatter, and last the width of the intervals."""

from collections.abc import Callable

import numpy as np

from twin.models.arrays import Array
from twin.models.fleet.generator.autoencoder import Rows
from twin.models.fleet.generator.basis import ROUND_OFF, Decomposition, decompose, reciprocal
from twin.models.fleet.generator.calibration import widening
from twin.models.fleet.generator.folds import FoldedMean
from twin.models.fleet.generator.legendre import Polynomial
from twin.models.fleet.generator.quieting import quieted
from twin.models.fleet.generator.reduced import Reduced
from twin.models.fleet.generator.scatter import Features
from twin.models.fleet.generator.scatter_training import ScatterTraining
from twin.models.fleet.generator.sparse import fit_sparse
from twin.signals import Floats

_MAX_DEGREE, _MAX_LEADING, _MEAN_AXES, _PROBES = 12, 24, 12, 64
_SHARPENED = 12
_FREE_SHAPES = 32  # so many cost little more than writing the field to memory


def _principal(rows: Floats) -> tuple[Floats, Floats]:
    """Root mean squares along the principal axes, largest first, and those axes as columns."""
    _, values, axes = np.linalg.svd(np.linalg.qr(rows, mode="r"))
    return np.pad(values, (0, len(axes) - len(values))) / np.sqrt(len(rows)), axes.T


def _node_scatter(residuals: Floats, shapes: Floats) -> Floats:
    return np.asarray(
        np.linalg.norm(np.linalg.qr(residuals, mode="r") @ shapes, axis=0) / len(residuals) ** 0.5
    )


def _fit_level(x: Floats, residuals: Floats, degree: int) -> Polynomial:
    """A first, rough log standard deviation of the residuals, relative to the usual one."""
    squares = np.sum(residuals**2, axis=1, keepdims=True) + 1e-300
    logs = np.log(squares + 0.1 * np.median(squares)) / 2
    return Polynomial.of(fit_sparse(x, logs - logs.mean(), np.ones(len(x)), degree), x.shape[1])


def _trust(level: Polynomial, x: Floats) -> Floats:
    weights = np.exp(-np.clip(level(x)[:, 0], -2, 2))
    return np.asarray(weights / np.sqrt(np.mean(weights**2)))


def _felt_axes(whitened: Floats, shapes: Floats, unit: Floats) -> Floats:
    """The fewest principal axes that miss no node by more than a hundredth of its scatter."""
    sizes, axes = _principal(whitened)
    missed = np.cumsum(((sizes[:, None] * (axes.T @ shapes)) ** 2)[::-1], axis=0)[::-1]
    return axes[:, : max(_FREE_SHAPES, int(np.sum(np.any(missed > (0.01 * unit) ** 2, axis=1))))]


def _scatter_frame(x: Floats, parts: Decomposition, degree: int) -> tuple[Floats, Floats, Polynomial]:
    """Coefficients and shapes on the principal axes of the scatter, in which every node counts alike."""
    coefficients, shapes = parts.coefficients, parts.shapes
    weights: Floats = np.ones(len(x))
    for _ in range(2):
        residuals = coefficients - Polynomial.of(fit_sparse(x, coefficients, weights, degree), x.shape[1])(x)
        unit = np.hypot(_node_scatter(residuals, shapes), parts.leftover) + 1e-3 * parts.spread
        metric = np.asarray(np.linalg.qr((shapes * reciprocal(unit)).T, mode="r")).T
        level = _fit_level(x, residuals @ metric, degree)
        weights, shapes = _trust(level, x), np.linalg.solve(metric, shapes)
        turn = _felt_axes(coefficients @ metric, shapes, unit)
        turn = turn @ _principal(residuals @ metric @ turn * weights[:, None])[1]
        coefficients, shapes = coefficients @ metric @ turn, turn.T @ shapes
    return coefficients, shapes, level


def _mean_axes(means: Floats) -> Floats:
    centre = means.mean(axis=0)
    sizes, axes = _principal(means - centre)
    kept = np.flatnonzero(sizes > max(0.01 * sizes[0], 1e-6))[:_MEAN_AXES]
    axes = axes[:, kept] / sizes[kept]
    return np.vstack([-centre @ axes, axes])


def _along_mean(features: Floats, responses: Floats, residuals: Floats, usual: Floats) -> Floats:
    """The loadings of a latent that scales the whole response, as large as the residuals allow."""
    size = np.sum(responses**2, axis=1) + 1e-300
    share = np.sqrt(np.sum(np.sum(responses * residuals, axis=1) ** 2 / size) / size.sum())
    loadings = share * responses / usual
    loadings /= np.maximum(np.sqrt(np.mean(loadings**2, axis=0)), 1)
    ridge = 1e-3 * len(features) * np.eye(features.shape[1])
    return np.asarray(np.linalg.solve(features.T @ features + ridge, features.T @ loadings))


def _probes(shapes: Floats, random: np.random.Generator) -> Floats:
    """How the directions move each of a few random nodes, to unit variance."""
    sizes = np.linalg.norm(shapes, axis=0)
    nodes = random.permutation(np.flatnonzero(sizes))[:_PROBES]
    return np.asarray(shapes[:, nodes] / sizes[nodes])


def _felt_noise(parts: Decomposition, scatter: Floats, rounded: bool) -> Floats:
    """What the shapes leave over is noise, unless it is round-off or too small to move an interval."""
    round_off = ROUND_OFF * (10 * parts.spread + rounded * abs(parts.centre))
    return np.where(parts.leftover > np.maximum(0.03 * scatter, round_off), parts.leftover, 0)


def fit_reduced(
    x: Floats, fields: Array, cubic: bool, random: np.random.Generator, progress: Callable[[str], None]
) -> Reduced:
    progress("Finding the field's shapes")
    parts, degree = decompose(fields, random), 3 if cubic else _MAX_DEGREE
    order = random.permutation(len(x))
    x = x[order]
    parts.coefficients[:] = parts.coefficients[order]

    progress("Learning the mean")
    coefficients, shapes, level = _scatter_frame(x, parts, degree)
    folded = FoldedMean(x, coefficients, _trust(level, x), degree)
    if not cubic:
        folded.add_networks(random)

    progress("Learning the scatter")
    means, usual = folded.average()(x), np.sqrt(np.mean(folded.residuals**2, axis=0)) + 1e-12
    features, held_out = Features(_mean_axes(means), level), min(len(x) // 5, 3000)
    noise = _felt_noise(parts, _node_scatter(folded.residuals, shapes), fields.dtype == np.float32)
    noise_level = [parts.leftover_level[order]] if noise.any() else []

    def samples() -> Rows:
        white = np.column_stack([folded.residuals / usual, *noise_level])
        return Rows(*features(x, folded.average()(x)), white)

    leading = slice(max(1, min(_MAX_LEADING, len(x) // 10, int(np.sum(usual > 3e-3 * usual.max())))))
    unit = reciprocal(parts.spread)
    responses = means + np.linalg.lstsq((shapes * unit).T, parts.centre * unit)[0]
    along_mean = _along_mean(
        samples().features, responses[:, leading], folded.residuals[:, leading], usual[leading]
    )
    probes = _probes(usual[leading, None] * shapes[leading], random)
    scatter = ScatterTraining(samples(), held_out, along_mean, probes, random)

    def sharpen() -> None:
        if folded.can_sharpen():
            progress("Sharpening the mean")
            folded.sharpen(usual, *quieted(scatter.so_far(), samples(), _SHARPENED))
            scatter.follow(samples())

    if not cubic:
        sharpen()
    scatter.loosen()
    if not cubic and scatter.reshape():
        sharpen()

    progress("Calibrating the intervals")
    final = scatter.final()
    width = widening(scatter.so_far(), final, samples(), held_out, usual[:, None] * shapes, noise, random)
    shapes = np.vstack([parts.centre, shapes])
    return Reduced(shapes, folded.average(), features, final, width * usual, noise if noise_level else None)

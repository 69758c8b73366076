"""From samples to a reduced decoder: shapes, mean, scatter, and last the width of the intervals."""

from collections.abc import Callable

import numpy as np

from twin.models.fleet.generator.arrays import Array
from twin.models.fleet.generator.autoencoder import Rows
from twin.models.fleet.generator.basis import ROUND_OFF, Decomposition, decompose, reciprocal
from twin.models.fleet.generator.calibration import widening
from twin.models.fleet.generator.legendre import Polynomial
from twin.models.fleet.generator.mean import fit_level, fit_mean
from twin.models.fleet.generator.reduced import Reduced
from twin.models.fleet.generator.scatter import Features
from twin.models.fleet.generator.scatter_training import fit_scatter
from twin.models.fleet.generator.sparse import fit_sparse
from twin.signals import Floats

_MAX_DEGREE, _MAX_LEADING, _MEAN_AXES = 12, 24, 8


def _principal(rows: Floats) -> tuple[Floats, Floats]:
    """Root mean squares along the principal axes, largest first, and those axes as columns."""
    _, values, axes = np.linalg.svd(np.linalg.qr(rows, mode="r"))
    return np.pad(values, (0, len(axes) - len(values))) / np.sqrt(len(rows)), axes.T


def _node_scatter(residuals: Floats, shapes: Floats) -> Floats:
    return np.asarray(
        np.linalg.norm(np.linalg.qr(residuals, mode="r") @ shapes, axis=0) / len(residuals) ** 0.5
    )


def _trust(level: Polynomial, x: Floats) -> Floats:
    weights = np.exp(-np.clip(level(x)[:, 0], -2, 2))
    return np.asarray(weights / np.sqrt(np.mean(weights**2)))


def _scatter_frame(x: Floats, parts: Decomposition, degree: int) -> tuple[Floats, Floats, Polynomial]:
    """Coefficients and shapes on the principal axes of the scatter, in which every node counts alike."""
    coefficients, shapes, weights = parts.coefficients, parts.shapes, np.ones(len(x))
    for _ in range(2):
        residuals = coefficients - Polynomial.of(fit_sparse(x, coefficients, weights, degree), x.shape[1])(x)
        unit = np.hypot(_node_scatter(residuals, shapes), parts.leftover) + 1e-3 * parts.spread
        metric = np.linalg.qr((shapes * reciprocal(unit)).T, mode="r").T
        level = fit_level(x, residuals @ metric, degree)
        weights = _trust(level, x)
        change = metric @ _principal(residuals @ metric * weights[:, None])[1]
        coefficients, shapes = coefficients @ change, np.linalg.solve(change, shapes)
    return coefficients, shapes, level


def _mean_axes(means: Floats) -> Floats:
    centre = means.mean(axis=0)
    sizes, axes = _principal(means - centre)
    kept = np.flatnonzero(sizes > max(0.02 * sizes[0], 1e-6))[:_MEAN_AXES]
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
    mean, residuals = fit_mean(x, coefficients, _trust(level, x), degree, not cubic, random)
    usual = np.sqrt(np.mean(residuals**2, axis=0)) + 1e-12
    felt = parts.leftover > np.maximum(0.03 * _node_scatter(residuals, shapes), 10 * ROUND_OFF * parts.spread)
    if fields.dtype == np.float32:
        felt &= parts.leftover > ROUND_OFF * abs(parts.centre)
    noise = parts.leftover * felt

    means = mean(x)
    features = Features(_mean_axes(means), level)
    white = residuals / usual
    if felt.any():
        white = np.column_stack([white, parts.leftover_level[order]])
    samples = Rows(*features(x, means), white)
    leading = min(_MAX_LEADING, len(x) // 10, int(np.sum(usual > 3e-3 * usual.max())))
    unit = reciprocal(parts.spread)
    responses = means + np.linalg.lstsq((shapes * unit).T, parts.centre * unit)[0]
    along_mean = _along_mean(
        samples.features, responses[:, :leading], residuals[:, :leading], usual[:leading]
    )
    held_out = min(len(x) // 5, 3000)
    checked, final = fit_scatter(samples, held_out, along_mean, cubic, random, progress)

    progress("Calibrating the intervals")
    width = widening(checked, final, samples, held_out, usual[:, None] * shapes, noise, random)
    return Reduced(
        np.vstack([parts.centre, shapes]), mean, features, final, width * usual, noise if felt.any() else None
    )

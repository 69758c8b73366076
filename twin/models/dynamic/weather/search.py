"""Finds the ways in which a baseline's segments differ from each other by more than chance."""

from typing import NamedTuple

import numpy as np

from twin.models.dynamic.weather.alignment import unexplained_by_load
from twin.models.dynamic.weather.resonances import Resonances
from twin.models.dynamic.weather.steps import Weathered
from twin.signals import Floats, Integers

SEARCHED_MODES, FEWEST_SEGMENTS = 8, 10
SMALLEST_OVERALL, SMALLEST_PATTERN = 0.03, 0.06
"""In half widths of the resonances. The detector's own calibration bears anything smaller."""
EXCESS, PROMINENCE = 3.0, 5.0


class Found(NamedTuple):
    slope: Floats
    size: float
    """The rms of its coordinate."""
    is_overall: bool


def _searched(fit: Weathered, resonances: Resonances) -> Integers:
    strongest = np.sort(np.argsort(-resonances.weights)[:SEARCHED_MODES])
    columns = (2 * strongest[:, None] + np.arange(2)).ravel()
    return np.asarray(columns[fit.varying[:, columns].any(axis=0)])


def inflation(fit: Weathered, resonances: Resonances, chosen: Integers) -> float:
    """How many times the scores scatter more, in variance, than a white residual's would."""
    normals = fit.normals(chosen, fit.varying[:, _searched(fit, resonances)])
    scores = [normal.gradient / np.sqrt(np.abs(np.diag(normal.information)) + 1e-9) for normal in normals]
    return max(1.0, fit.inflation * float(np.median(np.var(scores, axis=0))))


def further_slope(fit: Weathered, resonances: Resonances, chosen: Integers) -> Found | None:
    """The overall frequency, if that varies and is not yet tracked; else a pattern that stands out."""
    if len(chosen) < FEWEST_SEGMENTS:
        return None
    columns = _searched(fit, resonances)
    tracked, width = fit.slopes[: fit.tracked, columns], fit.slopes.shape[1]
    scores, roots = [], []
    for normal in fit.normals(chosen, fit.varying[:, columns]):
        values, axes = np.linalg.eigh(np.nan_to_num(normal.information))
        values = np.maximum(values, 1e-6 * values[-1] + 1e-12)
        roots.append(axes * np.sqrt(values) @ axes.T)
        followed = np.linalg.qr(roots[-1] @ tracked.T)[0]
        score = axes / np.sqrt(values) @ axes.T @ np.nan_to_num(normal.gradient)
        scores.append(score - followed @ (followed.T @ score))
    left, root = (
        unexplained_by_load(np.array(scores), [fit.segments[i] for i in chosen]),
        np.mean(roots, axis=0),
    )
    scatter, caution = left.T @ left / (len(left) - 3), EXCESS * (1 + 20 / len(left))

    overall = resonances.overall(width)
    way = root @ overall[columns]
    excess = way @ scatter @ way / (way @ way) - 1
    size = np.sqrt(max(excess, 0) / (way @ way))
    variances, axes = np.linalg.eigh(scatter)
    is_large = excess > caution and size * resonances.bandwidths(overall) > SMALLEST_OVERALL
    if not fit.tracked and is_large and excess > variances[-1] / 2:
        return Found(overall, float(size), True)
    rest = variances[-3] if len(variances) > 3 else 1.0
    if variances[-1] < max(caution * (1 + np.sqrt(len(columns) / len(left))) ** 2, PROMINENCE * rest):
        return None
    pattern = np.zeros(width)
    # Shrunk where the data is too weak to say how a mode takes part.
    pattern[columns] = np.linalg.solve(root @ root + np.eye(len(root)), root @ axes[:, -1]) * np.sqrt(
        variances[-1]
    )
    if resonances.bandwidths(pattern) < SMALLEST_PATTERN:
        return None
    size = np.abs(pattern).max()
    return Found(pattern / size, float(size), False)

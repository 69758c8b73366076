"""Scatter that comes in clusters, or has an edge, says more about the mean than Gaussian scatter does.

Replacing a latent by its density's score (a one-step efficient estimator) takes most of it out of the
residuals and leaves their mean where it was.
"""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from twin.models.fleet.generator.autoencoder import Rows
from twin.models.fleet.generator.scatter import Scatter
from twin.signals import Floats

_EDGES = np.linspace(-8, 8, 801)
_WIDTHS = (0.12, 0.2, 0.35)


def _scored(codes: Floats, width: float) -> Floats:
    """The density's score at each code, over its mean slope. Each half is scored by the other."""
    step, scores, slopes = _EDGES[1] - _EDGES[0], np.empty(len(codes)), np.empty(len(codes))
    centres = _EDGES[1:] - step / 2
    for own, other in ((slice(0, None, 2), slice(1, None, 2)), (slice(1, None, 2), slice(0, None, 2))):
        counts = np.histogram(codes[other], _EDGES)[0].astype(float)
        density, rise = (gaussian_filter1d(counts, width / step, order=order) for order in (0, 1))
        score = -rise / step / (density + 2 * step / width)
        scores[own] = np.interp(codes[own], centres, score)
        slopes[own] = np.interp(codes[own], centres, np.gradient(score, step))
    return scores / max(float(slopes.mean()), 1e-3)


def _predictable(codes: Floats) -> Floats:
    """The part of each code that its place in the density gives away; zero if that is little."""
    quiet = min((_scored(codes, width) for width in _WIDTHS), key=lambda scores: scores.var())
    given = codes - quiet
    return np.asarray((given - given.mean()) * (quiet.var() < 0.7 * codes.var()))


def quieted(scatter: Scatter, rows: Rows, size: int) -> tuple[Floats, Floats]:
    """For the first `size` directions of each row: what to take off its residual, and the covariance left."""
    _, latents, leading = scatter.loadings.shape
    scale, deviations = scatter.scales(rows.bounded)
    loadings, variances = scatter.loadings_at(rows.features) * scale[:, None], deviations[:, :leading] ** 2
    given = np.zeros((len(scale), latents))
    if scatter.warp is not None:
        weighted = loadings / variances[:, None]
        pull = weighted @ rows.residuals[:, :leading, None]
        codes = np.linalg.solve(weighted @ loadings.mT + np.eye(latents), pull)[..., 0]
        given = np.column_stack([_predictable(code) for code in codes.T])
    loadings, left = loadings[..., :size], np.maximum(1 - given.var(axis=0), 0.1)
    covariances = (loadings.mT * left) @ loadings + variances[:, :size, None] * np.eye(loadings.shape[2])
    return (given[:, None] @ loadings)[:, 0], covariances

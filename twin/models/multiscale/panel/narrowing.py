"""From the scatter of all such panels to this one: a Bayesian update on its settled, healthy samples."""

from typing import NamedTuple

import numpy as np
from scipy import linalg

from twin.models.multiscale.panel.response import LEAST_EXCITATION, Response
from twin.models.multiscale.panel.scatter import Scatter
from twin.signals import Floats

PASSES = 3
"""The update needs the noise and the drifts' shapes, and improves both."""
FAMILIAR_SAMPLES, FAMILIAR_VARIANCE = 60, 0.02
EVEN_SAMPLES = 16
MOST_SURPRISE = 2.0
"""The mean square of the data's distance from the prior, in its own deviations."""
FINEST_K = 1e-3
"""No thermocouple is trusted below this, however quiet its data."""


class Narrowed(NamedTuple):
    response: Response
    share_further_out: float
    mixes: int
    """How many independent mixes of the heaters the data shows."""


def narrow(scatter: Scatter, powers_w: Floats, readings_k: Floats, power_noise_w: Floats) -> Narrowed:
    (count, heaters), rises = powers_w.shape, scatter.mean
    usual_w, usual_k = powers_w.mean(axis=0), readings_k.mean(axis=0)
    changes_w, changes_k = powers_w - usual_w, readings_k - usual_k
    heating, heated = _condensed(changes_w, changes_k, power_noise_w)
    rises = rises + np.linalg.pinv(heating.T) @ (heated - heating.T @ rises)
    errors_k = changes_k - changes_w @ rises[:-1]
    for _ in range(PASSES):
        drifts = np.vstack([np.ones(len(usual_k)), rises[-1]])
        axes, deviations_k = _noise_axes(errors_k, drifts)
        white = axes / deviations_k
        even_w, evened = _condensed_drift(errors_k, drifts)
        excitation = np.column_stack([heating, np.append(np.zeros(heaters), even_w)])
        surprise = ((np.vstack([heated, evened]) - excitation.T @ scatter.mean) @ white).ravel()
        view = np.kron(excitation, white)
        prior = _admitting(scatter.covariance, view, surprise)
        gain = np.linalg.solve(view.T @ prior @ view + np.eye(view.shape[1]), view.T @ prior).T
        rises = scatter.mean + (gain @ surprise).reshape(rises.shape)
    posterior = (prior - gain @ (view.T @ prior)).reshape(*rises.shape, *rises.shape)
    variances = np.einsum("isjt,st->ij", posterior, white @ white.T / white.shape[1])
    centring = np.vstack([np.eye(heaters), -usual_w])
    error = centring @ variances[:-1, :-1] @ centring.T
    error[-1, -1] += 1 / count
    response = Response(
        rises_k_w=rises[:-1],
        offsets_k=usual_k - usual_w @ rises[:-1],
        drifts=drifts,
        # Turned back, so that each value still belongs to its thermocouple.
        whitening=white @ axes.T / (np.linalg.norm(axes, axis=1) + 1e-9),
        error=error,
        even_error=float(variances[-1, -1]),
        familiar=max(FAMILIAR_VARIANCE, FAMILIAR_SAMPLES / count),
        power_noise_w=power_noise_w,
        noise_k=np.sqrt(np.mean(np.diff(errors_k, axis=0) ** 2, axis=0) / 2) + FINEST_K,
        wander_k=np.sqrt(2) * errors_k.std(axis=0),
    )
    return Narrowed(response, scatter.share_further_out(rises, view), len(heated))


def _condensed(changes_w: Floats, changes_k: Floats, power_noise_w: Floats) -> tuple[Floats, Floats]:
    """All samples as a few: their heating, and readings that are heating.T @ rises plus one sample's noise.

    The powers' own noise is taken out. It would pass for heating that the panel does not answer.
    """
    variances, mixes = linalg.eigh(changes_w.T @ changes_w / len(changes_w), np.diag(power_noise_w**2))
    excited = variances > LEAST_EXCITATION
    mixes, sizes = mixes[:, excited], np.sqrt(len(changes_w) * (variances[excited] - 1))
    excitation = np.pad(power_noise_w[:, None] ** 2 * mixes * sizes, ((0, 1), (0, 0)))
    return excitation, (changes_w @ mixes / sizes).T @ changes_k


def _condensed_drift(errors_k: Floats, drifts: Floats) -> tuple[float, Floats]:
    """Likewise for the even heating. It is taken from the samples before, whose noise is another."""
    even_w = np.convolve(
        errors_k @ np.linalg.pinv(drifts, 1e-4)[:, 1], np.ones(EVEN_SAMPLES) / EVEN_SAMPLES, "valid"
    )[:-1]
    size_w = float(np.linalg.norm(even_w)) + 1e-12
    return size_w, even_w @ errors_k[EVEN_SAMPLES:] / size_w


def _admitting(prior: Floats, view: Floats, surprise: Floats) -> Floats:
    """The prior, widened until the data could have come from it: a wrong description must yield."""
    seen, gram = view.T @ prior @ view + np.eye(len(surprise)), view.T @ view
    slack, step = 0.0, 1e-3 * np.trace(prior) / len(prior)
    while surprise @ np.linalg.solve(seen + slack * gram, surprise) > MOST_SURPRISE * len(surprise):
        slack = 4 * slack + step
    return np.asarray(prior + slack * np.eye(len(prior)))


def _noise_axes(errors_k: Floats, drifts: Floats) -> tuple[Floats, Floats]:
    """The noise's principal axes among the directions that no drift can take, and its size along each."""
    blind = linalg.null_space(drifts / np.linalg.norm(drifts, axis=1, keepdims=True), 1e-4)
    variances, axes = linalg.eigh(blind.T @ (errors_k.T @ errors_k / len(errors_k)) @ blind)
    # Few samples leave some directions quieter than they are.
    shrink = len(variances) / (len(variances) + len(errors_k))
    return blind @ axes, np.sqrt((1 - shrink) * variances + shrink * np.median(variances) + FINEST_K**2)

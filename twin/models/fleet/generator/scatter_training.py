"""Training the autoencoder: held-out rows choose its start, its penalty and whether it is Gaussian."""

from collections.abc import Callable

import numpy as np
import torch

from twin.models.fleet.generator.arrays import converted
from twin.models.fleet.generator.autoencoder import Autoencoder, Rows
from twin.models.fleet.generator.descent import array, descend, one_thread, tensor
from twin.models.fleet.generator.scatter import Scatter
from twin.signals import Floats, Mask

MAX_LATENTS = 10
_BATCH, _STEPS = 192, 300
_STRENGTHS = (4.0, 1.5, 0.5, 0.15)  # of the lasso, in standard errors


def _start(rows: Rows, leading: int, along_mean: Floats | None, random: np.random.Generator) -> Autoencoder:
    """One latent for each leading direction; or a first one that scales the whole mean."""
    latents, bounded = min(leading + 1, MAX_LATENTS), rows.bounded.shape[1]
    loadings = random.normal(scale=0.01, size=(rows.features.shape[1], latents, leading))
    scales, deviations = np.zeros((bounded, 3)), np.zeros((bounded, rows.residuals.shape[1]))
    deviations[0, : min(leading, latents - 1)] = np.log(0.2)
    if along_mean is None:
        loadings[0, 1:] += np.eye(latents - 1, leading)
        scales[1, 0] = 0.5
    else:
        loadings[0, 1:] += 0.5 * np.eye(latents - 1, leading)
        loadings[:, 0] += along_mean
    return Autoencoder(Scatter(tensor(loadings), tensor(scales), tensor(deviations), (), None))


def _independent_axes(codes: Floats, random: np.random.Generator) -> tuple[Floats, Mask]:
    """A rotation of the codes towards independence (FastICA), and which of its axes are not Gaussian."""
    energies, axes = np.linalg.eigh(np.atleast_2d(np.cov(codes.T)))
    used = energies > 0.4  # the posterior of a latent that the decoder hardly uses stays near zero
    white = (codes - codes.mean(axis=0)) @ axes[:, used] / np.sqrt(energies[used])
    turn = np.linalg.qr(random.standard_normal((used.sum(), used.sum())))[0]
    for _ in range(100):
        squashed = np.tanh(white @ turn.T)
        left, _, right = np.linalg.svd(
            squashed.T @ white / len(white) - np.mean(1 - squashed**2, axis=0)[:, None] * turn
        )
        turn = left @ right
    sources, shaped = white @ turn.T, np.zeros(len(axes), bool)
    skew, kurtosis = np.mean(sources**3, axis=0), np.mean(sources**4, axis=0) - 3
    shaped[: used.sum()] = len(codes) * (skew**2 / 6 + kurtosis**2 / 24) > 8 + used.sum()  # Jarque-Bera
    return np.vstack([turn @ axes[:, used].T, axes[:, ~used].T]), shaped


def fit_scatter(
    samples: Rows,
    held_out: int,
    along_mean: Floats,
    gaussian: bool,
    random: np.random.Generator,
    progress: Callable[[str], None],
) -> tuple[Scatter, Scatter]:
    """The decoder that never saw the first `held_out` rows, and the one that went on to learn from all."""
    everything, leading = converted(samples, tensor), along_mean.shape[1]
    checking, learning = everything[:held_out], everything[held_out:]
    steps = int(_STEPS * np.clip(np.sqrt(len(samples.residuals) / 2000), 0.5, 2))

    def trained(start: Autoencoder, rows: Rows, strength: float, steps: int, rate: float) -> Autoencoder:
        model, count = start.copy(), len(rows.residuals)

        def loss() -> torch.Tensor:
            batch = rows if count <= _BATCH else rows[tensor(random.integers(count, size=_BATCH))]
            bound, rest, _ = model.bounds(batch, random)
            return model.penalty(strength) / count**0.5 - (bound + rest).mean()

        for _ in descend(model.weights(), loss, steps, rate):
            pass
        return model.copy()

    def score(model: Autoencoder) -> float:
        with one_thread():
            bounds = torch.stack([model.bounds(checking, random)[0] for _ in range(8 if model.prior else 1)])
        value = float(bounds.mean().nan_to_num(-np.inf))
        return value

    progress("Learning the scatter")
    strength = _STRENGTHS[1]
    starts = [_start(samples, leading, along, random) for along in (None, along_mean)]
    best = max((trained(start, learning, strength, steps, 0.03) for start in starts), key=score)
    for ladder in (_STRENGTHS[2:], _STRENGTHS[:1]):
        for trial_strength in ladder:
            trial = trained(best, learning, trial_strength, steps, 0.015)
            if score(trial) <= score(best):
                break
            best, strength = trial, trial_strength
        if strength != _STRENGTHS[1]:
            break
    if not gaussian:
        mixing, shaped = _independent_axes(array(best.bounds(learning[:10_000], random)[2]), random)
        if shaped.any():
            progress("Learning the shape of the scatter")
            trial = trained(best.reshaped(mixing, shaped, random), learning, strength, 2 * steps, 0.015)
            best = max(best, trial, key=score)
    return best.finished(random), trained(best, everything, strength, steps, 0.006).finished(random)

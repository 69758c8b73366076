"""Training the autoencoder: held-out rows choose its start, its penalty and whether it is Gaussian."""

from math import sqrt

import numpy as np
import torch

from twin.models.fleet.generator.arrays import converted
from twin.models.fleet.generator.autoencoder import Autoencoder, Rows
from twin.models.fleet.generator.descent import array, descend
from twin.models.fleet.generator.scatter import Scatter
from twin.models.tensors import tensor
from twin.signals import Floats, Mask

MAX_LATENTS = 10
_BATCH, _STEPS = 192, 300
_PROHIBITIVE, _STRICT, _USUAL, _LOOSER = 50.0, 6.0, 1.5, (0.5, 0.15)  # strengths of the lasso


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


class ScatterTraining:
    """The first `held_out` rows judge, and are learned from only at the very end."""

    def __init__(
        self, samples: Rows, held_out: int, along_mean: Floats, probes: Floats, random: np.random.Generator
    ) -> None:
        self._rows, self._held_out = converted(samples, tensor), held_out
        self._probes, self._random = tensor(probes), random
        self._steps = int(_STEPS * np.clip(np.sqrt(len(samples.residuals) / 2000), 0.5, 2))
        plain, scaling = (_start(samples, len(probes), along, random) for along in (None, along_mean))
        self._model, self._strength = self._trained(plain, _PROHIBITIVE, 0.03), _PROHIBITIVE
        self._offer(self._trained(plain, _STRICT, 0.03), _STRICT)
        trials = [self._trained(start, _USUAL, 0.03) for start in (plain, scaling)]
        self._offer(max(trials, key=lambda trial: self._scores(trial).mean()), _USUAL)

    def follow(self, samples: Rows) -> None:
        """Go on with the residuals of a better mean."""
        self._rows = converted(samples, tensor)
        self._model = self._trained(self._model, self._strength, 0.015)

    def loosen(self) -> None:
        for strength in _LOOSER if self._strength == _USUAL else ():
            if not self._offer(self._trained(self._model, strength, 0.015), strength):
                break

    def reshape(self) -> bool:
        """Try latents that are not Gaussian, and a bend. Tells whether they were kept."""
        codes = self._model.bounds(self._rows[self._held_out :][:10_000], self._random)[2]
        mixing, shaped = _independent_axes(array(codes), self._random)
        if not shaped.any():
            return False
        start = self._model.reshaped(mixing, shaped, self._random)
        return self._offer(self._trained(start, self._strength, 0.015, 2), self._strength)

    def so_far(self) -> Scatter:
        return self._model.finished(self._random)

    def final(self) -> Scatter:
        return self._trained(self._model, self._strength, 0.006, all_rows=True).finished(self._random)

    def _trained(
        self, start: Autoencoder, strength: float, rate: float, length: int = 1, all_rows: bool = False
    ) -> Autoencoder:
        model, rows = start.copy(), self._rows if all_rows else self._rows[self._held_out :]
        count = len(rows.residuals)

        def loss() -> torch.Tensor:
            batch = rows if count <= _BATCH else rows[tensor(self._random.integers(count, size=_BATCH))]
            bound, rest, _ = model.bounds(batch, self._random)
            fit = torch.mean(bound + rest + model.at_nodes(batch, self._probes))
            return model.penalty(strength) / sqrt(count) - fit

        for _ in descend(model.weights(), loss, length * self._steps, rate):
            pass
        return model.copy()

    def _scores(self, model: Autoencoder) -> Floats:
        rows = self._rows[: self._held_out]
        bounds = [model.bounds(rows, self._random)[0] for _ in range(8 if model.prior else 1)]
        total = torch.stack(bounds).mean(0) + model.at_nodes(rows, self._probes)
        return np.asarray(array(total.nan_to_num(-1e9, -1e9, -1e9)))

    def _offer(self, trial: Autoencoder, strength: float) -> bool:
        """The freer model has to win by a standard error."""
        gains = self._scores(trial) - self._scores(self._model)
        if better := bool(gains.mean() > gains.std() / np.sqrt(len(gains))):
            self._model, self._strength = trial, strength
        return better

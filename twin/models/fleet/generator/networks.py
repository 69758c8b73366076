"""One small network for each fold, trained side by side, and stopped by the rows that each never saw."""

from collections.abc import Iterable

import numpy as np
import torch

from twin.models.fleet.generator.arrays import perceptron
from twin.models.fleet.generator.descent import array, descend, new_layers
from twin.models.tensors import tensor
from twin.signals import Floats, Integers

_WIDTH, _OUTPUTS, _BATCH, _CHECK_STEPS, _PATIENCE, _CHECK_ROWS = 48, 48, 128, 50, 6, 1000


def fit_networks(
    x: Floats, targets: Iterable[Floats], weights: Floats, fold: Integers, random: np.random.Generator
) -> tuple[Floats, ...]:
    """The stacked layers, for each fold's `targets` of (rows, outputs)."""
    parts = [part.astype(np.float32) for part in targets]
    folds, centre = len(parts), np.stack([part.mean(axis=0, keepdims=True) for part in parts])
    first = (parts[0] - centre[0]).astype(np.float64)
    axes = np.linalg.eigh(first.T @ first)[1][:, ::-1][:, :_OUTPUTS]
    scale = np.sqrt(np.mean(np.sum((first * weights[:, None]) ** 2, axis=1))) + 1e-30
    middle, spread = x.mean(axis=0), np.where(x.std(axis=0) > 0, x.std(axis=0), 1)
    inputs, trust = tensor((x - middle) / spread), tensor(weights[:, None])
    wanted = tensor(
        np.stack([(part - mean) @ axes / scale for part, mean in zip(parts, centre, strict=True)])
    )
    others = np.stack([np.resize(np.flatnonzero(fold != k), np.sum(fold != folds - 1)) for k in range(folds)])
    own = tensor(
        np.stack([np.flatnonzero(fold == k)[: min(len(x) // folds, _CHECK_ROWS)] for k in range(folds)])
    )
    layers = tuple(map(tensor, new_layers((x.shape[1], _WIDTH, _WIDTH, axes.shape[1]), random, folds)))
    each = tensor(np.arange(folds)[:, None])

    def errors(of: tuple[torch.Tensor, ...], rows: torch.Tensor) -> torch.Tensor:
        misses: torch.Tensor = perceptron(of, inputs[rows]) - wanted[each, rows]
        return (misses * trust[rows]).square().sum(2).mean(1)

    def loss() -> torch.Tensor:
        # The log makes this a likelihood, so that the priors on the weights fade as the fit sharpens.
        batch = tensor(others[:, random.integers(others.shape[1], size=_BATCH)])
        unused_inputs = (layers[0][:, 1:].square().sum(2) + 1e-6).sqrt().sum()
        prior = 4 * unused_inputs + sum(layer[:, 1:].square().sum() for layer in layers)
        return (errors(layers, batch) + 1e-8).log().sum() + prior / len(x)

    smooth = best = tuple(layer.clone() for layer in layers)
    lowest, waited = np.inf, 0
    for step in descend(layers, loss, int(np.clip(len(x), 1500, 6000)), 0.01):
        share = max(0.02, 5 / (step + 4))
        smooth = tuple(old.lerp(new.detach(), share) for old, new in zip(smooth, layers, strict=True))
        if step % _CHECK_STEPS == 0:
            error, waited = float(errors(smooth, own).mean()), waited + 1
            if error < 0.999 * lowest:
                best, lowest, waited = smooth, error, 0
            if waited >= _PATIENCE:
                break
    entry, middle_layer, last = map(array, best)
    entry[:, 1:] /= spread[:, None]
    entry[:, 0] -= middle @ entry[:, 1:]
    last = last @ axes.T * scale
    last[:, :1] += centre
    return entry, middle_layer, last

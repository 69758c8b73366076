"""One small network for each fold, trained side by side, each stopped by the rows that it never saw."""

import numpy as np
import torch

from twin.models.fleet.generator.arrays import perceptron
from twin.models.fleet.generator.descent import array, descend, new_layers, tensor
from twin.signals import Floats, Integers

_WIDTH, _OUTPUTS, _BATCH, _CHECK_STEPS, _PATIENCE, _CHECK_ROWS = 48, 48, 128, 50, 6, 1000


def fit_networks(
    x: Floats, targets: Floats, weights: Floats, fold: Integers, random: np.random.Generator
) -> tuple[tuple[Floats, ...], Floats]:
    """For `targets` of (folds, rows, outputs): the stacked layers, and their outputs in that shape."""
    folds, centre = len(targets), targets.mean(axis=1, keepdims=True, dtype=np.float64)
    first = targets[0] - centre[0]
    axes = np.linalg.eigh(first.T @ first)[1][:, ::-1][:, :_OUTPUTS]
    scale = np.sqrt(np.mean(np.sum((first * weights[:, None]) ** 2, axis=1))) + 1e-30
    middle, spread = x.mean(axis=0), np.where(x.std(axis=0) > 0, x.std(axis=0), 1)
    inputs, trust = tensor((x - middle) / spread), tensor(weights[:, None])
    wanted = tensor(
        np.stack([(part - mean) @ axes / scale for part, mean in zip(targets, centre, strict=True)])
    )
    others = np.stack([np.resize(np.flatnonzero(fold != k), np.sum(fold != folds - 1)) for k in range(folds)])
    own = tensor(
        np.stack([np.flatnonzero(fold == k)[: min(len(x) // folds, _CHECK_ROWS)] for k in range(folds)])
    )
    layers = tuple(map(tensor, new_layers((x.shape[1], _WIDTH, _WIDTH, axes.shape[1]), random, folds)))
    each = tensor(np.arange(folds)[:, None])

    def errors(of: tuple[torch.Tensor, ...], rows: torch.Tensor) -> torch.Tensor:
        return ((perceptron(of, inputs[rows]) - wanted[each, rows]) * trust[rows]).square().sum(2).mean(1)

    def loss() -> torch.Tensor:
        # The log makes this a likelihood, so that the priors on the weights fade as the fit sharpens.
        batch = tensor(others[:, random.integers(others.shape[1], size=_BATCH)])
        unused_inputs = (layers[0][:, 1:].square().sum(2) + 1e-6).sqrt().sum()
        prior = 4 * unused_inputs + sum(layer[:, 1:].square().sum() for layer in layers)
        return (errors(layers, batch) + 1e-8).log().sum() + prior / len(x)

    smooth, best = (tuple(layer.clone() for layer in layers) for _ in range(2))
    lowest, record, waited = errors(best, own), np.inf, 0
    for step in descend(layers, loss, int(np.clip(len(x), 1500, 6000)), 0.01):
        with torch.no_grad():
            for average, layer in zip(smooth, layers, strict=True):
                average.lerp_(layer, max(0.02, 5 / (step + 4)))
            if step % _CHECK_STEPS:
                continue
            now = errors(smooth, own)
            for kept, average in zip(best, smooth, strict=True):
                kept[now < lowest] = average[now < lowest]
            lowest = torch.minimum(lowest, now)
            total = float(now.mean())
            record, waited = (total, 0) if total < 0.997 * record else (record, waited + 1)
            if waited >= _PATIENCE:
                break
    entry, middle_layer, last = map(array, best)
    entry[:, 1:] /= spread[:, None]
    entry[:, 0] -= middle @ entry[:, 1:]
    last = last @ axes.T * scale
    last[:, :1] += centre
    trained = (entry, middle_layer, last)
    outputs = [perceptron(tuple(layer[k] for layer in trained), x).astype(np.float32) for k in range(folds)]
    return trained, np.stack(outputs)

"""The deviatoric-force network in its training form: linear terms plus a swish MLP, in PyTorch."""

from functools import partial
from itertools import pairwise

import numpy as np

from twin.compute.devices import choose
from twin.signals import Floats

HIDDEN_WIDTHS = (8, 12, 12, 10, 10)
STEPS, BATCH_SAMPLES, LEARNING_RATE = 400, 512, 1e-3


def train_force(features: Floats, unbalanced: Floats) -> tuple[Floats, tuple[Floats, ...]]:
    """Minimise the residual of the equation of motion, Q(features) - unbalanced.

    Returns the linear terms as (forces, features), and the layers as `Network.layers` holds them.
    """
    import torch

    from twin.models.tensors import one_core

    placed = partial(torch.tensor, device=choose())
    random = np.random.default_rng(0)
    widths = (features.shape[1], *HIDDEN_WIDTHS, unbalanced.shape[1])
    initial = [
        random.normal(size=(after, 1 + before)) / np.sqrt(before) for before, after in pairwise(widths)
    ]
    initial[-1] *= 0.01
    layers = [placed(layer, requires_grad=True) for layer in initial]
    slopes = placed(np.linalg.lstsq(features, unbalanced, rcond=1e-6)[0].T.copy(), requires_grad=True)
    inputs, targets = placed(features), placed(unbalanced)
    weights = [slopes, *layers]
    # torch.optim would do for Adam, but importing it takes several times as long as all this training.
    moments = [(torch.zeros_like(weight), torch.zeros_like(weight)) for weight in weights]
    with one_core():
        for step in range(1, STEPS + 1):
            batch = placed(random.integers(len(inputs), size=BATCH_SAMPLES))
            hidden = inputs[batch]
            for layer in layers:
                output = torch.nn.functional.linear(hidden, layer[:, 1:], layer[:, 0])
                hidden = torch.nn.functional.silu(output)
            residual = inputs[batch] @ slopes.T + output - targets[batch]
            gradients = torch.autograd.grad(residual.square().mean(), weights)
            rate = LEARNING_RATE * (1 - step / STEPS) * (1 - 0.999**step) ** 0.5 / (1 - 0.9**step)
            for weight, gradient, (mean, square) in zip(weights, gradients, moments, strict=True):
                mean.lerp_(gradient, 0.1)
                square.lerp_(gradient.square(), 0.001)
                weight.detach().addcdiv_(mean, square.sqrt() + 1e-8, value=-rate)
    return slopes.detach().cpu().numpy(), tuple(layer.detach().cpu().numpy() for layer in layers)

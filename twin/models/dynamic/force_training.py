"""The deviatoric-force network in its training form: linear terms plus a swish MLP, in PyTorch."""

from itertools import pairwise

import numpy as np

from twin.signals import Floats

HIDDEN_WIDTHS = (8, 12, 12, 10, 10)
STEPS, BATCH_SAMPLES, LEARNING_RATE = 400, 512, 1e-3


def train_force(features: Floats, unbalanced: Floats) -> tuple[Floats, tuple[Floats, ...]]:
    """Minimise the residual of the equation of motion, Q(features) - unbalanced.

    Returns the linear terms as (forces, features), and the layers as `Network.layers` holds them.
    """
    import torch

    random = np.random.default_rng(0)
    widths = (features.shape[1], *HIDDEN_WIDTHS, unbalanced.shape[1])
    initial = [
        random.normal(size=(after, 1 + before)) / np.sqrt(before) for before, after in pairwise(widths)
    ]
    initial[-1] *= 0.01
    layers = [torch.tensor(layer, requires_grad=True) for layer in initial]
    slopes = torch.tensor(np.linalg.lstsq(features, unbalanced, rcond=1e-6)[0].T.copy(), requires_grad=True)
    inputs, targets = torch.tensor(features), torch.tensor(unbalanced)
    optimiser = torch.optim.Adam([slopes, *layers], LEARNING_RATE)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, STEPS)
    for _ in range(STEPS):
        batch = torch.from_numpy(random.integers(len(inputs), size=BATCH_SAMPLES))
        hidden = inputs[batch]
        for layer in layers:
            output = torch.nn.functional.linear(hidden, layer[:, 1:], layer[:, 0])
            hidden = torch.nn.functional.silu(output)
        residual = inputs[batch] @ slopes.T + output - targets[batch]
        optimiser.zero_grad()
        torch.autograd.backward(residual.square().mean())
        optimiser.step()
        schedule.step()
    return slopes.detach().numpy(), tuple(layer.detach().numpy() for layer in layers)

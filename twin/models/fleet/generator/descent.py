"""Gradient descent for the generator's small networks."""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from twin.models.arrays import Array


def array(values: Tensor) -> Array:
    return values.detach().cpu().double().numpy().copy()


def new_layers(widths: Sequence[int], random: np.random.Generator, *copies: int) -> tuple[Array, ...]:
    """Layers for `perceptron`, whose output starts near zero."""
    layers = [random.normal(size=(*copies, 1 + a, b)) / np.sqrt(1 + a) for a, b in pairwise(widths)]
    return (*layers[:-1], 0.01 * layers[-1])


def descend(weights: Sequence[Tensor], loss: Callable[[], Tensor], steps: int, rate: float) -> Iterator[int]:
    """Adam with clipped gradients and a rate that rises quickly and falls to zero. Yields the steps done."""
    optimiser = torch.optim.Adam(
        [weight.requires_grad_() for weight in weights], betas=(0.9, 0.99), fused=True
    )
    for step in range(1, steps + 1):
        optimiser.param_groups[0]["lr"] = rate * min(step / 20, 1, 1.5 * (1 - step / (steps + 1)))
        optimiser.zero_grad()
        torch.autograd.backward(loss())
        torch.nn.utils.clip_grad_norm_(weights, 10.0, foreach=True)
        optimiser.step()
        yield step

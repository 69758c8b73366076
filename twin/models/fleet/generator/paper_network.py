"""The paper's convolutional encoder and decoder, as functions of their weights.

The paper gives the four branches (two 1-D, two 2-D), the activations and the five latents. It does not give
the widths or kernels, which are ours.
"""

from collections.abc import Sequence
from itertools import pairwise
from math import prod

import torch
from torch import Tensor
from torch.nn import functional

from twin.models.fleet.generator.paper import LATENTS

_CHANNELS, _HIDDEN = (16, 32), (256, 128)
Weights = tuple[Tensor, ...]  # each layer's weight, then its bias


def grid_of(shape: Sequence[int]) -> tuple[int, ...]:
    """Any field as rings, places around a ring and components."""
    if len(shape) < 3:
        return (1, *shape, 1, 1)[:3]
    return prod(shape[:-2]), shape[-2], shape[-1]


def ring_groups(rings: int) -> list[int]:
    """The outer rings stand alone, and those between them make two blocks: 1, 4, 4 and 1 of ten."""
    return [1, (rings - 2) // 2, (rings - 1) // 2, 1] if rings >= 4 else [rings]


def _quartered(length: int) -> int:
    return (length + 3) // 4


def _features(grid: Sequence[int]) -> list[int]:
    return [_CHANNELS[-1] * rings * _quartered(grid[1]) for rings in ring_groups(grid[0])]


def feature_count(grid: Sequence[int]) -> int:
    return sum(_features(grid))


def new_weights(
    grid: Sequence[int], conditions: int
) -> tuple[Weights, tuple[Weights, ...], Weights, tuple[Weights, ...]]:
    """The dense layers and the branches of the encoder, then those of the decoder."""

    def dense(*widths: int) -> Weights:
        return tuple(torch.nn.Sequential(*(torch.nn.Linear(a, b) for a, b in pairwise(widths))).parameters())

    def branches(layer: type[torch.nn.Module], *channels: int) -> tuple[Weights, ...]:
        # A kernel one ring high makes a 1-D convolution.
        kernels = [(1 if rings == 1 else 3, 3) for rings in ring_groups(grid[0])]
        stacks = [
            torch.nn.Sequential(*(layer(a, b, kernel) for a, b in pairwise(channels))) for kernel in kernels
        ]
        return tuple(tuple(stack.parameters()) for stack in stacks)

    return (
        dense(feature_count(grid) + conditions, *_HIDDEN, 2 * LATENTS),
        branches(torch.nn.Conv2d, grid[2], *_CHANNELS),
        dense(conditions + LATENTS, *_HIDDEN[::-1], feature_count(grid)),
        branches(torch.nn.ConvTranspose2d, *_CHANNELS[::-1], grid[2]),
    )


def _through(dense: Weights, values: Tensor) -> Tensor:
    for place in range(0, len(dense), 2):
        values = functional.linear(
            functional.leaky_relu(values) if place else values, *dense[place : place + 2]
        )
    return values


def encode(dense: Weights, branches: Sequence[Weights], x: Tensor, fields: Tensor) -> tuple[Tensor, ...]:
    """The posterior's mean and log variance, for `fields` of (batch, *grid)."""
    features, parts = [x], torch.split(fields.permute(0, 3, 1, 2), ring_groups(fields.shape[1]), dim=2)
    for weights, part in zip(branches, parts, strict=True):
        for weight, bias in (weights[:2], weights[2:]):
            part = functional.leaky_relu(
                functional.conv2d(part, weight, bias, (1, 2), (weight.shape[2] // 2, 1))
            )
        features.append(part.flatten(1))
    return _through(dense, torch.cat(features, dim=1)).chunk(2, dim=1)


def decode(dense: Weights, branches: Sequence[Weights], grid: Sequence[int], inputs: Tensor) -> Tensor:
    """Flat fields within [-1, 1], from conditions and latents side by side."""
    fields, parts = [], torch.split(_through(dense, inputs), _features(grid), dim=1)
    for weights, part in zip(branches, parts, strict=True):
        part = part.reshape(len(inputs), -1, _quartered(grid[1]), _CHANNELS[-1]).permute(0, 3, 1, 2)
        for weight, bias in (weights[:2], weights[2:]):
            padding = (weight.shape[2] // 2, 1)
            part = functional.conv_transpose2d(
                functional.leaky_relu(part), weight, bias, (1, 2), padding, (0, 1)
            )
        fields.append(part[..., : grid[1]].permute(0, 2, 3, 1))
    return torch.cat(fields, dim=1).flatten(1).tanh()

"""Packed models as the GPU's kernel reads them: dense matrices whose sides are powers of two.

Beside the state, the kernel has three rows of equal width, in which the outputs' columns coincide:

    seen     [s,       | p without the forces' part]
    learned  [0, 0, f, | the forces' part of p     ]
    signals  [1, u, f, | e                         ]
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from twin.models.dynamic.kernels.packing import Packed
from twin.signals import Singles

NARROWEST = 16
"""That `tl.dot` takes."""


class Sizes(NamedTuple):
    """What a compiled kernel is particular to."""

    states: int
    inputs: int
    forces: int
    sensors: int
    features: int
    outputs: int
    degree: int
    has_signs: bool
    layers: int
    factors: int
    """The most in any term."""
    first_output: int
    state_columns: int
    signal_columns: int
    term_columns: int


class Tiles(NamedTuple):
    """Arrays or tensors with a first axis of models. Matrices are (sources, targets)."""

    rotation: Any
    """Each state's weight for itself, then for its partner."""
    of_state: Any
    of_signals: Any
    drive: Any
    layers: Any
    biases: Any
    picks: Any
    """For either factor, a 1 from each term's feature to the term. The next two are by factor and term."""
    limits: Any
    exponents: Any
    coefficients: Any


def _columns(least: int) -> int:
    return max(NARROWEST, 1 << int(least - 1).bit_length())


def sizes_of(models: Sequence[Packed]) -> Sizes:
    model = models[0]
    first_output = max(model.features, 1 + model.inputs + model.forces)
    has_products = any((each.terms[:, 2] >= len(each.limits)).any() for each in models)
    return Sizes(
        **{name: getattr(model, name) for name in Sizes._fields[:7]},
        has_signs=any(each.has_signs for each in models),
        layers=len(model.layers),
        factors=bool(len(model.terms)) + has_products,
        first_output=first_output,
        state_columns=_columns(model.states),
        signal_columns=_columns(max(first_output + model.outputs, *model.widths)),
        term_columns=_columns(len(model.terms)),
    )


def tiles_of(models: Sequence[Packed], n: Sizes) -> Tiles:
    def stacked(name: str) -> Any:
        return np.stack([getattr(model, name) for model in models])

    def zeros(*shape: int) -> Singles:
        return np.zeros((len(models), *shape), np.float32)

    s, v, t = n.state_columns, n.signal_columns, n.term_columns
    known, first_error = 1 + n.inputs, 1 + n.inputs + n.forces
    outputs = slice(n.first_output, n.first_output + n.outputs)
    readout = stacked("readout")[:, : n.states + first_error, : n.outputs]
    gains = stacked("drive")[:, : first_error + n.sensors, : n.states]

    rotation = zeros(2, s)
    rotation[..., : n.states] = stacked("rotation")[..., : n.states]
    seen = zeros(n.states + known, v)
    seen[..., : n.features] = stacked("feature_map")[:, : n.states + known, : n.features]
    seen[..., outputs] = readout[:, : n.states + known]
    of_state, of_signals, drive = zeros(s, v), zeros(v, v), zeros(v, s)
    of_state[:, : n.states], of_signals[:, :known] = np.split(seen, [n.states], axis=1)
    drive[:, :first_error, : n.states] = gains[:, :first_error]
    drive[:, outputs.start : outputs.start + n.sensors, : n.states] = gains[:, first_error:]

    # Whatever makes a force also makes its part of the prediction, which saves a product in each step.
    spread = zeros(v, v)
    spread[:, : n.forces, known:first_error] = np.eye(n.forces)
    spread[:, : n.forces, outputs] = readout[:, n.states + known :]
    layers, packed_layers = zeros(max(1, n.layers), 1 + v, v), stacked("layers")[..., : 1 + v, :v]
    layers[:, : n.layers, : packed_layers.shape[2], : packed_layers.shape[3]] = packed_layers
    layers[:, -1] = layers[:, -1] @ spread

    terms, each = stacked("terms").astype(int), np.arange(len(models))[:, None, None]
    count = terms.shape[1]
    exponents, features = np.divmod(terms[..., 1:].swapaxes(1, 2), len(models[0].limits))
    picks, limits, powers, coefficients = zeros(2, v, t), zeros(2, t), zeros(2, t), zeros(t, v)
    picks[each, [[0], [1]], features, np.arange(count)] = 1
    limits[..., :count], powers[..., :count] = stacked("limits")[each, features], exponents
    coefficients[:, :count] = stacked("coefficients")[:, :count, None] * spread[each[:, 0], terms[..., 0]]
    return Tiles(
        rotation,
        of_state,
        of_signals,
        drive,
        layers[:, :, 1:],
        layers[:, :, 0],
        picks,
        limits,
        powers,
        coefficients,
    )

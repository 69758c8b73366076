"""A Network's weights as the kernels read them, on the CPU and on the GPU."""

import math
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from twin.compute.lanes import aligned, padded
from twin.errors import InputError
from twin.signals import Floats, Integers, Singles

MOST_ROWS, MOST_OUTPUTS, MOST_NUMBERS = 2000, 20_000, 3_000_000
"""The kernels work on the stack. These limits, far above any fit's needs, keep them within it."""


class Packed(NamedTuple):
    """Matrices are (sources, targets), padded with zeros to whole pairs and whole vectors.

    Where each stream has weights of its own, the float arrays have a last axis over the streams.
    """

    states: int
    inputs: int
    forces: int
    sensors: int
    features: int
    outputs: int
    degree: int
    has_signs: bool
    terms: Integers
    """(terms, 3): the force, and the two rows of the basis table whose product it is. The table has
    `len(limits)` rows for each power up to `degree`, then for the smooth size, then for the smooth sign."""
    widths: Integers
    rotation: Singles
    """(2, states): what multiplies a state itself, and what its partner in the pair."""
    drive: Singles
    feature_map: Singles
    readout: Singles
    layers: Singles
    limits: Singles
    coefficients: Singles

    @property
    def columns(self) -> int:
        """Of a whole trace."""
        return self.states + 1 + self.inputs + self.forces + self.sensors + self.features


class Run(NamedTuple):
    state: Singles
    predicted: Singles
    trace: Singles
    """(samples, [x, 1, u, f, e, s]), or as many of the last columns as were asked for."""


class Sizes(NamedTuple):
    states: int
    inputs: int
    forces: int
    sensors: int
    features: int
    outputs: int


def matrix_shape(sources: int, targets: int) -> tuple[int, int]:
    return sources + sources % 2, padded(targets)


class Layout:
    """All of a Packed but its numbers, which lie in one vector. Networks that share it can step together."""

    def __init__(self, sizes: Sizes, terms: Integers, hidden: tuple[int, ...]) -> None:
        states, inputs, forces, sensors, features, outputs = sizes
        degree, order = int(terms[:, [2, 4]].max(initial=1)), np.argsort(terms[:, 0], kind="stable")
        rows = terms[:, [2, 4]] % (degree + 3) * padded(features) + terms[:, [1, 3]]
        table = np.ascontiguousarray(np.column_stack([terms[:, 0], rows])[order], np.uint32)
        widths, known = (features, *hidden), states + 1 + inputs
        self._fixed = (*sizes, degree, bool((terms < 0).any()), table, np.array(widths))
        matrices = [(1 + inputs + forces + sensors, states), (known, features), (known + forces, outputs)]
        shapes = [
            (2, padded(states)),
            *(matrix_shape(*each) for each in matrices),
            (len(hidden), *matrix_shape(max(widths) + 1, max(widths))),
            (padded(features),),
            (padded(len(terms)),),
        ]
        edges = [0, *accumulate(map(math.prod, shapes))]
        self._parts = [(slice(*ends), shape) for ends, shape in zip(pairwise(edges), shapes, strict=True)]
        self._size = edges[-1]
        longest = max(sum(sizes) - outputs, (degree + 3) * features, len(terms), *widths)
        if longest > MOST_ROWS or outputs > MOST_OUTPUTS or self._size > MOST_NUMBERS:
            raise InputError(f"the twin is too large, with {states} states and {outputs} points to predict")
        at = self.view(np.arange(self._size))
        own, partner = at.rotation[:, :states].reshape(2, -1, 2)
        blocks = [
            np.column_stack([own[:, 0], partner, own[:, 1]]),
            *(
                each[:m, :n].T
                for each, (m, n) in zip((at.drive, at.feature_map, at.readout), matrices, strict=True)
            ),
            at.coefficients[np.argsort(order)],
            at.limits[:features],
            *(each[: m + 1, :n].T for each, (m, n) in zip(at.layers, pairwise(widths), strict=True)),
        ]
        self._places = np.concatenate(blocks, axis=None).astype(int)

    def numbers(self, *parts: Floats) -> Singles:
        """From a Network's weights, limits and layers, in that order."""
        numbers = aligned(self._size)
        numbers.fill(0)
        numbers[self._places] = np.concatenate(parts, axis=None, dtype=np.float32)
        return numbers

    def view(self, numbers: Singles | Integers) -> Packed:
        lanes = numbers.shape[1:]
        return Packed._make(
            (*self._fixed, *(numbers[at].reshape(shape + lanes) for at, shape in self._parts))
        )


@lru_cache(maxsize=256)
def layout_of(sizes: Sizes, terms: bytes, hidden: tuple[int, ...]) -> Layout:
    return Layout(sizes, np.frombuffer(terms, np.int64).reshape(-1, 5), hidden)

"""The numbers that define a dynamic twin, whichever way it was learned.

With state x, inputs u and measurements y, all standardised and so without units, each sample does

    s = feature_map [x, 1, u]                 features
    f = polynomial(s) + MLP(s)                learned forces
    p = readout [x, 1, u, f]                  prediction
    e = y - p, or 0 where y is missing        innovation
    x <- rotation x + drive [1, u, f, e]      the last columns of drive are the Kalman gain

`rotation` is block diagonal, with a pair of states for each mode. Delayed inputs are states too.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from twin.lanes import WIDTH
from twin.models.dynamic import kernel
from twin.models.dynamic.kernel import Packed, padded, work_array
from twin.signals import Floats, Integers, Singles

SIGN, SIZE = -1, -2
"""In place of an exponent: the feature's smooth sign, or its smooth absolute value."""
WEIGHTS = ("rotation", "drive", "feature_map", "readout", "coefficients")


class Run(NamedTuple):
    state: Singles
    predicted: Singles
    trace: Singles
    """(samples, [x, 1, u, f, e, s]), or empty if it was not asked for."""


@dataclass(frozen=True)
class Network:
    rotation: Floats
    """(states / 2, 2, 2)"""
    drive: Floats
    feature_map: Floats
    readout: Floats
    """Its first rows are the sensors; any others are predicted without being measured."""
    limits: Floats
    """For each feature, where the polynomial turns into straight lines."""
    terms: Integers = field(default_factory=lambda: np.zeros((0, 5), np.int64))
    """(terms, 5): force, feature, its exponent, second feature, its exponent."""
    coefficients: Floats = field(default_factory=lambda: np.zeros(0))
    layers: tuple[Floats, ...] = ()
    """The swish MLP, each layer as (outputs, 1 + inputs) with the bias first."""

    @property
    def states(self) -> int:
        return len(self.drive)

    @property
    def input_columns(self) -> slice:
        """Where u is in a trace, in `feature_map` and in `readout`."""
        return slice(self.states + 1, self.feature_map.shape[1])

    @property
    def force_columns(self) -> slice:
        return slice(self.feature_map.shape[1], self.readout.shape[1])

    @property
    def error_columns(self) -> slice:
        return slice(self.readout.shape[1], self.states + self.drive.shape[1])

    @property
    def feature_columns(self) -> slice:
        return slice(self.error_columns.stop, self.error_columns.stop + len(self.feature_map))

    def drive_of(self, columns: slice) -> Floats:
        return self.drive[:, columns.start - self.states : columns.stop - self.states]

    @property
    def gain(self) -> Floats:
        return self.drive_of(self.error_columns)

    def with_gain(self, gain: Floats) -> "Network":
        return replace(self, drive=np.hstack([self.drive[:, : self.force_columns.stop - self.states], gain]))

    @property
    def transition(self) -> Floats:
        """`rotation` as a full matrix."""
        pairs = len(self.rotation)
        full: Floats = np.einsum("pq,pij->piqj", np.eye(pairs), self.rotation)
        return full.reshape(2 * pairs, 2 * pairs)

    @property
    def closed_loop(self) -> Floats:
        """How an error in the state moves on, the learned forces aside."""
        return self.transition - self.gain @ self.readout[: self.gain.shape[1], : self.states]

    @property
    def weights(self) -> Floats:
        """All that a fit may change, as one vector."""
        return np.concatenate([getattr(self, name).ravel() for name in WEIGHTS])

    def split(self, weights: Floats | Integers) -> dict[str, Floats]:
        """A vector like `weights` cut into arrays like this network's own."""
        shapes = [getattr(self, name).shape for name in WEIGHTS]
        parts = np.split(weights, np.cumsum([np.prod(shape) for shape in shapes])[:-1])
        return {name: part.reshape(shape) for name, part, shape in zip(WEIGHTS, parts, shapes, strict=True)}

    def with_weights(self, weights: Floats) -> "Network":
        return Network(**self.split(weights), limits=self.limits, terms=self.terms, layers=self.layers)

    @cached_property
    def packed(self) -> Packed:
        degree = int(self.terms[:, [2, 4]].max(initial=1))
        rows = self.terms[:, [1, 3]] * (degree + 3) + self.terms[:, [2, 4]] % (degree + 3)
        order = np.argsort(self.terms[:, 0], kind="stable")
        widths = np.array([len(self.feature_map), *map(len, self.layers)])
        layers = work_array(len(self.layers), widths.max() + 1, padded(widths.max()))
        for target, layer in zip(layers, self.layers, strict=True):
            target[: layer.shape[1], : len(layer)] = layer.T
        counts = (s.stop - s.start for s in (self.input_columns, self.force_columns, self.error_columns))
        inputs, forces, sensors = counts
        return Packed(
            self.states,
            inputs,
            forces,
            sensors,
            len(self.feature_map),
            len(self.readout),
            degree,
            bool((self.terms < 0).any()),
            self.rotation.astype(np.float32).ravel(),
            transposed(self.drive),
            transposed(self.feature_map),
            transposed(self.readout),
            self.limits.astype(np.float32),
            np.ascontiguousarray(np.column_stack([self.terms[:, 0], rows])[order], np.uint32),
            self.coefficients.astype(np.float32)[order],
            layers,
            widths,
        )

    @cached_property
    def work_rows(self) -> int:
        """Rows enough for any work array of the kernels."""
        model = self.packed
        needs = (self.feature_columns.stop, model.features * (model.degree + 3), model.outputs)
        return max(padded(max(needs)) + WIDTH, 2 * (padded(max(model.widths)) + WIDTH))

    def run(self, state: Floats, inputs: Floats, measured: Floats, *, traced: bool = False) -> Run:
        """Step through `inputs` and `measured`, each (samples, channels), from `state`.

        With a last axis of WIDTH on all three, that many streams step together.
        """
        model, lanes = self.packed, state.shape[1:]
        shapes = (
            (self.states, *lanes),
            (len(inputs), model.inputs, *lanes),
            (len(inputs), model.sensors, *lanes),
        )
        if (state.shape, inputs.shape, measured.shape) != shapes or lanes not in ((), (WIDTH,)):
            raise ValueError(f"state, inputs and measurements must have the shapes {shapes}")
        work = work_array(5, self.work_rows, *lanes)
        work[0, : self.states] = state
        predicted = np.empty((len(inputs), model.outputs, *lanes), np.float32)
        trace = np.empty((len(inputs) * traced, self.feature_columns.stop, *lanes), np.float32)
        kernel.step(model, work, _singles(inputs), _singles(measured), predicted, trace)
        return Run(work[0, : self.states].copy(), predicted, trace)


def _singles(values: Floats) -> Singles:
    return np.require(values, np.float32, ["C", "W"])


def transposed(matrix: Floats) -> Singles:
    """A matrix in the form that `kernel.multiply` takes."""
    result = work_array(matrix.shape[1], padded(len(matrix)))
    result[:, : len(matrix)] = matrix.T
    return result

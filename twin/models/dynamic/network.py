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
from typing import Any

import numpy as np

from twin.compute.together import batched
from twin.models.dynamic.kernels.batch import Request, serve
from twin.models.dynamic.kernels.packing import Layout, Packed, Run, Sizes, layout_of
from twin.signals import Floats, Integers, Singles

SIGN, SIZE = -1, -2
"""In place of an exponent: the feature's smooth sign, or its smooth absolute value."""
WEIGHTS = ("rotation", "drive", "feature_map", "readout", "coefficients")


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
        return np.concatenate([getattr(self, name) for name in WEIGHTS], axis=None)

    def split(self, weights: Floats | Integers) -> dict[str, Floats]:
        """A vector like `weights` cut into arrays like this network's own."""
        parts, first = dict[str, Any](), 0
        for name in WEIGHTS:
            own = getattr(self, name)
            parts[name], first = weights[first : first + own.size].reshape(own.shape), first + own.size
        return parts

    def with_weights(self, weights: Floats) -> "Network":
        return Network(**self.split(weights), limits=self.limits, terms=self.terms, layers=self.layers)

    @cached_property
    def _numbers(self) -> tuple[Layout, Singles]:
        states, (features, known), (outputs, read) = self.states, self.feature_map.shape, self.readout.shape
        sensors = states + self.drive.shape[1] - read
        sizes = Sizes(states, known - states - 1, read - known, sensors, features, outputs)
        layout = layout_of(sizes, self.terms.astype(np.int64).tobytes(), tuple(map(len, self.layers)))
        return layout, layout.numbers(*(getattr(self, name) for name in WEIGHTS), self.limits, *self.layers)

    @cached_property
    def packed(self) -> Packed:
        layout, numbers = self._numbers
        return layout.view(numbers)

    def run(self, state: Floats, inputs: Floats, measured: Floats, *, traced: bool = False) -> Run:
        """Step through `inputs` and `measured`, each (samples, channels), from `state`."""
        return self.runs(inputs, (state, measured, self.packed.columns * traced))[0]

    def runs(self, inputs: Floats, *cases: tuple[Floats, Floats, int]) -> list[Run]:
        """For each state and its measurements, with so many of the trace's last columns.

        In a job of a `Team`, they are done along with the other jobs' runs.
        """
        model, (layout, numbers), samples = self.packed, self._numbers, len(inputs)
        shapes = ((model.states,), (samples, model.inputs), (samples, model.sensors))
        inputs, requests = _singles(inputs), []
        for state, measured, columns in cases:
            if (state.shape, inputs.shape, measured.shape) != shapes:
                raise ValueError(f"state, inputs and measurements must have the shapes {shapes}")
            requests.append(
                Request(layout, numbers, model, _singles(state), inputs, _singles(measured), columns)
            )
        return batched(serve, (layout, samples), requests)


def _singles(values: Floats) -> Singles:
    singles = np.ascontiguousarray(values, np.float32)
    return singles if singles.flags.writeable else singles.copy()

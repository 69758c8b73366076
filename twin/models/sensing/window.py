"""A stretch of samples run through the twin, with its errors linearised in all that could explain them."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from twin.detect.faults import shapes
from twin.models.dynamic.initial_state import settled_state
from twin.models.dynamic.network import Network
from twin.models.dynamic.packing import Run
from twin.models.dynamic.tangent import Tangent
from twin.models.dynamic.training_data import Scaling, Segment
from twin.signals import Floats, Mask

HEAD_SAMPLES = 384
"""The starting state is estimated from these. What is left of its error is fitted with the rest."""
LARGEST_ERROR = 1e5
RIDGE, STRETCH_SAMPLES = 1e-7, 32


@dataclass(frozen=True)
class Bench:
    """What a window is run on."""

    network: Network
    whitening: Floats
    directions: Floats
    harmless: Mask
    """Of the directions."""
    trusted: Mask
    """Of the inputs and outputs. The others have no gain and no weight."""
    scaling: Scaling
    rate_hz: float

    @cached_property
    def live(self) -> Mask:
        return self.trusted[self.scaling.inputs :]

    @cached_property
    def tangent(self) -> Tangent:
        return Tangent(self.network, self.directions, self.whitening)

    def segment(self, values: Floats) -> Segment:
        return Segment(*np.split(values.astype(np.float32), [self.scaling.inputs], axis=1))

    def run(self, start: Floats, values: Floats, *, traced: bool = False) -> tuple[Run, Floats]:
        """Also gives the live outputs' whitened errors."""
        segment = self.segment(values)
        run = self.network.run(start, *segment, traced=traced)
        errors = np.nan_to_num(segment.measured - run.predicted, nan=LARGEST_ERROR)
        errors[~segment.seen] = 0
        return run, np.clip(errors, -LARGEST_ERROR, LARGEST_ERROR) @ self.whitening[self.live].T


def _orthonormal(columns: Floats, sizes: Floats | None = None) -> Floats:
    """Of like span, less what is lost in rounding."""
    gram = columns.T @ columns
    sizes = np.sqrt(np.diag(gram)) + 1e-20 if sizes is None else sizes
    energies, axes = np.linalg.eigh(gram / np.outer(sizes, sizes))
    kept = energies > RIDGE
    return np.asarray(columns @ (axes[:, kept] / np.sqrt(energies[kept]) / sizes[:, None]))


def _without(basis: Floats, errors: Floats) -> Floats:
    """`errors` is (samples, outputs, ...)."""
    flat = errors.reshape(len(basis), -1)
    return np.asarray(flat - basis @ (basis.T @ flat)).reshape(errors.shape)


class View(NamedTuple):
    """The errors that are `left` when all that orthogonal `bases` span is fitted, and their cost in nats."""

    bases: tuple[Floats, ...]
    left: Floats
    cost: float

    def unexplained(self, errors: Floats) -> Floats:
        for basis in self.bases:
            errors = _without(basis, errors)
        return errors


class Window:
    """`values` are standardised inputs and outputs. A change may have been there from the start, or have come
    at `onset`, which is found from the errors' power if it can be, and else is `guess`."""

    def __init__(self, bench: Bench, values: Floats, onset: int | None = None, guess: int = 0) -> None:
        self.bench, self.values, segment = bench, values, bench.segment(values)
        self.start = settled_state(bench.network, bench.whitening, segment.piece(0, HEAD_SAMPLES))
        run, self.errors = bench.run(self.start, values, traced=True)
        self.predicted = run.predicted
        self.margin = margin = max(32, 8 * self.errors.shape[1])
        if onset is None:
            onset = shapes.onset(self.errors, margin) or guess * (margin <= guess <= len(values) - margin)
        self.onset, tangent, count = onset, bench.tangent, len(bench.harmless)
        slopes = tangent.run(tangent.at_rest(initial_state=True), run.trace, segment.seen)[1]
        if onset:
            late = tangent.run(tangent.at_rest(), run.trace[onset:], segment.seen[onset:])[1]
            slopes = np.dstack([slopes, np.pad(late[..., ~bench.harmless], ((onset, 0), (0, 0), (0, 0)))])
        columns = np.clip(np.nan_to_num(slopes[:, bench.live]), -1e12, 1e12).reshape(self.errors.size, -1)
        structural = np.ones(columns.shape[1], bool)
        structural[:count], structural[count : count + bench.network.states] = ~bench.harmless, False
        idle = _orthonormal(columns[:, ~structural].astype(float))
        changes = columns[:, structural].astype(float)
        changes /= np.linalg.norm(changes, axis=0) + 1e-30
        changes = _orthonormal(_without(idle, changes), np.ones(changes.shape[1]))
        self.as_built = self._view((idle,))
        """With only the starting state and harmless changes free."""
        self.changed = self._view((idle, changes))
        """With any change of the structure free as well."""
        self.structure_nats = max(0.0, self.as_built.cost - self.changed.cost - changes.shape[1] / 2)
        self.colour_nats = shapes.colour_nats(self.changed.left[onset:])

    def _view(self, bases: tuple[Floats, ...]) -> View:
        left = View(bases, self.errors, 0).unexplained(self.errors)
        return View(bases, left, self.cost(left))

    def cost(self, left: Floats) -> float:
        return float(self.cost_of(self.moments(left, left)))

    def stretch_costs(self) -> Floats:
        """A sample's cost in each short stretch since the onset, with the errors' size free in each."""
        left = self.changed.left[self.onset :]
        covariance, width = left.T @ left / len(left) + 1e-12 * np.eye(left.shape[1]), left.shape[1]
        distances = np.sum(left @ np.linalg.inv(covariance) * left, axis=1) / width
        sizes = distances[: len(left) // STRETCH_SAMPLES * STRETCH_SAMPLES].reshape(-1, STRETCH_SAMPLES)
        return np.asarray((width * np.log(sizes.mean(axis=1) + 1e-12) + np.linalg.slogdet(covariance)[1]) / 2)

    def effect(self, values: Floats) -> Floats:
        """What other values would take away from the errors."""
        return np.asarray(self.errors - self.bench.run(self.start, values)[1])

    @cached_property
    def _parts(self) -> list[slice]:
        return [slice(self.onset), slice(self.onset, None)] if self.onset else [slice(None)]

    def moments(self, first: Floats, second: Floats) -> Floats:
        """(parts, outputs, outputs): the sums of products before the onset, and from it on."""
        return np.array([first[part].T @ second[part] for part in self._parts])

    def cost_of(self, moments: Floats) -> Floats:
        """Minus the log likelihood, in nats. The errors' covariance is free, as loads change it."""
        lengths = np.array([len(self.values[part]) for part in self._parts])
        floor = 1e-12 * np.eye(moments.shape[-1])
        return np.asarray(np.linalg.slogdet(moments / lengths[:, None, None] + floor)[1] @ lengths / 2)

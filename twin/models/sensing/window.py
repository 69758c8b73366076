"""A stretch of samples run through the twin, with its errors linearised in all that could explain them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice
from typing import NamedTuple

import numpy as np

from twin.detect.faults import shapes
from twin.lanes import WIDTH
from twin.models.dynamic.initial_state import settled_state
from twin.models.dynamic.network import Network
from twin.models.dynamic.packing import Run
from twin.models.dynamic.tangent import Tangent
from twin.models.dynamic.training_data import Scaling, Segment
from twin.signals import Floats, Mask
from twin.together import pause, together

HEAD_SAMPLES = 384
"""The starting state is estimated from these. What is left of its error is fitted with the rest."""
LARGEST_ERROR, LARGEST_SLOPE = 1e5, 1e12
GRAM_ROWS = 1024
"""So many stay in the cache."""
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

    @cached_property
    def _live_whitening(self) -> Floats:
        return self.whitening[self.live].T.astype(np.float32, order="C")

    def segment(self, values: Floats) -> Segment:
        inputs = self.scaling.inputs
        return Segment(values[:, :inputs].astype(np.float32), values[:, inputs:].astype(np.float32))

    def errors_of(self, segment: Segment, run: Run) -> Floats:
        """The live outputs', whitened. A prediction that ran away has the largest."""
        errors = np.fmax(np.fmin(segment.measured - run.predicted, LARGEST_ERROR), -LARGEST_ERROR)
        errors[~segment.seen] = 0
        return np.asarray(errors @ self._live_whitening)

    def errors(self, start: Floats, versions: Iterable[Floats]) -> Iterator[Floats]:
        """For each version of the values. They go through the twin side by side."""
        remaining = map(self.segment, versions)
        while segments := list(islice(remaining, WIDTH)):
            pause()
            runs = together([partial(self.network.run, start, *each) for each in segments])
            for segment, run in zip(segments, runs, strict=True):
                if isinstance(run, Exception):
                    raise run
                yield self.errors_of(segment, run)


def _orthonormal(columns: Floats, sizes: Floats | None = None) -> Floats:
    """Of like span, less what is lost in rounding. Only their sums of products need double precision."""
    pieces = (columns[first : first + GRAM_ROWS].astype(float) for first in range(0, len(columns), GRAM_ROWS))
    gram = np.sum([piece.T @ piece for piece in pieces], axis=0)
    sizes = np.sqrt(np.diag(gram)) + 1e-20 if sizes is None else sizes
    energies, axes = np.linalg.eigh(gram / np.outer(sizes, sizes))
    kept = energies > RIDGE
    return np.asarray(columns @ (axes[:, kept] / np.sqrt(energies[kept]) / sizes[:, None]).astype(np.float32))


def _columns(slopes: Floats, live: Mask) -> Floats:
    """From (samples, outputs, directions), a row for each sample of each live output."""
    slopes = slopes if live.all() else slopes[:, live]
    columns = slopes.reshape(slopes.shape[0] * slopes.shape[1], -1)
    if not -LARGEST_SLOPE < columns.min(initial=0) <= columns.max(initial=0) < LARGEST_SLOPE:
        columns = np.clip(np.nan_to_num(columns), -LARGEST_SLOPE, LARGEST_SLOPE)
    return columns


class View(NamedTuple):
    """The errors that are `left` when all that orthogonal `bases` span is fitted, and their cost in nats."""

    bases: tuple[Floats, ...]
    left: Floats
    cost: float

    def unexplained(self, errors: Floats) -> Floats:
        """`errors` is (..., samples, outputs)."""
        flat = errors.reshape(-1, len(self.bases[0]))
        for basis in self.bases:
            flat = flat - flat @ basis @ basis.T
        return flat.reshape(errors.shape)


class Window:
    """`values` are standardised inputs and outputs. A change may have been there from the start, or have come
    at `onset`, which is found from the errors' power if it can be, and else is `guess`."""

    def __init__(self, bench: Bench, values: Floats, onset: int | None = None, guess: int = 0) -> None:
        pause()
        self.bench, self.values, segment = bench, values, bench.segment(values)
        self.start = settled_state(bench.network, bench.whitening, segment.piece(0, HEAD_SAMPLES))
        run = bench.network.run(self.start, *segment, traced=True)
        self.errors, self.predicted = bench.errors_of(segment, run), run.predicted
        self.margin = margin = max(32, 8 * self.errors.shape[1])
        if onset is None:
            onset = shapes.onset(self.errors, margin) or guess * (margin <= guess <= len(values) - margin)
        self.onset, tangent, count = onset, bench.tangent, len(bench.harmless)
        slopes = tangent.run(tangent.at_rest(initial_state=True), run.trace, segment.seen)[1]
        columns = _columns(slopes, bench.live)
        changes, harmless = (columns[:, np.flatnonzero(each)] for each in (~bench.harmless, bench.harmless))
        if onset:
            late = tangent.run(tangent.at_rest(), run.trace[onset:], segment.seen[onset:])[1]
            late = _columns(late, bench.live)[:, ~bench.harmless]
            changes = np.hstack([changes, np.pad(late, ((len(changes) - len(late), 0), (0, 0)))])
        idle = _orthonormal(np.hstack([harmless, columns[:, count:]]))
        sizes = np.sqrt(np.einsum("kc,kc->c", changes, changes, dtype=float)) + 1e-30
        changes = _orthonormal(changes - idle @ (idle.T @ changes), sizes)
        self.as_built = self._view((idle,))
        """With only the starting state and harmless changes free."""
        self.changed = self._view((idle, changes))
        """With any change of the structure free as well."""
        self.structure_nats = max(0.0, self.as_built.cost - self.changed.cost - changes.shape[1] / 2)
        self.colour_nats = shapes.colour_nats(self.changed.left[onset:])

    def _view(self, bases: tuple[Floats, ...]) -> View:
        left = View(bases, self.errors, 0).unexplained(self.errors).astype(float)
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

    def effects(self, view: View, versions: Iterable[Floats]) -> Floats:
        """(versions, samples, outputs): what other values would take away from the errors left in `view`."""
        effects = [self.errors - errors for errors in self.bench.errors(self.start, versions)]
        return view.unexplained(np.reshape(effects, (-1, *self.errors.shape)))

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

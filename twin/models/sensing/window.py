"""A stretch of samples run through the twin, with its errors linearised in all that could explain them."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from twin.compute.together import pause
from twin.detect.faults import shapes
from twin.models.dynamic.initial_state import settled_state
from twin.models.dynamic.tangent import Tangent
from twin.models.sensing.bench import Bench
from twin.signals import Floats, Mask, Singles

HEAD_SAMPLES = 384
"""The starting state is estimated from these. What is left of its error is fitted with the rest."""
LARGEST_SLOPE = 1e12
FADING_SAMPLES, FADED = 1024, 1e-6
GRAM_ROWS = 1024
"""So many stay in the cache."""
RIDGE, STRETCH_SAMPLES = 1e-7, 32


def _without(bases: Sequence[Floats], rows: Floats) -> Floats:
    """Each of `rows` less what orthogonal bases span. A basis with fewer entries is 0 after them."""
    rows = rows.copy()
    for basis in bases:
        rows[:, : len(basis)] -= rows[:, : len(basis)] @ basis @ basis.T
    return rows


def _orthonormal(columns: Floats, earlier: Sequence[Floats] = ()) -> Floats:
    """For what they add to `earlier` bases, less what is lost in rounding."""
    sizes = np.sqrt(np.einsum("kc,kc->c", columns, columns)) + 1e-20
    columns = _without(earlier, columns.T).T
    # Only the sums of products need double precision.
    pieces = (columns[first : first + GRAM_ROWS].astype(float) for first in range(0, len(columns), GRAM_ROWS))
    gram = np.sum([piece.T @ piece for piece in pieces], axis=0)
    energies, axes = np.linalg.eigh(gram / sizes / sizes[:, None])
    kept = energies > RIDGE
    mixing = axes[:, kept] / np.sqrt(energies[kept]) / sizes[:, None]
    return np.asarray(columns @ mixing.astype(np.float32))


def _slopes(tangent: Tangent, trace: Singles, seen: Mask, count: int) -> tuple[Floats, Floats]:
    """Along the `count` directions, then along what lasts of an error in the starting state; and along what
    fades of it, for the first samples only. That is most of it, and costly to follow any further."""
    early, late = slice(FADING_SAMPLES), slice(FADING_SAMPLES, None)
    derivatives, head = tangent.run(tangent.at_rest(initial_state=True), trace[early], seen[early])
    _, sizes, axes = np.linalg.svd(np.nan_to_num(derivatives[:, count:], posinf=0, neginf=0))
    slow, fast = axes[sizes > FADED].T, axes[sizes <= FADED].T
    derivatives = np.hstack([derivatives[:, :count], derivatives[:, count:] @ slow])
    tail = tangent.run(derivatives, trace[late], seen[late])[1]
    lasting = np.dstack([head[..., :count], head[..., count:] @ slow])
    return np.concatenate([lasting, tail]), head[..., count:] @ fast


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
        return _without(self.bases, errors.reshape(-1, self.left.size)).reshape(errors.shape)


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
        self.onset, tangent = onset, bench.tangent
        lasting, fading = _slopes(tangent, run.trace, segment.seen, len(bench.harmless))
        lasting, fading = _columns(lasting, bench.live), _orthonormal(_columns(fading, bench.live))
        pause()
        is_change = np.zeros(lasting.shape[1], bool)
        is_change[: len(bench.harmless)] = ~bench.harmless
        changes = lasting[:, is_change]
        if onset:
            late = tangent.run(tangent.at_rest(), run.trace[onset:], segment.seen[onset:])[1]
            late = _columns(late, bench.live)[:, ~bench.harmless]
            changes = np.hstack([changes, np.pad(late, ((len(changes) - len(late), 0), (0, 0)))])
        idle = (fading, _orthonormal(lasting[:, ~is_change], [fading]))
        changes = _orthonormal(changes, idle)
        self.as_built = self._view(idle)
        """With only the starting state and harmless changes free."""
        self.changed = self._view((*idle, changes))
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

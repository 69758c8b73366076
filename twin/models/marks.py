"""Recognises the samples that a model was fitted on, in whatever file they come back.

Each stretch of the baseline leaves a mark: the few values from its highest peak on. They are compared within
a tolerance, since another file format or unit rounds them differently.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from twin.models.protocol import BATCH_SAMPLES
from twin.signals import Floats, Frame, Integers

if TYPE_CHECKING:
    from twin.models.model import Model

MARKS, SHORTEST_STRETCH = 1024, 64
MARK_VALUES, MARK_CHANNELS, FEWEST_DISTINCT = 18, 3, 8
COARSEST, FINEST = 2e-3, 5e-6
"""Four digits of a stretch's spread, and six of its size."""


@dataclass(frozen=True)
class Marks:
    values: Floats
    """(marks, samples, the first few outputs)"""
    tolerances: Floats
    """(marks, those outputs)"""
    reaches: Integers
    """(marks, 2): where the stretch starts and ends, counted from the mark."""

    @classmethod
    def of(cls, outputs: Sequence[Floats], earlier: "Marks | None" = None) -> "Marks | None":
        """From each recording's (samples, outputs)."""
        length = max(SHORTEST_STRETCH, sum(map(len, outputs)) // MARKS)
        marks = list(zip(earlier.values, earlier.tolerances, earlier.reaches, strict=True)) if earlier else []
        for table in outputs:
            edges = np.linspace(0, len(table), max(1, len(table) // length) + 1).astype(int)
            marks += filter(None, (_mark(table[a:b, :MARK_CHANNELS]) for a, b in pairwise(edges)))
        return cls(*map(np.array, zip(*marks, strict=True))) if marks else None


def _mark(stretch: Floats) -> tuple[Floats, Floats, Integers] | None:
    samples, whole = MARK_VALUES // stretch.shape[1], np.isfinite(stretch).all(axis=1)
    starts = np.flatnonzero(np.convolve(whole, np.ones(samples), "valid") == samples)
    if not len(starts):
        return None
    present = stretch[whole]
    start = starts[np.abs(stretch[starts, 0] - present[:, 0].mean()).argmax()]
    if len(np.unique(values := stretch[start : start + samples])) < FEWEST_DISTINCT:
        return None
    # Below the noise, so that another period of a repeated load is not taken for the same one.
    noise = np.diff(present, 2, axis=0).std(axis=0) / math.sqrt(6)
    size = np.abs(values).max(axis=0)
    tolerance = np.minimum(COARSEST * present.std(axis=0), np.maximum(0.3 * noise, FINEST * size))
    return values, tolerance + FINEST / 50 * size, np.array([-start, len(stretch) - start])


class Overlap:
    """Which parts of one stream the model was fitted on. It takes the frames that a Monitor takes."""

    def __init__(self, model: "Model") -> None:
        self._model, self._found = model, list[tuple[int, int]]()
        self._tail: Floats = np.empty(0)
        self._first, self._next = math.inf, 0

    def feed(self, frame: Frame) -> None:
        if (marks := self._model.marks) is None or not len(frame):
            return
        _, samples, width = marks.values.shape
        absent, inputs = np.full(len(frame), np.nan), len(self._model.inputs)
        raw = np.column_stack([frame.channels.get(name, absent) for name in self._model.channels])
        table = self._model.wiring.physical(raw)[:, inputs : inputs + width]
        if frame.index == self._next and len(self._tail):
            table = np.concatenate([self._tail, table])
        self._first, self._next = min(self._first, frame.index), frame.index + len(frame)
        self._tail = table[1 - samples :].copy()
        for first in range(0, len(table) - samples + 1, BATCH_SAMPLES):
            found = _matches(marks, table[first : first + BATCH_SAMPLES + samples - 1])
            self._found += map(tuple, (found + self._next - len(table) + first).tolist())

    @property
    def spans(self) -> list[tuple[int, int]]:
        """The first index and the one after the last, of each run of such samples."""
        merged: list[tuple[int, int]] = []
        for start, stop in sorted(self._found):
            if merged and start <= merged[-1][1]:
                start, stop = merged[-1][0], max(stop, merged.pop()[1])
            merged.append((start, stop))
        return [(int(max(start, self._first)), min(stop, self._next)) for start, stop in merged]

    @property
    def seconds(self) -> float | None:
        """None if the model has no record of its data."""
        if self._model.marks is None:
            return None
        return sum(stop - start for start, stop in self.spans) / self._model.rate_hz


def _matches(marks: Marks, table: Floats) -> Integers:
    """(matches, 2): the stretch that each stands for, in rows of the table."""
    samples = marks.values.shape[1]
    order = np.argsort(leading := table[: len(table) - samples + 1, 0])
    peaks, slack = marks.values[:, 0, 0], marks.tolerances[:, 0]
    low = np.searchsorted(leading[order], peaks - slack)
    counts = np.searchsorted(leading[order], peaks + slack, "right") - low
    which = np.repeat(np.arange(len(peaks)), counts)
    rows = order[np.arange(len(which)) + np.repeat(low + counts - np.cumsum(counts), counts)]
    for step in range(samples):
        same = (np.abs(table[rows + step] - marks.values[which, step]) <= marks.tolerances[which]).all(axis=1)
        which, rows = which[same], rows[same]
    return np.asarray(rows[:, None] + marks.reaches[which])

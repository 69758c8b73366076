"""Healthy data cut into standardised, unbroken segments."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from twin.compute.jit import compiled
from twin.signals import Floats, Integers, Mask, Singles
from twin.signals.frame import BREAK_SAMPLES

LONGEST_HOLE = BREAK_SAMPLES - 1
"""Missing output samples in a row that a twin coasts through without estimating its state anew."""
HELD_OUT_EVERY = 5


class Segment(NamedTuple):
    inputs: Singles
    measured: Singles
    """A sample's outputs are all present or all NaN."""

    @property
    def seen(self) -> Mask:
        return np.isfinite(self.measured[:, 0])

    @property
    def blind(self) -> Mask:
        """Where an input is missing."""
        return np.asarray(np.isnan(self.inputs).any(axis=1))

    @property
    def unheard(self) -> Singles:
        """In place of `measured`, for a run without the sensors."""
        return np.full(self.measured.shape, np.nan, np.float32)

    def piece(self, start: int, stop: int | None = None) -> "Segment":
        return Segment(self.inputs[start:stop], self.measured[start:stop])


@compiled()
def _standardise(table: Floats, offset: Floats, scale: Floats, inputs: Singles, measured: Singles) -> None:
    first = inputs.shape[1]
    for i in range(first):
        for k in range(len(table)):
            inputs[k, i] = (table[k, i] - offset[i]) / scale[i]
    for k in range(len(table)):
        is_missing = False
        for o in range(measured.shape[1]):
            measured[k, o] = (table[k, first + o] - offset[first + o]) / scale[first + o]
            is_missing |= np.isnan(measured[k, o])
        for o in range(measured.shape[1] * is_missing):
            measured[k, o] = np.nan


@dataclass(frozen=True)
class Scaling:
    """standardised = (value - offset) / scale, for the inputs and then the outputs."""

    offset: Floats
    scale: Floats
    inputs: int

    def standardise(self, table: Floats) -> Segment:
        if table.shape[1] < len(self.offset):
            raise ValueError(f"the table must have {len(self.offset)} columns")
        inputs = np.empty((len(table), self.inputs), np.float32)
        measured = np.empty((len(table), len(self.offset) - self.inputs), np.float32)
        _standardise(np.ascontiguousarray(table, float), self.offset, self.scale, inputs, measured)
        return Segment(inputs, measured)


def sample_count(segments: Sequence[Segment]) -> int:
    return sum(len(segment.inputs) for segment in segments)


def evenly(segments: Sequence[Segment], samples: int) -> Integers:
    """The numbers of evenly spread segments with about so many samples in all."""
    count = int(np.clip(round(len(segments) * samples / sample_count(segments)), 1, len(segments)))
    return ((np.arange(count) + 0.5) * len(segments) / count).astype(int)


def thinned(segments: Sequence[Segment], samples: int) -> list[Segment]:
    return [segments[i] for i in evenly(segments, samples)]


def hold_out(segments: Sequence[Segment]) -> tuple[list[Segment], list[Segment]]:
    """Segments to fit on, and segments to judge the fit by."""
    held = range(min(HELD_OUT_EVERY // 2, len(segments) - 1), len(segments), HELD_OUT_EVERY)
    return [s for i, s in enumerate(segments) if i not in held], [segments[i] for i in held]

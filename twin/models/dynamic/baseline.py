"""Healthy recordings as a fit takes them: in segments, each with its conditions."""

from collections.abc import Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np

from twin.errors import InputError
from twin.models.dynamic.held import STALE_S, Held
from twin.models.dynamic.training_data import LONGEST_HOLE, Segment, sample_count
from twin.signals import Floats
from twin.signals.runs import runs

FEWEST_SAMPLES, FEWEST_SEGMENTS = 300, 3
SHORTEST_SEGMENT, LONGEST_SEGMENT = 60, 8192


def cuts(wholes: Sequence[Segment]) -> list[tuple[int, int, int]]:
    """Unbroken pieces of like length, as (which whole, start, stop); at least ten where the data allows, so
    that some can be held out."""
    unbroken = []
    for number, whole in enumerate(wholes):
        usable = ~whole.blind
        for start, stop in runs(~whole.seen):
            usable[start:stop] &= stop - start <= LONGEST_HOLE
        unbroken += [
            (number, start, stop) for start, stop in runs(usable) if stop - start >= SHORTEST_SEGMENT
        ]
    length = np.clip(
        sum(stop - start for _, start, stop in unbroken) // 10, SHORTEST_SEGMENT, LONGEST_SEGMENT
    )
    is_few = sum(max(1, (stop - start) // length) for _, start, stop in unbroken) < 10
    pieces = []
    for number, start, stop in unbroken:
        count = np.clip((stop - start) // length + is_few, 1, (stop - start) // SHORTEST_SEGMENT)
        edges = start + np.linspace(0, stop - start, count + 1).astype(int)
        pieces += [(number, int(first), int(last)) for first, last in pairwise(edges)]
    return pieces


class Baseline(NamedTuple):
    segments: list[Segment]
    conditions: Floats
    """(segments, conditions), as they stand at each segment's middle."""

    @classmethod
    def cut(cls, wholes: Sequence[Segment], conditions: Sequence[Floats], rate_hz: float) -> "Baseline":
        """`conditions` has a table for each of the wholes."""
        pieces, rows = cuts(wholes), []
        segments = [wholes[number].piece(start, stop) for number, start, stop in pieces]
        if sample_count(segments) < FEWEST_SAMPLES or len(segments) < FEWEST_SEGMENTS:
            raise InputError(
                f"too little data: there are {sample_count(wholes)} samples, and a fit needs "
                f"{FEWEST_SAMPLES} in stretches of {SHORTEST_SEGMENT} or more with no missing value (NaN)"
            )
        for number, group in groupby(pieces, key=lambda piece: piece[0]):
            held = Held.start(conditions[number].shape[1], STALE_S * rate_hz)
            values = held.advance(conditions[number], wholes[number].seen)[1]
            rows += [values[(start + stop) // 2].copy() for _, start, stop in group]
        if np.isnan(rows).any(axis=1).all():
            raise InputError("no stretch of the recordings has a value for each of the conditions")
        return cls(segments, np.array(rows))

"""Healthy recordings as a fit takes them: in segments, each with its conditions."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from twin.errors import InputError
from twin.models.dynamic.held import STALE_S, Held
from twin.models.dynamic.training_data import Segment, cuts, sample_count
from twin.signals import Floats

FEWEST_SAMPLES, FEWEST_SEGMENTS, SHORTEST_SEGMENT = 300, 3, 60


class Baseline(NamedTuple):
    segments: list[Segment]
    conditions: Floats
    """(segments, conditions), as they stand at each segment's middle."""

    @classmethod
    def cut(cls, wholes: Sequence[Segment], conditions: Sequence[Floats], rate_hz: float) -> "Baseline":
        """`conditions` has a table for each of the wholes."""
        pieces, rows = cuts(wholes, SHORTEST_SEGMENT), []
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

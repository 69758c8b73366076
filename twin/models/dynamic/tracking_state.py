"""What a Tracker carries from one call to the next, and what it gives."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from twin.models.dynamic.tuning import Tuning
from twin.signals import Floats, Integers, Mask


@dataclass(frozen=True)
class WarmUp:
    """The samples since a start, and what they say about the state before them."""

    expected: Floats
    start: Floats
    covariance: Floats
    inputs: Floats
    measured: Floats


@dataclass(frozen=True)
class TrackingState:
    main: Floats
    ideal: Floats
    unaided: Floats
    """The main network's state had it seen no measurements since its warm-up."""
    derivatives: Floats
    warm_up: WarmUp | None
    counts: Integers
    """Samples in a row without outputs, with outputs, and with nothing."""
    tuning: Tuning | None = None


class Tracked(NamedTuple):
    predicted: Floats
    derived: Floats
    """The ideal structure's outputs, in SI units."""
    sensitivities: Floats
    start_variance: Floats
    """What the doubt about the starting state adds to each prediction's variance."""
    unaided: Floats
    reach: Floats
    valid: Mask
    coasting: Mask
    coordinates: Floats
    """(samples, coordinates) of the twin's variation, if it has one."""

    @classmethod
    def judged(
        cls, predicted: Floats, derived: Floats, sensitivities: Floats, unaided: Floats, reach: Floats
    ) -> "Tracked":
        certain, never = np.zeros(predicted.shape, np.float32), np.zeros(len(reach), bool)
        nowhere = np.zeros((len(reach), 0))
        return cls(predicted, derived, sensitivities, certain, unaided, reach, ~never, never, nowhere)

    @classmethod
    def unjudged(
        cls, predicted: Floats, derived: Floats, directions: int, *, coasting: bool = False
    ) -> "Tracked":
        sensitivities = np.zeros((*predicted.shape, directions), np.float32)
        reach = np.zeros(len(predicted), np.float32)
        tracked = cls.judged(predicted, derived, sensitivities, predicted.copy(), reach)
        tracked.valid[:], tracked.coasting[:] = False, coasting
        return tracked

"""One airframe's gauges against what its healthy flights have shown."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from twin.models.fleet.flown import Flown
from twin.models.fleet.trim import Trim, TrimState
from twin.signals import Floats, Mask

CLEAREST_SWING = 6.0
"""Gusts beyond so many times the noise would show changes of stiffness finer than the twin can vouch for."""


class Evidence(NamedTuple):
    """The fields of a Prediction that the detector reads."""

    valid: Mask
    residual: Floats
    sensitivities: Floats
    load: Floats
    response: Floats
    activity: Floats
    weight: Floats | None = None

    @classmethod
    def none(cls, samples: int, gauges: int) -> "Evidence":
        level = np.zeros((samples, 1))
        residual, sensitivities = np.zeros((samples, gauges)), np.zeros((samples, gauges, 0))
        return cls(np.zeros(samples, bool), residual, sensitivities, level, level, level[:, 0])


@dataclass(frozen=True)
class Own:
    weights: Floats
    """(terms, gauges): this airframe's means, in place of the fleet's."""
    zero_microstrain: Floats
    """What its gauges would read without any load; 0 unless they clearly do not."""
    rest_microstrain: Floats | None
    """What its gauges read on the ground, less their zeros."""
    trim: Trim
    whitening: Floats
    bounds: Floats
    """(2, gauges): the ends of the 95 % interval, in units of the noise."""

    def compare(self, state: TrimState, flown: Flown) -> tuple[TrimState, Floats, Evidence]:
        """Also gives the gauges' mean and interval, as (3, samples, gauges)."""
        flown = flown._replace(readings=flown.readings - self.zero_microstrain)
        predicted = flown.features @ self.weights
        state, trimmed = self.trim.follow(state, flown, predicted)
        mean, valid = predicted + trimmed.shift, trimmed.steady
        band = mean + self.zero_microstrain + np.pad(self.bounds, ((1, 0), (0, 0)))[:, None] * trimmed.noise
        error, swing = (
            np.divide(part, trimmed.noise, np.zeros(part.shape), where=valid[:, None])
            for part in (flown.readings - mean, trimmed.swing)
        )
        each = swing[:, None, :] * self.whitening.T
        together = each.sum(axis=2)
        power = np.einsum("kg,kg->k", together, together)
        weight = 1 / np.sqrt(1 + power / CLEAREST_SWING**2)
        sensitivities = np.concatenate([-together[..., None], each], axis=2)
        residual = error @ self.whitening
        return state, band, Evidence(valid, residual, sensitivities, swing, swing, power * weight**2, weight)

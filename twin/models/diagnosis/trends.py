"""The natural modes that a monitor follows, as the residual shows them."""

from dataclasses import dataclass

import numpy as np

from twin.findings import Estimate, ModeReading
from twin.models.diagnosis.floor import Weighed
from twin.models.diagnosis.poles import Poles, in_units
from twin.models.dynamic.network import Network
from twin.signals import Floats, Integers
from twin.signals.normal import DEVIATIONS_95

LINEAR_REACH = 0.08
"""Of a mode's width. One linear step sizes a shift of the mode to about this share."""
SHIFT_DOUBT = 0.03
"""Of a mode's shift: its shape changes too, which the sensitivities leave out."""


def estimate(value: float, deviation: float) -> Estimate:
    return Estimate(
        float(value), float(value - DEVIATIONS_95 * deviation), float(value + DEVIATIONS_95 * deviation)
    )


@dataclass(frozen=True)
class Trends:
    """Arrays are by mode, then by frequency in Hz and damping in per cent."""

    numbers: Integers
    pairs: Integers
    """Each mode's pair of states."""
    term_slopes: Floats
    rate_hz: float
    baseline: Floats
    reference: Floats
    """The network's own values; the baseline's are corrected for its bias."""
    basis: Floats
    """(sensitivities, 2 * modes): those of these modes."""
    slopes: Floats
    """(modes, 2, sensitivities)"""
    reaches: Floats
    """Likewise, for the decay and the angle, in units of the mode's width."""

    def is_far(self, weighed: Weighed) -> bool:
        """Whether a mode has surely moved beyond where one linear step is right."""
        sizes, covariance = weighed.estimate(self.basis)
        reaches = self.reaches @ self.basis
        deviations = np.sqrt(np.sum(reaches @ covariance * reaches, axis=2))
        return bool((np.abs(reaches @ sizes) - 3 * deviations > LINEAR_REACH).any())

    def half_widths(self, change: Floats) -> float:
        """The furthest that a change moves a frequency, in half widths of that mode's own peak."""
        shifts_hz = np.abs(self.slopes[:, 0] @ change)
        return float((100 * shifts_hz / self.reference.prod(axis=1)).max(initial=0))

    def values(self, network: Network) -> Floats:
        """NaN for a mode that no longer rings."""
        return in_units(Poles.of(network, self.term_slopes).exponents[self.pairs], self.rate_hz)

    def read(self, weighed: Weighed, raw: Floats, corrected: Floats) -> tuple[ModeReading, ...]:
        """The last two are the `values` of the network that gave the residual, and of its reference."""
        sizes, covariance = weighed.estimate(self.basis)
        slopes = self.slopes @ self.basis
        added = slopes @ sizes + self.baseline - self.reference
        raw, corrected = raw + added, corrected + added
        shifts = np.abs(corrected - self.baseline)
        # A change of one unit of damping moves a pole as far as one per cent of frequency does.
        percent = np.column_stack([self.baseline[:, 0] / 100, np.ones(len(shifts))])
        doubt = SHIFT_DOUBT * np.linalg.norm(shifts / percent, axis=1, keepdims=True) * percent
        deviations = np.sqrt(np.sum(slopes @ covariance * slopes, axis=2) + doubt**2)
        table = np.stack([self.baseline, raw, corrected, deviations], axis=2)
        shown = np.isfinite(table).all(axis=(1, 2))
        return tuple(
            ModeReading(
                number,
                hz[0],
                damping[0],
                *[estimate(value, each[3]) for each in (hz, damping) for value in each[1:3]],
            )
            for number, (hz, damping) in zip(self.numbers[shown].tolist(), table[shown].tolist(), strict=True)
        )

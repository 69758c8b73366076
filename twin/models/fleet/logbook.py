"""Splits a stream into flights, and counts the fatigue of each."""

from dataclasses import dataclass, replace

import numpy as np

from twin.mechanics.fatigue import SnCurve, Tally
from twin.signals import Floats, Mask, Wear

GROUND_S, SILENCE_S = 3, 60
"""A flight is over after so long at a low airspeed, or so long without a flight state."""
SHORTEST_FLIGHT_S = 5.0
MOST_SMOOTHING = 0.3
"""A flight state's noise adds cycles, and nothing says how much of its jitter is noise. So each draw mixes
another share of the previous sample in, which takes out from none to two fifths of the jitter's variance."""
GOLDEN_RATIO = (1 + 5**0.5) / 2


@dataclass(frozen=True)
class Aloft:
    """The flight under way. Its positions count from the next sample."""

    tally: Tally
    last_pa: Floats
    start: int
    end: int = 0
    counted: int = 0
    outside: int = 0
    peak_stress_pa: float = 0.0
    waited: int = 0
    """Since its last sample in the air, in samples of silence."""


@dataclass(frozen=True)
class Logbook:
    curve: SnCurve
    rest_stress_pa: Floats | float
    """For each hot spot's draws in turn, or one for all."""
    rate_hz: float
    from_gauges: bool

    def enter(
        self, aloft: Aloft | None, stress_pa: Floats, flying: Mask, idle: Mask, outside: Mask
    ) -> tuple[Aloft | None, tuple[Wear, ...]]:
        """`stress_pa` is (samples, hot spots, draws), and is read only where `flying`."""
        patience, samples = SILENCE_S * self.rate_hz, np.flatnonzero(flying)
        waits = np.cumsum(np.where(idle, SILENCE_S // GROUND_S, ~flying))
        marks = np.concatenate([[-aloft.waited if aloft else -patience], waits[samples], waits[-1:]])
        landings = np.flatnonzero(np.diff(marks) >= patience)
        wear = []
        for number, piece in enumerate(np.split(samples, landings)):
            if len(piece):
                tally = Tally.start(stress_pa[0].size, self.rest_stress_pa)
                aloft = self._fly(
                    aloft or Aloft(tally, stress_pa[piece[0]], int(piece[0])),
                    stress_pa[piece],
                    outside[piece],
                )
                aloft = replace(aloft, end=int(piece[-1]) + 1)
            landed = number < len(landings)
            if aloft and (landed or len(piece)) and aloft.counted >= SHORTEST_FLIGHT_S * self.rate_hz:
                wear.append(self._wear(aloft, stress_pa.shape[1], landed=landed))
            if landed:
                aloft = None
        if aloft:
            start, end = aloft.start - len(flying), aloft.end - len(flying)
            aloft = replace(aloft, start=start, end=end, waited=int(marks[-1] - marks[-2]))
        return aloft, tuple(wear)

    def _fly(self, aloft: Aloft, stress_pa: Floats, outside: Mask) -> Aloft:
        last_pa = stress_pa[-1].copy()
        if not self.from_gauges:
            shares = MOST_SMOOTHING * (GOLDEN_RATIO * np.arange(stress_pa.shape[2]) % 1)
            stress_pa = stress_pa - shares * np.diff(stress_pa, axis=0, prepend=aloft.last_pa[None])
        return replace(
            aloft,
            tally=aloft.tally.after(stress_pa.reshape(len(stress_pa), -1).T, self.curve),
            last_pa=last_pa,
            counted=aloft.counted + len(stress_pa),
            outside=aloft.outside + int(outside.sum()),
            peak_stress_pa=max(aloft.peak_stress_pa, float(np.abs(stress_pa.mean(axis=2)).max())),
        )

    def _wear(self, aloft: Aloft, spots: int, *, landed: bool) -> Wear:
        damage = aloft.tally.total(self.curve, self.rest_stress_pa).reshape(spots, -1).max(axis=0)
        missing = aloft.end - aloft.start - aloft.counted
        return Wear(aloft.start, aloft.end, landed, damage, aloft.peak_stress_pa, aloft.outside, missing)

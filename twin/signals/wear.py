"""What a flight did to a part's fatigue life."""

from dataclasses import dataclass, replace

import numpy as np

from twin.signals.arrays import Floats


@dataclass(frozen=True)
class Wear:
    """One flight up to sample `end`, as if it landed then. A later one with the same `start` replaces it."""

    start: int
    end: int
    landed: bool
    damage: Floats
    """Miner's sum, where 1 is the end of life, for each draw of the model. A draw is one possible airframe,
    the same in every flight, so draws add up across the flights of one model."""
    peak_stress_pa: float
    outside_samples: int
    """At which a condition lay outside the trained envelope."""
    missing_samples: int
    """At which a condition had no value, so that no cycle could be counted."""

    @property
    def outside_share(self) -> float:
        return self.outside_samples / max(1, self.end - self.start)

    def shifted(self, samples: int) -> "Wear":
        return replace(self, start=self.start + samples, end=self.end + samples)


def damage_interval(draws: Floats) -> tuple[float, float, float]:
    """The lower end of the 95 % interval, the median and the upper end."""
    low, median, high = np.quantile(draws, [0.025, 0.5, 0.975], method="weibull")
    return float(low), float(median), float(high)

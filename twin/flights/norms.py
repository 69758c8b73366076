"""What is usual for an airframe, and for the others of its kind."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from statistics import median
from typing import TypeAlias

from twin.flights.flight import Flight
from twin.signals.normal import SIGMA_PER_MEDIAN

BASELINE_FLIGHTS = 10
"""An airframe's first flights are its baseline. One that slid along would learn slow wear as normal."""
FEWEST = 3
DEVIATIONS = 4.0

Measure: TypeAlias = Callable[[Flight], float | None]


@dataclass(frozen=True)
class Norm:
    middle: float
    spread: float
    """A standard deviation that outliers do not move."""
    count: int

    @classmethod
    def of(cls, values: Iterable[float | None], most: int | None = None) -> "Norm | None":
        if not (known := list(islice((value for value in values if value is not None), most))):
            return None
        middle = median(known)
        return cls(middle, SIGMA_PER_MEDIAN * median(abs(value - middle) for value in known), len(known))

    def dwarfed_by(self, value: float, factor: float) -> bool:
        """More than `factor` times the usual, and well beyond its scatter. Few flights double the margin."""
        factor = factor if self.count >= FEWEST else 2 * factor - 1
        return value > max(factor * self.middle, self.middle + DEVIATIONS * self.spread)


class Peers:
    """The flights of all airframes of one type."""

    def __init__(self, flights: Mapping[str, Sequence[Flight]]) -> None:
        self._flights = flights
        self._middles: defaultdict[Hashable, dict[str, float]] = defaultdict(dict)

    def norm(self, key: Hashable, measure: Measure, without: str) -> Norm | None:
        """Over the other airframes' medians, so that a busy one counts no more. `key` names the measure."""
        if key not in self._middles:
            norms = {name: Norm.of(map(measure, flights)) for name, flights in self._flights.items()}
            self._middles[key] = {name: norm.middle for name, norm in norms.items() if norm}
        norm = Norm.of(middle for name, middle in self._middles[key].items() if name != without)
        return norm if norm and norm.count >= FEWEST else None


@dataclass(frozen=True)
class Context:
    airframe: str
    earlier: Sequence[Flight]
    """Its own flights before this one, since it was last serviced."""
    peers: Peers

    def own(self, measure: Measure) -> Norm | None:
        return Norm.of(map(measure, self.earlier), BASELINE_FLIGHTS)

    def fleet(self, key: Hashable, measure: Measure) -> Norm | None:
        return self.peers.norm(key, measure, self.airframe)

    def usual(self, field: str) -> tuple[Norm | None, str]:
        """Its own norm of a field, or while it has few flights the fleet's; and whose it is."""

        def measure(flight: Flight) -> float | None:
            value: float | None = getattr(flight, field)
            return value

        own = self.own(measure)
        if (not own or own.count < FEWEST) and (fleet := self.fleet(field, measure)):
            return fleet, "the fleet's usual"
        return own, "its usual"

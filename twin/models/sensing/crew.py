"""A dynamic twin for each set of sensors, made when it is first needed."""

from dataclasses import dataclass, field

import numpy as np

from twin.models.dynamic.survivors import Survivors
from twin.models.dynamic.training_data import LONGEST_HOLE, Scaling
from twin.models.dynamic.twin import DynamicTwin
from twin.models.sensing.bench import Bench
from twin.signals import Floats, Mask
from twin.signals.runs import runs

WINDOW_BLOCKS, SHORTEST_WINDOW_SAMPLES, MOST_WINDOW_VALUES = 16, 64, 65_536
MOST_KEPT = 64


def window_blocks(block_samples: int, outputs: int) -> int:
    return int(np.clip(MOST_WINDOW_VALUES // (block_samples * outputs), 4, WINDOW_BLOCKS))


@dataclass(frozen=True)
class Crew:
    twin: DynamicTwin
    rate_hz: float
    _known: dict[bytes, Survivors | None] = field(default_factory=dict)

    def survivors(self, trusted: Mask) -> Survivors | None:
        """`trusted` has an entry for the inputs, then for the outputs."""
        live = trusted[self.twin.stepper.scaling.inputs :]
        if (key := live.tobytes()) not in self._known:
            if len(self._known) > MOST_KEPT:
                self._known.clear()
            self._known[key] = Survivors.of(self.twin, live.copy())
        return self._known[key]

    def bench(self, trusted: Mask, coordinates: Floats | None) -> Bench | None:
        """`coordinates` are where the conditions have put the twin."""
        scaling = self.twin.stepper.scaling
        if not trusted[: scaling.inputs].all() or (survivors := self.survivors(trusted)) is None:
            return None
        tracker = survivors.twin.stepper.tracker
        network = tracker.network
        if tracker.variation and coordinates is not None:
            network = tracker.variation.network_at(network, coordinates)
        harmless = np.array([each.harmless for each in self.twin.sensitivities])
        return Bench(network, tracker.whitening, tracker.directions, harmless, trusted, scaling, self.rate_hz)


def last_stretch(bench: Bench, recent: Floats) -> Floats | None:
    """Of standardised samples, those since the last break; None if they are too few to examine."""
    width = len(bench.trusted)
    segment = Scaling(np.zeros(width), np.ones(width), bench.scaling.inputs).standardise(
        np.where(bench.trusted, recent, 0)
    )
    breaks = [stop for start, stop in runs(~segment.seen) if stop - start > LONGEST_HOLE]
    first = max([0, *breaks, *(stop for _, stop in runs(segment.blind))])
    values = np.hstack(segment.piece(first), dtype=float)
    return values if len(values) >= max(SHORTEST_WINDOW_SAMPLES, 2 * bench.network.states) else None

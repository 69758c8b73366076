"""What a model knows for diagnosis, and the readings of its trends that this gives."""

from dataclasses import dataclass

import numpy as np

from twin.findings import Reading, Shift
from twin.models.diagnosis.causes import Lineup
from twin.models.diagnosis.conclusion import shift
from twin.models.diagnosis.floor import Floor, Weighed
from twin.models.diagnosis.ledger import SURROUNDINGS, UNSIZED, Ledger
from twin.models.diagnosis.overview import NaturalMode
from twin.models.diagnosis.trends import Trends
from twin.models.dynamic.network import Network
from twin.models.dynamic.twin import DynamicTwin
from twin.models.dynamic.variation import moved
from twin.signals import Floats

MISFIT = 0.03


@dataclass(frozen=True)
class Diagnoser:
    modes: tuple[NaturalMode, ...]
    """Those that are trended."""
    trends: Trends
    lineup: Lineup
    floor: Floor
    acquisition: Floats
    tracked: Floats
    """For each sensitivity, the variance of a harmless change: in the recorder, and in the surroundings."""
    block_samples: int
    interval_samples: int
    building_samples: float
    """How long the residual takes to show all of a sudden change."""

    def weigh(self, ledger: Ledger, weather: Floats | float = 0.0) -> Weighed:
        return self.floor.weigh(ledger, MISFIT, self.acquisition + self.tracked + weather)

    def read(
        self, rows: Ledger, point: Floats, twin: DynamicTwin, end: int, names: tuple[str, ...]
    ) -> Reading:
        """From `rows`, the last of which were linearised about the change `point`."""
        tracker, trends, tuned = twin.stepper.tracker, self.trends, tuned_network(twin, rows, len(names))
        raw = corrected = trends.reference
        if point.any():
            raw = corrected = trends.values(moved(tracker.network, tracker.directions @ point))
        if tuned is not tracker.network:
            raw = trends.values(moved(tuned, tracker.directions @ point))
        modes = trends.read(self.floor.weigh(rows.less(point), 0, self.acquisition), raw, corrected)
        conditions = dict(zip(names, rows.means[SURROUNDINGS:].tolist(), strict=False))
        seconds = rows.blocks * self.block_samples / trends.rate_hz
        return Reading(end, seconds, modes, self._regions(rows), conditions)

    def _regions(self, rows: Ledger) -> tuple[Shift, ...]:
        if not (members := self.lineup.in_regions):
            return ()
        sizes, covariance = self.weigh(rows).estimate(self.lineup.basis[:, members])
        deviations, rough = np.sqrt(covariance.diagonal()), float(rows.means[UNSIZED])
        return tuple(
            shift(self.lineup.suspects[i], size, deviation, rough)
            for i, size, deviation in zip(members, sizes.tolist(), deviations.tolist(), strict=True)
        )


def is_ambient(twin: DynamicTwin) -> bool:
    return not (twin.stepper.scaling.inputs or twin.anatomy)


def tuned_network(twin: DynamicTwin, rows: Ledger, names: int) -> Network:
    """The network as it was tuned to the surroundings during `rows`."""
    tracker = twin.stepper.tracker
    if tracker.variation is None:
        return tracker.network
    return tracker.variation.network_at(tracker.network, rows.means[SURROUNDINGS + names :])

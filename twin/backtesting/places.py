"""Moments spread over a history at which the monitor was judging and content, with the data that followed."""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass, field

import numpy as np

from twin.models import Model
from twin.models.dynamic.stepper import TwinState
from twin.models.judging import MonitorState
from twin.models.protocol import BATCH_SAMPLES
from twin.signals import Floats, Singles

MOST_PLACES = 32
LONGEST_TRIAL_BLOCKS, MOST_VALUES_PER_PLACE = 1024, 1_400_000
SHORT_TRIAL_BLOCKS = 128
"""All that every other place keeps. Short delays scatter most, so they need the most places."""
LOUDNESS_BLOCKS = 32
CLOSEST_BLOCKS = 4
MARGIN_BLOCKS = 32
"""A real change may have begun this long before the evidence that its alarm rests on."""


@dataclass(eq=False)
class Place:
    state: MonitorState
    index: int
    onset: int
    """A change sets in so many samples later: in mid-block, as a real one does on average."""
    origin: Floats
    """Taken off the values that are kept, so that single precision loses nothing."""
    wanted_samples: int
    samples: int = 0
    """How many may be used."""
    _pieces: list[Singles] = field(default_factory=list)
    _starts: list[int] = field(default_factory=list)
    _tunings: list[Floats] = field(default_factory=list)
    """The coordinates of the twin's variation, if it has one, at the start of each piece."""

    def keep(self, piece: Singles, before: MonitorState) -> None:
        if isinstance(before.twin, TwinState) and before.twin.tracking.tuning:
            self._tunings.append(before.twin.tracking.tuning.coordinates)
        self._pieces.append(piece)
        self._starts.append(self.samples)
        self.samples += len(piece)

    def shorten(self, samples: int) -> None:
        self.wanted_samples = min(self.wanted_samples, samples)
        self.samples = min(self.samples, self.wanted_samples)
        pieces = bisect_left(self._starts, self.samples)
        del self._pieces[pieces:], self._starts[pieces:], self._tunings[pieces:]

    def table(self, start: int, stop: int) -> Floats:
        first, last = (bisect_right(self._starts, sample) for sample in (start, stop - 1))
        skipped = self._starts[first - 1]
        return np.concatenate(self._pieces[first - 1 : last])[start - skipped : stop - skipped] + self.origin

    def coordinates(self, sample: int) -> Floats:
        return np.array([np.interp(sample, self._starts, each) for each in np.transpose(self._tunings)])


class Places:
    """Whenever there are too many, every other one goes and the spacing doubles."""

    def __init__(self, model: Model) -> None:
        self.all: list[Place] = []
        self._current: list[Place] = []
        """Those of the recording that is being read."""
        self._growing: list[Place] = []
        self._block = model.block_samples
        self._sensors, self._random = model.sensors, np.random.default_rng(0)
        self._origin = np.pad(model.sensors.mean, (0, len(model.channels) - len(model.sensors.mean)))
        self._longest = min(LONGEST_TRIAL_BLOCKS * self._block, MOST_VALUES_PER_PLACE // len(model.channels))
        self._spacing_blocks = self.due_blocks = CLOSEST_BLOCKS

    def next_recording(self) -> None:
        self._growing, self._current = [], []

    def extend(self, table: Floats, before: MonitorState) -> None:
        self._growing = [place for place in self._growing if place.samples < place.wanted_samples]
        if self._growing:
            with np.errstate(over="ignore"):
                piece = (table - self._origin).astype(np.float32)
            for place in self._growing:
                place.keep(piece, before)

    def offer(self, state: MonitorState, index: int, *, is_healthy: bool) -> None:
        if not is_healthy:
            self.due_blocks = max(CLOSEST_BLOCKS, min(index // MOST_PLACES, BATCH_SAMPLES) // self._block)
            return
        place = Place(state, index, self._block // 2, self._origin, self._longest)
        self.all.append(place)
        self._growing.append(place)
        self._current.append(place)
        if len(self.all) > MOST_PLACES:
            self._retain(self.all[::2])
            self._spacing_blocks *= 2
        for each in self.all[1::2]:
            each.shorten(SHORT_TRIAL_BLOCKS * self._block)
        # Parts of the monitor work in cycles of several blocks, and the places must meet all their phases.
        self.due_blocks = self._spacing_blocks + int(self._random.integers(CLOSEST_BLOCKS))

    def by_loudness(self, least_blocks: int) -> list[Place]:
        """Those with so much data after them, from the weakest motion to the strongest."""

        def loudness(place: Place) -> float:
            table = place.table(0, min(place.samples, LOUDNESS_BLOCKS * self._block))
            values = (table[:, : len(self._sensors.mean)] - self._sensors.mean) / self._sensors.deviation
            return float(np.mean(np.nan_to_num(values) ** 2))

        return sorted((each for each in self.all if each.samples >= least_blocks * self._block), key=loudness)

    def end_before(self, index: int) -> None:
        """Something real began about here, and no trial may reach it."""
        end = index - MARGIN_BLOCKS * self._block
        for place in self._current:
            place.shorten(end - place.index)
        self._retain([place for place in self.all if place.samples > 0])

    def _retain(self, places: list[Place]) -> None:
        self.all = places
        self._growing, self._current = (
            [place for place in group if place in places] for group in (self._growing, self._current)
        )

"""How soon the monitor sees a change: trials from several places, on a fixed allowance of work.

Times are counted in blocks and work in samples, so the result does not depend on the machine.
"""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from twin.backtesting.changes import Change, Stream
from twin.backtesting.places import LONGEST_TRIAL_BLOCKS, Place
from twin.compute.devices import Device
from twin.compute.together import together
from twin.models import Model
from twin.monitor import Monitor
from twin.signals import Recording

AT_ONCE_BLOCKS = 8
SHORTEST_STEP_SAMPLES = 1024
FEED_SAMPLES = 2048
"""Many trials are under way at once, and each holds the working memory for so many."""
START_WORK, STEP_WORK, REVIEW_WORK = 1024, 1024, 25_000
"""What a trial, each step of one, and a review of the sensors cost beside its samples."""
REVIEW_FACTOR = 2
"""A change also stirs up reviews between alarms."""
FEWEST_SIZES, FEWEST_TRIALS, USUAL_TRIALS = 3, 3, 5
SHARES_BY_DELAY = ((8, 100), (0.05, 0.6))
"""For a delay in blocks, how much of the work that is left may go to more than the usual trials."""


@dataclass(frozen=True)
class Injected:
    change: str
    size: float
    delay_s: float | None
    """The median over the trials; None if most had raised no alarm after `within_s`."""
    within_s: float
    trials: int


class Trial:
    """The monitor, going on from a place with a change added to the data."""

    def __init__(self, monitor: Monitor, place: Place, stream: Stream) -> None:
        self._monitor, self._place, self._stream = copy(monitor), place, stream
        self._monitor.state = place.state
        if (roster := place.state.roster) and not monitor.model.sensors.usual:
            self._monitor.state = replace(place.state, roster=replace(roster, lookout=None))
        self.blocks, self.alarmed = 0, False
        """How far it has come, or when it raised the alarm."""

    def advance(self, until_blocks: int) -> int:
        """Returns the work done."""
        monitor, model, place = self._monitor, self._monitor.model, self._place
        block, before = model.block_samples, self.blocks
        if self.alarmed or (stop := min(until_blocks, place.samples // block)) <= before:
            return 0
        table = self._stream(before * block, stop * block)
        channels = model.wiring.raw(dict(zip(model.channels, table.T, strict=True)))
        for frame in Recording(channels, model.rate_hz).frames(FEED_SAMPLES, place.index + before * block):
            findings = monitor.feed(frame).findings
            if alarms := [(each.index - place.index) // block for each in findings if each.kind == "damage"]:
                break
        self.blocks, self.alarmed = min(alarms, default=stop), bool(alarms)
        work = len(table) + STEP_WORK + START_WORK * (not before)
        return REVIEW_FACTOR * work + REVIEW_WORK * self.alarmed if model.sensors.usual else work


def median_delay(trials: Sequence[tuple[int, bool]]) -> int | None:
    """From each trial's length and whether an alarm ended it. By Kaplan and Meier's estimate, a trial whose
    data ran out counts for as long as it lasted."""
    unseen = 1.0
    for rank, (blocks, alarmed) in enumerate(sorted(trials, key=lambda trial: (trial[0], not trial[1]))):
        unseen *= 1 - alarmed / (len(trials) - rank)
        if unseen < 0.5 - 1e-9:
            return blocks
    return None


class Bench:
    """The places come sorted by the strength of the motion, which a delay depends on."""

    def __init__(self, model: Model, places: Sequence[Place], device: Device) -> None:
        self._device = device
        self._model, self._block, self._places = model, model.block_samples, places
        self._whole = Monitor(model)
        self._quick = Monitor(replace(model, sensors=replace(model.sensors, usual=None), diagnoser=None))
        self._work = 0.0

    def results(self, changes: Sequence[Change], work: float) -> Iterator[Injected]:
        """Each change gets its share of the work, and what the one before left over."""
        for change in changes:
            self._work += work / len(changes)
            yield from self._ladder(change)

    def _ladder(self, change: Change) -> Iterator[Injected]:
        """From a size that shows at once, down to the first that is missed or that cannot be afforded."""
        sizes, probe = change.sizes, self._spread(1, AT_ONCE_BLOCKS)

        def is_slow(size: float) -> bool:
            return not self._race(
                self._trials(self._quick, probe, change, size), AT_ONCE_BLOCKS, AT_ONCE_BLOCKS
            )

        slower = bisect_left(sizes, True, key=is_slow)
        sizes, last = sizes[max(0, slower - 2) :], 0
        for rung, (size, larger) in enumerate(zip(sizes, [sizes[0], *sizes], strict=False), 1):
            expected = max(AT_ONCE_BLOCKS, round(last * (larger / size) ** 2))
            affordable = self._work / (1.3 * expected * self._block + START_WORK + 2 * STEP_WORK)
            share = np.interp(expected, *SHARES_BY_DELAY)
            count = max(share * affordable, USUAL_TRIALS * (affordable >= USUAL_TRIALS), FEWEST_TRIALS)
            places = self._spread(int(count), round(1.5 * expected))
            if (horizon := self._horizon(places)) <= 1.5 * last:
                return
            delay = self._checked(places, change, size, last, horizon)
            longest = self._spread(FEWEST_TRIALS, LONGEST_TRIAL_BLOCKS)
            if delay is None and (further := self._horizon(longest)) > 2 * horizon:
                places, delay = longest, self._checked(longest, change, size, horizon, further)
                horizon = further
            yield Injected(
                change.name, size, delay and self._seconds(delay), self._seconds(horizon), len(places)
            )
            # A huge change can still the motion or throw the twin off, where a smaller one is seen.
            if delay is None and (last or rung == FEWEST_SIZES):
                return
            last = delay or 0

    def _seconds(self, blocks: int) -> float:
        return (blocks * self._block - self._places[0].onset) / self._model.rate_hz

    def _horizon(self, places: list[Place]) -> int:
        """How long most of these can be followed, for the data and the work that there is."""
        lengths = sorted(place.samples for place in places)
        affordable = int(0.9 * self._work / len(places)) - START_WORK
        return min(lengths[(len(places) - 1) // 2], affordable) // self._block

    def _spread(self, count: int, wanted_blocks: int) -> list[Place]:
        """So many places over the whole range of loads, if possible with that much data after them."""
        lengths = sorted((place.samples for place in self._places), reverse=True)[:count]
        least = min(lengths[-1], wanted_blocks * self._block)
        roomy = [place for place in self._places if place.samples >= least]
        return [roomy[int(i)] for i in (np.arange(len(lengths)) + 0.5) * len(roomy) / len(lengths)]

    def _checked(
        self, places: list[Place], change: Change, size: float, first: int, horizon: int
    ) -> int | None:
        """Before each alarm the monitor asks whether a sensor is to blame, which costs more than most trials.
        So only the trial that gives the median is run again with that review, until the median stands."""
        trials = self._trials(self._quick, places, change, size)
        reviewed = self._trials(self._whole, places, change, size)
        while delay := self._race(trials, first, horizon):
            deciding = [number for number, each in enumerate(trials) if each.alarmed and each.blocks == delay]
            if not self._model.sensors.usual or any(trials[number] in reviewed for number in deciding):
                break
            # Once two reviews have moved the median, it matters too much to save on.
            is_costly = REVIEW_WORK + REVIEW_FACTOR * delay * self._block > self._work
            if is_costly and len(set(trials) & set(reviewed)) < 2:
                break
            trials[deciding[0]], first = reviewed[deciding[0]], delay
        return delay

    def _trials(self, monitor: Monitor, places: list[Place], change: Change, size: float) -> list[Trial]:
        turns = (np.arange(len(places)) + 0.5) / len(places)
        return [
            Trial(monitor, place, change.stream(place, size, turn))
            for place, turn in zip(places, turns, strict=True)
        ]

    def _race(self, trials: list[Trial], first: int, horizon: int) -> int | None:
        """The trials advance side by side, so that none goes on past the median."""
        until, delay = 0, None
        while until < min(horizon, delay or horizon):
            until = min(horizon, max(first, until + max(SHORTEST_STEP_SAMPLES // self._block, until // 4)))
            for work in together([partial(trial.advance, until) for trial in trials], self._device):
                if isinstance(work, Exception):
                    raise work
                self._work -= work
            delay = median_delay([(trial.blocks, trial.alarmed) for trial in trials])
        return delay

"""How soon the monitor sees a change: trials from several places, on a fixed allowance of work.

Times are counted in blocks and work in samples, so the result does not depend on the machine.
"""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from twin.backtesting.changes import Change, Stream
from twin.backtesting.places import LONGEST_TRIAL_BLOCKS, Place
from twin.models import Model
from twin.monitor import Monitor
from twin.signals import Frame

AT_ONCE_BLOCKS = 8
SHORTEST_STEP_SAMPLES = 1024
START_WORK, STEP_WORK = 1024, 512
"""What a trial, and each step of one, costs beside its samples."""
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
    """The real monitor, going on from a place with a change added to the data."""

    def __init__(self, model: Model, place: Place, stream: Stream) -> None:
        self._place, self._stream, self._monitor = place, stream, Monitor(model)
        self._monitor.state = place.state
        self.blocks, self.alarmed = 0, False
        """How far it has come, or when it raised the alarm."""

    def advance(self, until_blocks: int) -> int:
        """Returns the work done."""
        model, place, before = self._monitor.model, self._place, self.blocks
        block = model.block_samples
        self.blocks = min(until_blocks, place.samples // block)
        if self.alarmed or self.blocks <= before:
            self.blocks = before
            return 0
        table = self._stream(before * block, self.blocks * block)
        channels = model.wiring.raw(dict(zip(model.channels, table.T, strict=True)))
        work = len(table) + STEP_WORK
        for finding in self._monitor.feed(Frame(place.index + before * block, channels)).findings:
            if finding.kind == "damage":
                self.blocks, self.alarmed = (finding.index - place.index) // block, True
                break
        return work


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

    def __init__(self, model: Model, places: Sequence[Place]) -> None:
        self._model, self._block, self._places = model, model.block_samples, places
        self._work = 0.0

    def results(self, changes: Sequence[Change], work: float) -> Iterator[Injected]:
        """Each change gets its share of the work, and what the one before left over."""
        for change in changes:
            self._work += work / len(changes)
            yield from self._ladder(change)

    def _ladder(self, change: Change) -> Iterator[Injected]:
        """From a size that shows at once, down to the first that is missed or that cannot be afforded."""
        sizes, probe = change.sizes, self._spread(1, AT_ONCE_BLOCKS)
        slower = bisect_left(
            sizes, True, key=lambda size: not self._race(probe, change, size, AT_ONCE_BLOCKS, AT_ONCE_BLOCKS)
        )
        sizes, last = sizes[max(0, slower - 2) :], 0
        for rung, (size, larger) in enumerate(zip(sizes, [sizes[0], *sizes], strict=False), 1):
            expected = max(AT_ONCE_BLOCKS, round(last * (larger / size) ** 2))
            affordable = self._work / (1.3 * expected * self._block + START_WORK + 2 * STEP_WORK)
            share = np.interp(expected, *SHARES_BY_DELAY)
            count = max(share * affordable, USUAL_TRIALS * (affordable >= USUAL_TRIALS), FEWEST_TRIALS)
            places = self._spread(int(count), round(1.5 * expected))
            if (horizon := self._horizon(places)) <= 1.5 * last:
                return
            delay = self._race(places, change, size, last, horizon)
            longest = self._spread(FEWEST_TRIALS, LONGEST_TRIAL_BLOCKS)
            if delay is None and (further := self._horizon(longest)) > 2 * horizon:
                places, delay = longest, self._race(longest, change, size, horizon, further)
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

    def _race(self, places: list[Place], change: Change, size: float, first: int, horizon: int) -> int | None:
        """The trials advance side by side, so that none goes on past the median."""
        trials = [
            Trial(self._model, place, change.stream(place, size, (number + 0.5) / len(places)))
            for number, place in enumerate(places)
        ]
        self._work -= START_WORK * len(trials)
        until, delay = 0, None
        while delay is None and until < horizon:
            until = min(horizon, max(first, until + max(SHORTEST_STEP_SAMPLES // self._block, until // 4)))
            self._work -= sum(trial.advance(until) for trial in trials)
            delay = median_delay([(trial.blocks, trial.alarmed) for trial in trials])
        return delay

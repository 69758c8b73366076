"""Whose samples are judged next, and how many of them.

An asset whose waiting samples are quickly judged is *prompt*, and goes first. The others, with a long backlog
or a costly twin, are *behind*: they take turns in what time is left, and are sure of a small share.
"""

import math
import time
from collections import defaultdict, deque
from functools import partial
from typing import NamedTuple

from twin.devices import Place
from twin.findings import Report
from twin.service.asset import Asset
from twin.service.sample_log import Run
from twin.together import FULL_CPU_BATCH, Team

ROUND_S = 0.02
"""Of the processor's time. Then the results are committed and the socket is read again."""
PROMPT_S = 0.004
SURE_SHARE_S = 0.004
"""Of each round, for the assets that are behind."""
_PATIENCE = 3
"""A crew that takes so many times its estimate, and a little more, has to finish among those behind."""
_MOST_CREWS_UNDER_WAY = 3
"""Counted in full crews. An asset in a long turn, such as a review of its sensors, holds tens of MB."""


class Turn(NamedTuple):
    asset: Asset
    run: Run
    outcome: Report | Exception


class _Crew:
    """Assets with one kind of twin, judged together. The time of each step is charged to those not done."""

    def __init__(self, device: Place, runs: dict[Asset, Run]) -> None:
        self._team, self.runs = Team[Report](device), runs
        self._samples = sum(len(run.frame) for run in runs.values())
        self._sample_s = 0.0
        self.estimate_s = sum(asset.sample_s * len(run.frame) for asset, run in runs.items())
        for asset, run in runs.items():
            self._team.add(asset, partial(asset.tracker.feed, run))

    def work(self, seconds: float) -> list[Turn]:
        """Those that end in about that time."""
        turns, now_s = list[Turn](), time.thread_time()
        deadline_s = now_s + seconds
        while self.runs and now_s < deadline_s:
            ended = self._team.step()
            before_s, now_s = now_s, time.thread_time()
            self._sample_s += (now_s - before_s) / self._samples
            for asset, outcome in ended:
                asset.charge(self._sample_s)
                self._samples -= len((run := self.runs.pop(asset)).frame)
                turns.append(Turn(asset, run, outcome))
        return turns


class Scheduler:
    def __init__(self, device: Place) -> None:
        self._device = device
        self._crew_size = FULL_CPU_BATCH if device == "cpu" else 4096
        self._prompt: deque[Asset] = deque()
        self._behind: deque[Asset] = deque()
        self._slow: deque[_Crew] = deque()
        self._credit_s = 0.0
        self.waiting: set[Asset] = set()
        """In one of the queues, or being judged."""

    def wake(self, asset: Asset) -> None:
        if asset not in self.waiting and (samples := asset.ready_samples):
            self.waiting.add(asset)
            (self._prompt if samples * asset.sample_s <= PROMPT_S else self._behind).append(asset)

    def round(self, prompt_only: bool) -> list[Turn]:
        """Each of these assets must have its turn recorded before it is woken again."""
        turns, started_s = list[Turn](), time.thread_time()
        while self._prompt and time.thread_time() - started_s < ROUND_S:
            if self._crews_under_way >= _MOST_CREWS_UNDER_WAY:
                break
            for crew in self._crews(self._prompt, ROUND_S, PROMPT_S):
                turns += self._work(crew, _PATIENCE * crew.estimate_s + PROMPT_S)
        if not prompt_only and (self._behind or self._slow):
            spare_s = ROUND_S - (time.thread_time() - started_s)
            self._credit_s = min(self._credit_s + max(spare_s, SURE_SHARE_S), ROUND_S)
            turns += self._catch_up()
        self.waiting.difference_update(turn.asset for turn in turns)
        return turns

    @property
    def _crews_under_way(self) -> float:
        return sum(len(crew.runs) for crew in self._slow) / self._crew_size

    def _catch_up(self) -> list[Turn]:
        """What a step takes beyond the credit is owed, so that a twin with long steps has fewer of them."""
        if self._credit_s <= 0:
            return []
        started_s = time.thread_time()
        if self._behind and self._crews_under_way < 1:
            each_s = ROUND_S / min(len(self._behind), self._crew_size)
            self._slow.extend(self._crews(self._behind, ROUND_S, each_s))
        turns = self._work(self._slow.popleft(), self._credit_s) if self._slow else []
        self._credit_s -= time.thread_time() - started_s
        return turns

    def _work(self, crew: _Crew, seconds: float) -> list[Turn]:
        turns = crew.work(seconds)
        if crew.runs:
            self._slow.append(crew)
        return turns

    def _crews(self, queue: deque[Asset], seconds: float, each_s: float) -> list[_Crew]:
        """Of the next few assets, with as many whole blocks of each as fit into the times given."""
        kinds: dict[type, dict[Asset, Run]] = defaultdict(dict)
        for _ in range(min(len(queue), self._crew_size)):
            asset = queue.popleft()
            block = asset.model.block_samples
            samples = math.ceil(each_s / asset.sample_s / block) * block
            if not (run := asset.ready_samples and asset.tracker.take(samples)):
                self.waiting.remove(asset)
                continue
            kinds[type(asset.model.twin)][asset] = run
            if (seconds := seconds - len(run.frame) * asset.sample_s) <= 0:
                break
        return [_Crew(self._device, runs) for runs in kinds.values()]

"""Whose samples are judged next, and how many of them.

An asset whose waiting samples are quickly judged is *prompt*, and goes first. The others, with a long backlog
or a costly twin, are *behind*: they take turns in what time is left, and are sure of a small share. So does a
turn that has paused for long work, such as a review of the sensors.
"""

import math
import time
from collections import defaultdict, deque
from functools import partial
from typing import NamedTuple

from twin.compute.devices import Place
from twin.compute.together import FULL_BATCH, Team
from twin.findings import Report
from twin.service.asset import Asset
from twin.service.relief import Relief
from twin.service.store.sample_log import Run

ROUND_S = 0.02
"""Of the processor's time. Then the results are committed and the socket is read again."""
PROMPT_S = 0.004
SURE_SHARE_S = 0.004
"""Of each round, for those that are behind."""


class Turn(NamedTuple):
    asset: Asset
    run: Run
    outcome: Report | Exception


class Scheduler:
    def __init__(self, device: Place, relief: Relief) -> None:
        self._relief = relief
        self._team, self._batch = Team[Report](device), FULL_BATCH[device]
        self._prompt: deque[Asset] = deque()
        self._behind: deque[Asset] = deque()
        self._ended: list[Turn] = []
        self._credit_s, self._is_paused_next = 0.0, False
        self.waiting: set[Asset] = set()
        """In one of the queues, or being judged."""

    def wake(self, asset: Asset) -> None:
        if asset not in self.waiting and (samples := asset.ready_samples):
            self.waiting.add(asset)
            (self._prompt if samples * asset.sample_s <= PROMPT_S else self._behind).append(asset)

    def round(self, prompt_only: bool) -> list[Turn]:
        """Each of these assets must have its turn recorded before it is woken again."""
        deadline_s = time.thread_time() + ROUND_S
        while self._prompt and time.thread_time() < deadline_s:
            self._judge(self._prompt, ROUND_S, PROMPT_S)
        if not prompt_only and (self._behind or self._team.is_busy):
            self._credit_s = min(self._credit_s + max(deadline_s - time.thread_time(), SURE_SHARE_S), ROUND_S)
            if self._credit_s > 0:
                self._catch_up()
        turns, self._ended = self._ended, []
        self.waiting.difference_update([turn.asset for turn in turns])
        return turns

    def _catch_up(self) -> None:
        """What is spent beyond the credit is owed, so that a twin with long steps gets fewer of them."""
        deadline_s = time.thread_time() + self._credit_s
        self._is_paused_next = self._team.is_busy and not (self._behind and self._is_paused_next)
        if self._is_paused_next:
            while self._team.is_busy and time.thread_time() < deadline_s:
                self._step()
        else:
            # Long runs cost less for each sample, and when many are behind that is what counts.
            self._judge(self._behind, 2 * ROUND_S, ROUND_S / min(len(self._behind), self._batch // 2))
        self._credit_s = deadline_s - time.thread_time()

    def _judge(self, queue: deque[Asset], seconds: float, each_s: float) -> None:
        """A batch of the next assets, with about as many whole blocks of each as fit into these times."""
        kinds: dict[type, list[tuple[Asset, Run]]] = defaultdict(list)
        for _ in range(min(len(queue), self._batch)):
            asset = queue.popleft()
            block = asset.model.block_samples
            samples = math.ceil(each_s / asset.sample_s / block) * block
            if not (run := asset.ready_samples and asset.tracker.take(samples)):
                self.waiting.remove(asset)
                continue
            kinds[type(asset.model.twin)].append((asset, run))
            if (seconds := seconds - run.samples * asset.sample_s) <= 0:
                break
        for crew in kinds.values():
            self._judge_together(crew)

    def _judge_together(self, crew: list[tuple[Asset, Run]]) -> None:
        started_s = time.thread_time()
        for asset, run in crew:
            self._team.add((asset, run), partial(asset.tracker.feed, run))
        while self._team.has_short_work:
            self._step()
        sample_s = (time.thread_time() - started_s) / sum([run.samples for _, run in crew])
        for asset, _ in crew:
            asset.charge(sample_s)

    def _step(self) -> None:
        with self._relief:
            ended = self._team.step()
        self._ended += [Turn(asset, run, outcome) for (asset, run), outcome in ended]

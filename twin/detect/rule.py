"""The one rule over all tests: when damage is declared, and when it is over."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from twin.detect.questions import METHODS
from twin.detect.scan import Sums
from twin.detect.sequential import SequentialTest, Standing
from twin.detect.table import Table
from twin.findings import Evidence, Finding
from twin.signals import Floats, Integers, Mask
from twin.signals.prediction import REGIONS

CLEARING_BLOCKS = 480
CLEARING_WINDOWS = 3
"""Faint damage needs long to show, so it must stay away this many times as long as it took to find."""
CALM_RARITY = 5
"""Data looks healthy when its evidence would turn up by chance within this many clearing times."""
WORTH_TELLING = 0.6
PLACING_SCORE, PLACING_BLOCKS = 2.5, 8
"""Evidence enough for an alarm is too little to choose among regions, so it waits for either of these."""


@dataclass(frozen=True)
class RuleState:
    sums: tuple[Sums, ...]
    clearing_blocks: int = 0
    """While an alarm is open, how many judged blocks must look healthy to clear it; else 0."""
    open_blocks: int = 0
    latest: Floats | None = None
    """(tests, 3): each test's last score, margin and recent margin, which stand until its next step."""
    suspect_blocks: int | None = None
    """With several regions, for how many judged blocks the score has been 1 or more."""


class Judgement(NamedTuple):
    score: Floats
    rarity_hours: Floats
    findings: list[Finding]


@dataclass(frozen=True)
class Rule:
    tests: tuple[SequentialTest, ...]
    false_alarm_hours: float
    block_s: float

    def start(self) -> RuleState:
        return RuleState(tuple(test.start() for test in self.tests))

    def judge(
        self, state: RuleState, judged: Mask, tables: dict[str, Table], ends: Integers
    ) -> tuple[RuleState, Judgement]:
        """`ends` is the sample index at the end of each block."""
        standing, findings, start = np.empty((len(judged), 4)), [], 0
        while start < len(judged):
            after, standing[start:], _ = self._advance(state, tables, start, len(judged))
            open_blocks = state.open_blocks + np.cumsum(judged[start:])
            suspect = None
            if state.clearing_blocks:
                calm_hours = CALM_RARITY * CLEARING_BLOCKS * self.block_s / 3600
                calm = standing[start:, 2] < min(0, np.log(calm_hours / self.false_alarm_hours))
                turns = calm & (open_blocks >= state.clearing_blocks)
            else:
                turns, suspect = self._alarming(
                    state, standing[start:, 0], standing[start:, 3], judged[start:]
                )
            turning = np.flatnonzero(turns & judged[start:])
            if not len(turning):
                state = replace(
                    after,
                    open_blocks=int(open_blocks[-1]) * bool(state.clearing_blocks),
                    suspect_blocks=suspect,
                )
                break
            stop = start + int(turning[0]) + 1
            if state.clearing_blocks:
                state = self.start()
                findings.append(
                    Finding("damage", "cleared", int(ends[stop - 1]), message="the data looks healthy again")
                )
            else:
                state, _, last = self._advance(state, tables, start, stop)
                finding = self._explain(state, last, int(ends[stop - 1]))
                took_blocks = round(finding.evidence[0].seconds / self.block_s)
                state = replace(state, clearing_blocks=max(CLEARING_BLOCKS, CLEARING_WINDOWS * took_blocks))
                findings.append(finding)
            start = stop
        standing[~judged] = np.nan
        return state, Judgement(
            standing[:, 0], self.false_alarm_hours * np.exp(np.minimum(standing[:, 1], 60)), findings
        )

    def _alarming(
        self, state: RuleState, scores: Floats, spectral: Floats, judged: Mask
    ) -> tuple[Mask, int | None]:
        """Which blocks would raise an alarm, and `suspect_blocks` after the last."""
        if not any(test.question.name == f"score: {REGIONS}" for test in self.tests):
            return scores >= 1, None
        counts = np.cumsum(judged)
        calm_at = np.maximum.accumulate(np.where(scores < 1, counts, -(state.suspect_blocks or 0)))
        suspect: Integers = counts - calm_at
        return (spectral >= 1) | (scores >= PLACING_SCORE) | (suspect > PLACING_BLOCKS), int(suspect[-1])

    def _advance(
        self, state: RuleState, tables: dict[str, Table], start: int, stop: int
    ) -> tuple[RuleState, Floats, dict[int, Standing]]:
        """The state after these blocks; at each the largest of `latest` and of the spectral tests' scores;
        and the tests that stepped."""
        latest = np.tile([0.0, -60.0, -60.0], (len(self.tests), 1)) if state.latest is None else state.latest
        held = np.repeat(latest[:, None], stop - start, axis=1)
        sums, stepped = list(state.sums), {}
        for number, test in enumerate(self.tests):
            table = tables.get(test.question.source)
            if table is None or not len((table := table.between(start, stop)).blocks):
                continue
            sums[number], stepped[number] = test.advance(sums[number], table, state.clearing_blocks)
            rows = np.column_stack([stepped[number].score[:, 0], stepped[number].margin_nats])
            held[number] = np.vstack([latest[number], rows])[
                np.searchsorted(table.blocks, np.arange(start, stop), "right")
            ]
        spectral = held[[test.question.name.startswith(METHODS) for test in self.tests], :, 0]
        largest = np.column_stack([held.max(axis=0), spectral.max(axis=0, initial=0)])
        return replace(state, sums=tuple(sums), latest=held[:, -1].copy()), largest, stepped

    def _explain(self, state: RuleState, stepped: dict[int, Standing], index: int) -> Finding:
        ranked = []
        for number, standing in stepped.items():
            test, score, (which, age) = (
                self.tests[number],
                float(standing.score[-1, 0]),
                standing.winners[-1, 0],
            )
            if score >= WORTH_TELLING:
                leaders = test.leaders(state.sums[number], which)
                channels = tuple(dict.fromkeys(name for feature, _ in leaders for name in feature.channels))
                detail = ", ".join(
                    f"{feature.label} {'up' if total > 0 else 'down'}" for feature, total in leaders
                )
                seconds = float(age * test.question.blocks_per_step * self.block_s)
                rank = (score < 1, not test.question.localised, -score)
                ranked.append((rank, Evidence(test.question.name, score, seconds, channels, detail)))
        # Of the tests that fire, one that says where comes first.
        ranked.sort(key=lambda pair: pair[0])
        evidence = [each for _, each in ranked]
        first = evidence[0]
        message = f"{first.detail} ({first.test}, over {first.seconds:.3g} s)"
        located = next((each for (_, is_general, _), each in ranked if not is_general), first)
        if located is not first:
            message += f"; most like {located.detail}"
        return Finding("damage", "raised", index, first.channels, message, tuple(evidence))

"""The one rule over all tests: when damage is declared, and when it is over."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from twin.compute.jit import compiled
from twin.detect.battery import AGE, MARGIN, RECENT_MARGIN, SCORE, SUM, UNTRIED, Battery
from twin.detect.questions import METHODS
from twin.detect.scan import Scan, Sums
from twin.detect.sequential import SequentialTest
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
    clearing_blocks: int = 0
    """While an alarm is open, how many judged blocks must look healthy to clear it; else 0."""
    open_blocks: int = 0
    suspect_blocks: int | None = None
    """For how many judged blocks the score has been 1 or more."""
    latest: Floats | None = None
    """Each test's standing, which holds until its next step."""
    scans: tuple[Scan, ...] = ()
    """One for each source of features."""
    sums: tuple[Sums, ...] | None = None
    """In place of the scans, one for each test, in checkpoints before version 4."""


class Judgement(NamedTuple):
    score: Floats
    rarity_hours: Floats
    findings: list[Finding]


@compiled()
def first_turn(
    standings: Floats,
    judged: Mask,
    is_prompt: Mask,
    clearing_blocks: int,
    count: int,
    calm_nats: float,
    false_alarm_hours: float,
    scores: Floats,
    rarities_hours: Floats,
) -> tuple[int, int]:
    """The block that raises or clears the alarm, or -1. Fills in the last two arrays that far.

    Also gives `count` there: the open blocks while an alarm is open, else the suspect ones.
    """
    for block in range(len(judged)):
        score = margin = recent = prompt = -np.inf
        for test in range(len(is_prompt)):
            score, margin = (
                max(score, standings[block, test, SCORE]),
                max(margin, standings[block, test, MARGIN]),
            )
            recent = max(recent, standings[block, test, RECENT_MARGIN])
            prompt = max(prompt, is_prompt[test] * standings[block, test, SCORE])
        count = count + judged[block] if clearing_blocks or score >= 1 else 0
        if not judged[block]:
            scores[block] = rarities_hours[block] = np.nan
            continue
        scores[block], rarities_hours[block] = score, false_alarm_hours * math.exp(min(margin, 60))
        if clearing_blocks:
            if recent < calm_nats and count >= clearing_blocks:
                return block, count
        elif prompt >= 1 or score >= PLACING_SCORE or count > PLACING_BLOCKS:
            return block, count
    return -1, count


@dataclass(frozen=True)
class Rule:
    tests: tuple[SequentialTest, ...]
    false_alarm_hours: float
    block_s: float

    @cached_property
    def _batteries(self) -> dict[str, Battery]:
        sources = dict.fromkeys(test.question.source for test in self.tests)
        return {source: Battery.of(self.tests, source) for source in sources}

    @cached_property
    def _is_prompt(self) -> Mask:
        """Which tests alarm at a score of 1. With several regions, only the spectral ones do."""
        names = [test.question.name for test in self.tests]
        return np.array([f"score: {REGIONS}" not in names or name.startswith(METHODS) for name in names])

    @cached_property
    def _calm_nats(self) -> float:
        calm_hours = CALM_RARITY * CLEARING_BLOCKS * self.block_s / 3600
        return min(0.0, math.log(calm_hours / self.false_alarm_hours))

    def start(self) -> RuleState:
        return RuleState(scans=tuple(battery.start() for battery in self._batteries.values()))

    def judge(
        self, state: RuleState, judged: Mask, tables: dict[str, Table], ends: Integers
    ) -> tuple[RuleState, Judgement]:
        """`ends` is the sample index at the end of each block."""
        if state.sums is not None:
            state = self._upgraded(state, state.sums)
        judgement, start = Judgement(np.empty(len(judged)), np.empty(len(judged)), []), 0
        while start < len(judged):
            scans, standings = self._advance(state, tables, len(judged) - start)
            clearing = state.clearing_blocks
            turn, count = first_turn(
                standings,
                judged[start:],
                self._is_prompt,
                clearing,
                state.open_blocks if clearing else state.suspect_blocks or 0,
                self._calm_nats,
                float(self.false_alarm_hours),
                judgement.score[start:],
                judgement.rarity_hours[start:],
            )
            if turn < 0:
                counts = (count, 0) if clearing else (0, count)
                return RuleState(clearing, *counts, standings[-1].copy(), scans), judgement
            start += turn + 1
            state, finding = self._turned(state, tables, turn + 1, int(ends[start - 1]))
            judgement.findings.append(finding)
            tables = {source: table.between(turn + 1, len(judged)) for source, table in tables.items()}
        return state, judgement

    def _advance(
        self, state: RuleState, tables: dict[str, Table], blocks: int
    ) -> tuple[tuple[Scan, ...], Floats]:
        """The scans after these blocks, and each test's standing at each."""
        scans, standings = list(state.scans), np.empty((blocks, len(self.tests), len(UNTRIED)))
        standings[:] = UNTRIED if state.latest is None else state.latest
        for number, (source, battery) in enumerate(self._batteries.items()):
            if source in tables:
                scans[number] = battery.advance(
                    scans[number], tables[source], state.clearing_blocks, standings
                )
        return tuple(scans), standings

    def _turned(
        self, state: RuleState, tables: dict[str, Table], blocks: int, index: int
    ) -> tuple[RuleState, Finding]:
        """The alarm is raised or cleared after so many blocks."""
        if state.clearing_blocks:
            return self.start(), Finding("damage", "cleared", index, message="the data looks healthy again")
        before = {source: table.between(0, blocks) for source, table in tables.items()}
        scans, standings = self._advance(state, before, blocks)
        finding = self._explain(scans, standings[-1], index)
        took_blocks = round(finding.evidence[0].seconds / self.block_s)
        clearing = max(CLEARING_BLOCKS, CLEARING_WINDOWS * took_blocks)
        return RuleState(clearing, latest=standings[-1].copy(), scans=scans), finding

    def _upgraded(self, state: RuleState, sums: tuple[Sums, ...]) -> RuleState:
        scans = tuple(battery.resumed(sums) for battery in self._batteries.values())
        latest = None if state.latest is None else np.pad(state.latest, ((0, 0), (0, len(UNTRIED) - SUM)))
        return replace(state, latest=latest, scans=scans, sums=None)

    def _explain(self, scans: tuple[Scan, ...], latest: Floats, index: int) -> Finding:
        ranked = []
        for battery, scan in zip(self._batteries.values(), scans, strict=True):
            for place, (score, which, age) in enumerate(
                latest[battery.numbers][:, [SCORE, SUM, AGE]].tolist()
            ):
                if score < WORTH_TELLING or not age:
                    continue
                question, leaders = battery.tests[place].question, battery.leaders(scan, place, int(which))
                channels = tuple(dict.fromkeys(name for feature, _ in leaders for name in feature.channels))
                detail = ", ".join(
                    f"{feature.label} {'up' if total > 0 else 'down'}" for feature, total in leaders
                )
                seconds = age * question.blocks_per_step * self.block_s
                rank = (score < 1, not question.localised, -score)
                ranked.append((rank, Evidence(question.name, score, seconds, channels, detail)))
        # Of the tests that fire, one that says where comes first.
        ranked.sort(key=lambda pair: pair[0])
        evidence = [each for _, each in ranked]
        first = evidence[0]
        message = f"{first.detail} ({first.test}, over {first.seconds:.3g} s)"
        located = next((each for (_, is_general, _), each in ranked if not is_general), first)
        if located is not first:
            message += f"; most like {located.detail}"
        return Finding("damage", "raised", index, first.channels, message, tuple(evidence))

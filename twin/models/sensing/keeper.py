"""Keeps the roster for a monitor: on every block the cheap part, and a review when one is due."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from twin.compute.threads import single_threaded
from twin.detect.faults.cues import OFFSET, PLATEAU, Cues
from twin.detect.persistence import Persistence
from twin.detect.rule import Rule
from twin.detect.sensors import Runs
from twin.models.dynamic.twin import DynamicTwin
from twin.models.model import Model
from twin.models.protocol import Twin
from twin.models.sensing.crew import Crew, window_blocks
from twin.models.sensing.hearing import Hearing
from twin.models.sensing.roster import NEVER, Lookout, Roster
from twin.signals import Floats, Mask, Prediction
from twin.signals.chunks import latest, standardised
from twin.signals.frame import BREAK_SAMPLES

DEAD_BLOCKS = 8
WIDER, LEAN = 1.15, 0.25
"""The thresholds were measured with all sensors. Without some, the scores may scatter this much more, and
lean for good by this many standard deviations of a block."""


class Keeper:
    def __init__(self, model: Model) -> None:
        self._model, self._width, self._hearing = model, len(model.sensors.mean), None
        self._block_samples = model.block_samples
        self._crew = Crew(model.twin, model.rate_hz) if isinstance(model.twin, DynamicTwin) else None
        if self._crew and (usual := model.sensors.usual):
            window = window_blocks(model.block_samples, len(model.outputs))
            moving = model.sensors.moving / model.sensors.deviation
            self._hearing = Hearing(self._crew, usual, model.block_samples, window, moving)

    @cached_property
    def widened_rule(self) -> Rule | None:
        rule = self._model.rule
        return rule and replace(rule, tests=tuple(test.widened(WIDER, LEAN) for test in rule.tests))

    def start(self) -> Roster:
        hearing = self._hearing
        lookout = Lookout.start(self._width, hearing.window, hearing.block_samples) if hearing else None
        return Roster((Persistence(DEAD_BLOCKS),) * self._width, lookout)

    def resumed(self, fault: Persistence, runs: Runs) -> Roster:
        """From an older checkpoint, which had one count for all channels."""
        is_dead = np.isnan(runs.last) | (runs.counts >= self._model.sensors.stuck_samples)
        is_dead |= not is_dead.any()
        return replace(
            self.start(), dead=tuple(fault if each else Persistence(DEAD_BLOCKS) for each in is_dead)
        )

    def advance_twin(self, roster: Roster, state: Any, table: Floats) -> tuple[Any, Prediction, bool]:
        """The twin's step on the sensors that it can trust, and whether it did without any."""
        twin: Twin = self._model.twin
        if not self._crew or (roster.is_whole and not roster.restarts):
            return *twin.advance(state, table), False
        trusted = roster.trusted
        inputs, usable, survivors = len(self._model.inputs), table.copy(), self._crew.survivors(trusted)
        usable[: BREAK_SAMPLES * roster.restarts, inputs : self._width] = np.nan
        usable[:, np.flatnonzero(~trusted[: inputs if survivors else None])] = np.nan
        state, prediction = (survivors or twin).advance(state, usable)
        prediction.measured[:, : self._width - inputs] = table[:, inputs : self._width]
        return state, prediction, not roster.is_whole

    def blocks_to_review(self, roster: Roster) -> int:
        if self._hearing and roster.lookout:
            return max(1, self._hearing.due(roster, roster.lookout) - roster.now)
        return NEVER

    def follow(
        self, roster: Roster, table: Floats, screened: Floats, dead: Mask, prediction: Prediction
    ) -> tuple[Roster, int]:
        """The roster after these blocks, and after how many of them a review is due: maybe more than all."""
        count, due, counts = len(table) // self._block_samples, NEVER, roster.dead
        has_dead = np.count_nonzero(dead) > 0
        if has_dead or any([each.count for each in counts]):
            votes = self._model.sensors.votes(screened, dead, count)
            steps = [each.advance(votes[:, channel]) for channel, each in enumerate(counts)]
            counts = tuple(after for after, _ in steps)
            due = min((turns[0][0] + 1 for _, turns in steps if turns), default=NEVER)
        lookout = roster.lookout
        if self._hearing and lookout:
            # Screening blanks a long plateau, which is the very sign of clipping.
            values = self._model.sensors.plausible(table) if has_dead else screened
            lookout = self._looked_out(self._hearing, roster, lookout, values, prediction)
            due = min(due, max(1, self._hearing.due(roster, lookout) - roster.now))
        return Roster(counts, lookout, roster.suspects, roster.now + count), due

    def _looked_out(
        self, hearing: Hearing, roster: Roster, lookout: Lookout, table: Floats, prediction: Prediction
    ) -> Lookout:
        scaling, limits, block = hearing.scaling, hearing.usual.limits, hearing.block_samples
        cues, taken, is_loud = lookout.cues.advance(table, prediction, block, self._model.rate_hz, limits)
        if is_loud:
            lookout = _stirred(roster, lookout, taken, taken > limits, hearing.window)
        fresh, around = standardised(table, scaling.offset, scaling.scale, 0), prediction.surroundings
        return Lookout(
            latest(lookout.recent, fresh, hearing.window * block),
            cues,
            lookout.highest,
            lookout.excused,
            lookout.loud_at,
            lookout.excused_until,
            lookout.stirred_at,
            lookout.rests_until,
            around.coordinates[-1].copy() if around else None,
            lookout.spent_until,
        )

    def review(
        self, before: Roster, roster: Roster, alarm_blocks: int | None, *, is_troubled: bool
    ) -> Roster:
        """`before` is the roster that the last blocks began with."""
        if not (self._hearing and (lookout := roster.lookout)):
            return roster
        if (roster.without([]) & ~before.without([]) & ~_blamed(roster)).any():
            # The window still holds the dead values.
            lookout = replace(lookout, recent=(np.full_like(lookout.samples, np.nan),))
        with single_threaded(), np.errstate(all="ignore"):
            after = self._hearing.review(roster, lookout, alarm_blocks, is_troubled=is_troubled)
        if (after.trusted != before.trusted).any() and after.lookout:
            after = replace(after, lookout=replace(after.lookout, cues=Cues.start(self._width)))
        return replace(after, restarts=bool((roster.trusted & ~after.trusted).any()))


def _stirred(roster: Roster, lookout: Lookout, taken: Floats, loud: Mask, window: int) -> Lookout:
    """After blocks whose cues, `taken`, were above their limits where `loud`."""
    moments = loud * (roster.now + 1 + np.arange(len(loud)))[:, None, None]
    loud_at = np.maximum(lookout.loud_at, np.maximum.reduceat(moments.max(axis=0), [0, OFFSET], axis=1))
    stirring = loud & (taken > lookout.excused)
    if not roster.is_whole:
        watched = np.repeat(roster.trusted[:, None], loud.shape[2], axis=1)
        watched[:, PLATEAU] |= ~roster.without([]) & ~_blamed(roster)
        stirring &= watched
    moments[~stirring] = NEVER
    return replace(
        lookout,
        highest=np.maximum(lookout.highest, (taken * stirring).max(axis=0)),
        loud_at=loud_at,
        stirred_at=min(lookout.stirred_at, int(moments.min())),
        # A spike must be looked at while the window still holds it.
        rests_until=min(lookout.rests_until, int(moments[..., :OFFSET].min()) + window // 2),
    )


def _blamed(roster: Roster) -> Mask:
    blamed = np.zeros(len(roster.dead), bool)
    blamed[[channel for each in roster.suspects if each.is_out for channel in each.blame.channels]] = True
    return blamed

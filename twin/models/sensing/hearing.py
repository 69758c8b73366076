"""From closer looks to suspicions, to named faults, and back.

A sensor that one look blames is left out at once, in silence. It is named when a look at later samples
blames it again, and rejoins when a look finds nothing wrong with it.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from twin.detect.faults.usual import Usual
from twin.models.dynamic.training_data import Scaling
from twin.models.sensing.crew import Crew, last_stretch
from twin.models.sensing.inquest import Blame, Result, clipped, examine
from twin.models.sensing.roster import NEVER, Lookout, Roster, Suspect
from twin.signals import Floats, Mask

SMALLEST = {"gain": 0.04, "drift": 0.05, "hum": 0.05, "spikes": 1.0, "clipped": 0.0, "swapped": 0.0}
"""A smaller fault is let be, unless it would raise another alarm."""
ABRUPT_KINDS = ("spikes", "clipped")
MEMORY_WINDOWS, BLIND_WINDOWS, PATIENT_WINDOWS, EXCUSED_WINDOWS, LONGEST_WINDOWS = 6, 3, 16, 64, 256
EXCUSE_MARGIN = 1.3
REST_SHARE, LONGEST_REST_S = 1 / 8, 60.0
"""Looks are costly, so those at a named sensor are this share of its time out apart, up to a limit."""
WINDOW_PRICE_S, CREDIT_S = 20.0, 320.0
"""Others wait once they have linearised far more windows than one in so many seconds of the stream. That
bounds what a twin that is lost for good takes from other assets. A damage alarm always gets its look."""


def _overlap(first: Blame, second: Blame) -> bool:
    return bool(set(first.channels) & set(second.channels))


@dataclass(frozen=True)
class Hearing:
    crew: Crew
    usual: Usual
    block_samples: int
    window: int
    """In blocks."""
    moving: Floats
    """The standardised rms above which a channel shows motion."""

    @cached_property
    def scaling(self) -> Scaling:
        return self.crew.twin.stepper.scaling

    def _blocks(self, seconds: float) -> int:
        return int(seconds * self.crew.rate_hz / self.block_samples)

    def _affordable_at(self, lookout: Lookout) -> int:
        return (lookout.spent_until or 0) - self._blocks(CREDIT_S)

    def _stirred_due(self, lookout: Lookout) -> int:
        """A spike needs a block after it to tell."""
        if lookout.stirred_at == NEVER:
            return NEVER
        return max(lookout.stirred_at + 1, lookout.rests_until, self._affordable_at(lookout))

    def due(self, roster: Roster, lookout: Lookout) -> int:
        """When the next look is, unless an alarm comes first."""
        return min(
            [self._stirred_due(lookout), lookout.excused_until] + [each.due for each in roster.suspects]
        )

    def review(
        self, roster: Roster, lookout: Lookout, alarm_blocks: int | None, *, is_troubled: bool
    ) -> Roster:
        """`alarm_blocks` is the age of the evidence, if an alarm is about to be raised: 0 but for damage."""
        now, last = roster.now, lookout.samples[-self.block_samples :]
        if now >= lookout.excused_until:
            # While an alarm accounts for the cues, their excuse fades rather than ends.
            until = now + EXCUSED_WINDOWS * self.window if is_troubled else NEVER
            lookout = replace(
                lookout, excused=is_troubled * lookout.excused / EXCUSE_MARGIN, excused_until=until
            )
        flat = ~(np.fmax.reduce(last) > np.fmin.reduce(last))
        lost = set(np.flatnonzero(flat & ~roster.without([])).tolist())
        kept = (each for each in roster.suspects if each.is_named or not lost & set(each.blame.channels))
        roster = replace(roster, suspects=tuple(kept))
        for suspect in [each for each in roster.suspects if each.is_named and each.due <= now]:
            roster = self._readmit(roster, lookout, suspect, flat)
        if tried := [each for each in roster.suspects if each.due <= now]:
            named, roster = roster.named, self._try(roster, lookout, tried, flat)
            if (roster.named & ~named).any():  # Those looks were worth their price.
                lookout = replace(lookout, spent_until=None)
        is_asked = alarm_blocks is not None and (alarm_blocks > 0 or now >= self._affordable_at(lookout))
        if is_asked or now >= self._stirred_due(lookout):
            out = [each for each in roster.suspects if each.is_out]
            guess_samples = (alarm_blocks + 1) * self.block_samples if alarm_blocks else 0
            result = self._look(roster, lookout, out, flat, guess_samples)
            roster = self._accuse(roster, result.blames, is_alarming=bool(alarm_blocks))
            lookout = self._calmed(lookout, result, now, is_troubled=is_troubled)
        return replace(roster, lookout=lookout)

    def _calmed(self, lookout: Lookout, result: Result, now: int, *, is_troubled: bool) -> Lookout:
        """After a look into what stirred it."""
        if not any(each.is_plain and each.extent > SMALLEST[each.kind] for each in result.blames):
            excused = np.maximum(lookout.excused, EXCUSE_MARGIN * lookout.highest)
            until = min(lookout.excused_until, now + EXCUSED_WINDOWS * self.window)
            lookout = replace(lookout, excused=excused, excused_until=until)
        return replace(
            lookout,
            highest=0 * lookout.highest,
            stirred_at=NEVER,
            # An open alarm's cause keeps the cues high.
            rests_until=now + (2 * self.window if is_troubled else self.window // 2),
            spent_until=max(now, lookout.spent_until or 0) + self._blocks(result.windows * WINDOW_PRICE_S),
        )

    def _look(
        self, roster: Roster, lookout: Lookout, without: list[Suspect], flat: Mask, guess_samples: int = 0
    ) -> Result:
        named = {channel for each in roster.suspects if each.is_named for channel in each.blame.channels}
        left_out = {channel for each in without for channel in each.blame.channels}
        # A long plateau counts as a stuck value too, so dead channels are looked at for clipping.
        channels = [int(channel) for channel in np.flatnonzero(~flat) if channel not in left_out]
        if plateaus := clipped(lookout.samples, channels, self.usual):
            return Result(plateaus, 0.0)
        bench = self.crew.bench(roster.without(without) & ~flat, lookout.coordinates)
        if bench is None or (values := last_stretch(bench, lookout.samples)) is None:
            return Result([], np.inf)
        return examine(bench, values, self.usual, named, len(values) - guess_samples)

    def _accuse(self, roster: Roster, blames: list[Blame], *, is_alarming: bool) -> Roster:
        suspects, now = list(roster.suspects), roster.now
        for blame in blames:
            earlier = [each for each in suspects if _overlap(each.blame, blame)]
            counts = is_alarming or any(each.was_alarming for each in earlier)
            is_plain = blame.is_plain and (counts or blame.extent > SMALLEST[blame.kind])
            if any(each.is_named for each in earlier):
                continue
            if is_plain and any(now - each.since >= self.window for each in earlier):
                # A huge gain is how any gross fault can be made to vanish, so the first account stands.
                first = earlier[0].blame
                is_vague = blame.kind == "gain" != first.kind and blame.size > 5
                account = first if is_vague and first.channels == blame.channels else blame
                suspect = Suspect(account, now, now + self.window, counts, is_out=True, is_named=True)
            elif not earlier and (is_plain or (is_alarming and blame.is_likely)):
                # One glitch is no reason to give up the evidence that has been gathered.
                is_out = is_alarming or blame.kind != "spikes"
                suspect = Suspect(blame, now, now + self.window, is_alarming, is_out)
            elif is_plain and is_alarming:
                suspect = replace(earlier[0], was_alarming=True, is_out=True)
            else:
                continue
            suspects = [each for each in suspects if each not in earlier] + [suspect]
        return replace(roster, suspects=tuple(suspects))

    def _try(self, roster: Roster, lookout: Lookout, tried: list[Suspect], flat: Mask) -> Roster:
        """A suspect that is not blamed again rejoins, but is remembered for a while."""
        if fresh := [each for each in tried if roster.now < each.since + MEMORY_WINDOWS * self.window]:
            named = [each for each in roster.suspects if each.is_named and not self._has_input(each)]
            roster = self._accuse(roster, self._look(roster, lookout, named, flat).blames, is_alarming=False)
        suspects = (
            replace(each, due=each.since + MEMORY_WINDOWS * self.window, is_out=False)
            if each in fresh
            else each
            for each in roster.suspects
            if each in fresh or each not in tried
        )
        return replace(roster, suspects=tuple(suspects))

    def _has_input(self, suspect: Suspect) -> bool:
        return min(suspect.blame.channels) < self.scaling.inputs

    def _is_worth_a_look(self, suspect: Suspect, lookout: Lookout, now: int) -> bool:
        blame, waited = suspect.blame, (now - suspect.since) // self.window
        rested, recent = (now - (suspect.looked or suspect.since)) // self.window, lookout.samples
        if rested < min(int(REST_SHARE * waited), self._blocks(LONGEST_REST_S) // self.window):
            return False
        abrupt, lasting = (now - lookout.loud_at[list(blame.channels)].max(axis=0)) // self.window
        if not (np.std(recent, axis=0) > self.moving).any():
            return False
        if blame.kind == "clipped" and abrupt < LONGEST_WINDOWS:
            return bool(abrupt >= 1 and (recent[:, blame.channels[0]] / blame.size > 1.02).any())
        if blame.kind in ABRUPT_KINDS:
            return bool(abrupt >= MEMORY_WINDOWS)
        # Without inputs, the error on a lost output is far from white, and its cues say little.
        if self._has_input(suspect) or not self.scaling.inputs:
            return rested >= BLIND_WINDOWS
        return bool(lasting >= 1) or rested >= PATIENT_WINDOWS

    def _readmit(self, roster: Roster, lookout: Lookout, suspect: Suspect, flat: Mask) -> Roster:
        others, blame = [each for each in roster.suspects if each != suspect], suspect.blame
        waiting = replace(suspect, due=roster.now + self.window)
        is_live = (roster.without([]) & ~flat)[list(blame.channels)].all()
        if not (is_live and self._is_worth_a_look(suspect, lookout, roster.now)):
            return replace(roster, suspects=(*others, waiting))
        without = [each for each in others if each.is_out and not self._has_input(each)]
        blames, colour_nats, _ = self._look(roster, lookout, without, flat)
        least = min(SMALLEST[blame.kind], blame.extent) / 2
        is_faulty = colour_nats > blame.nats / 2 or any(
            _overlap(each, blame)
            and each.extent > (least if each.kind == blame.kind else SMALLEST[each.kind])
            for each in blames
        )
        others += [replace(waiting, looked=roster.now)] * bool(is_faulty)
        return self._accuse(replace(roster, suspects=tuple(others)), blames, is_alarming=False)

"""Which sensors are out and why. Moments are counted in blocks since the monitor started."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from twin.detect.faults.cues import LOWEST_LIMITS, Cues
from twin.detect.persistence import Persistence
from twin.findings import Finding
from twin.models.sensing.inquest import Blame
from twin.signals import Floats, Integers, Mask
from twin.signals.chunks import Chunks

NEVER = 1 << 62
DEAD = "no values, or always the same one"


@dataclass(frozen=True)
class Suspect:
    blame: Blame
    since: int
    due: int
    """When it is looked at again."""
    was_alarming: bool
    """It came up as the cause of an alarm, so it counts however small it is."""
    is_out: bool
    is_named: bool = False
    looked: int | None = None
    """When a look last found it still at fault, after it was named."""


@dataclass(frozen=True)
class Lookout:
    """What a closer look needs, and what asks for one."""

    recent: Chunks
    """The last window's inputs and outputs, standardised."""
    cues: Cues
    highest: Floats
    """Each cue, since the last look."""
    excused: Floats
    """Cues up to these sizes have been looked into, and were no sensor's fault."""
    loud_at: Integers
    """(channels, 2): when an abrupt cue, and when a lasting one, was last above its limit."""
    excused_until: int = NEVER
    stirred_at: int = NEVER
    rests_until: int = 0
    coordinates: Floats | None = None
    spent_until: int | None = None
    """Each look is paid for with a stretch of the stream. Those so far have used it up to here."""

    @classmethod
    def start(cls, channels: int, window_blocks: int, block_samples: int) -> "Lookout":
        calm = np.zeros((channels, len(LOWEST_LIMITS)))
        recent = np.full((window_blocks * block_samples, channels), np.nan, np.float32)
        return cls(
            (recent,),
            Cues.start(channels),
            calm,
            calm,
            np.zeros((channels, 2), np.int64),
            rests_until=window_blocks // 4,
        )

    @property
    def samples(self) -> Floats:
        return np.concatenate(self.recent)


@dataclass(frozen=True)
class Roster:
    dead: tuple[Persistence, ...]
    """For the inputs, then the outputs."""
    lookout: Lookout | None
    suspects: tuple[Suspect, ...] = ()
    now: int = 0
    restarts: bool = False
    """A faulty sensor may have spoiled the twin's state, which is to be estimated anew."""

    def without(self, suspects: list[Suspect]) -> Mask:
        """The channels that are neither dead nor among these."""
        trusted = np.array([not each.is_open for each in self.dead])
        trusted[[channel for each in suspects for channel in each.blame.channels]] = False
        return trusted

    @property
    def is_whole(self) -> bool:
        """Whether every sensor is trusted."""
        return not any([each.is_open for each in self.dead] + [each.is_out for each in self.suspects])

    @cached_property
    def trusted(self) -> Mask:
        return self.without([each for each in self.suspects if each.is_out])

    @property
    def named(self) -> Mask:
        return ~self.without([each for each in self.suspects if each.is_named])

    def _in_words(self, names: tuple[str, ...]) -> str:
        dead = [names[channel] for channel, each in enumerate(self.dead) if each.is_open]
        parts = [f"{', '.join(dead)}: {DEAD}"] * bool(dead)
        for blame in (each.blame for each in self.suspects if each.is_named):
            if blamed := [names[channel] for channel in blame.channels if names[channel] not in dead]:
                parts.append(
                    f"{(' and ' if blame.kind == 'swapped' else ' or ').join(blamed)}: {_what(blame)}"
                )
        return "; ".join(parts)

    def findings(self, before: Mask, names: tuple[str, ...], index: int) -> list[Finding]:
        """An alarm has one set of channels. If that changes, the alarm ends and another begins."""
        named = self.named
        if (named == before).all():
            return []
        channels = tuple(names[channel] for channel in np.flatnonzero(named))
        ending = "other sensors are out now" if channels else "all sensors are back"
        cleared = [Finding("sensor-fault", "cleared", index, (), ending)] * bool(before.any())
        return cleared + [Finding("sensor-fault", "raised", index, channels, self._in_words(names))] * bool(
            channels
        )


def _what(blame: Blame) -> str:
    size = blame.size
    if blame.kind != "gain":
        return {
            "clipped": f"clipped at {abs(size):.2g} times its rms",
            "drift": f"drifted by {size:.2g} times its rms",
            "hum": f"mains hum of {size:.2g} times its rms",
            "spikes": f"spikes of {size:.2g} times its rms",
            "swapped": "swapped",
        }[blame.kind]
    if abs(size) < 0.1:
        return "no longer follows the structure"
    if len(blame.channels) > 1:
        return "flipped in sign" if size < 0 else "wrong gain"
    return "flipped in sign" if size < 0 else f"wrong gain, {size:.3g} times the baseline's"

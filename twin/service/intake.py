"""From one asset's payloads to its sample log: decode, put in order, stamp. Call it within a transaction."""

from dataclasses import dataclass, field

import numpy as np
import orjson

from twin import wire
from twin.alarms.journal import Journal
from twin.errors import InputError
from twin.models import Model
from twin.service.clock import Clock
from twin.service.complaints import Complaints
from twin.service.sample_log import SampleLog, pack
from twin.service.sequence import Placed, Sequence
from twin.service.sequencer import Sequencer
from twin.service.stamps import Stamps
from twin.signals import Frame
from twin.wire.binary import decode_binary

_REPEATS_WORTH_TELLING = 64


@dataclass
class Stream:
    """The intake's durable state."""

    sequence: Sequence = field(default_factory=Sequence)
    messages: int = 0
    rejected: int = 0
    gaps: int = 0
    lost_samples: int = 0
    restarts: int = 0
    samples: int = 0
    time_s: float | None = None
    """The data's time after the newest sample logged."""
    heard_at: float | None = None


class Intake:
    def __init__(self, asset: str, model: Model, journal: Journal, clock: Clock) -> None:
        self.asset, self._journal, self._clock, self._rate_hz = asset, journal, clock, model.rate_hz
        self._channels, self._is_airframe = model.channels, model.wear_key is not None
        # Without a baseline the outputs are only for show.
        self._needed = model.channels if model.rule else model.inputs
        self._spellings = {name.strip().casefold(): name for name in self._channels}
        self._log = SampleLog(journal, asset, model.rate_hz)
        self.complain = Complaints(asset, clock.steady)
        self.stream = Stream()
        if saved := journal.value("SELECT state FROM streams WHERE asset = ?", asset):
            fields = orjson.loads(saved)
            self.stream = Stream(**fields | {"sequence": Sequence(**fields["sequence"])})
        marks = self._log.recent_marks()
        self._sequencer = Sequencer(model.rate_hz, model.block_samples, self.stream.sequence, marks)
        self._stamps = Stamps(model.rate_hz, self.complain)
        self.heard_s = -float("inf")
        """When, on the steady clock, this process last logged samples."""
        self.in_doubt: list[int] = []
        """The lengths of the newest frames logged, while their sample rate is not known to be the model's."""
        self._repeats = 0
        self.message_s = (marks[-1].samples if marks else model.block_samples) / model.rate_hz
        """How much data the last message held; a block, until one has come."""
        held = journal.run("SELECT digest, frame FROM held WHERE asset = ? ORDER BY rowid", asset)
        self._held_on_disk = {digest for digest, _ in held}
        for _, packed in held:
            self._accept(self._sequencer.offer(decode_binary(packed), clock.steady()))
        self.save()

    def take(self, payload: bytes) -> None:
        self.stream.messages += 1
        try:
            frame = self._known_channels(wire.decode(payload))
        except InputError as error:
            self.stream.rejected += 1
            self.complain("rejected", f"rejected a message: {error}")
            return
        duplicates = self.stream.sequence.duplicates
        self._accept(self._sequencer.offer(frame, self._clock.steady()))
        self._repeats = self._repeats + 1 if self.stream.sequence.duplicates > duplicates else 0
        if self._repeats == _REPEATS_WORTH_TELLING:
            self.complain("repeat", "messages keep repeating an earlier 'index' and 'time'; they are ignored")

    def give_up(self, before_s: float) -> None:
        """Stop waiting for frames that have been missing since before that steady time."""
        if placed := self._sequencer.give_up(before_s):
            self._accept(placed)
            self.save()

    def end_doubt(self, before_s: float) -> None:
        """Let frames be judged that no other has followed since before that steady time."""
        if self.heard_s <= before_s:
            self.in_doubt = []

    def save(self) -> None:
        held = {piece.mark.digest: piece.frame for piece in self._sequencer.held}
        for digest in self._held_on_disk.difference(held):
            self._journal.run("DELETE FROM held WHERE asset = ? AND digest = ?", self.asset, digest)
        for digest, frame in held.items():
            if digest not in self._held_on_disk:
                self._journal.run("INSERT INTO held VALUES (?, ?, ?)", self.asset, digest, pack(frame))
        self._held_on_disk = set(held)
        self._journal.run(
            "INSERT OR REPLACE INTO streams VALUES (?, ?)", self.asset, orjson.dumps(self.stream)
        )

    def _known_channels(self, frame: Frame) -> Frame:
        channels = {name: frame.channels[name] for name in self._channels if name in frame.channels}
        if len(channels) < len(self._channels):
            for name, values in frame.channels.items():
                if known := self._spellings.get(name.strip().casefold()):
                    channels.setdefault(known, values)
        if missing := ", ".join(name for name in self._needed if name not in channels):
            text = f"it lacks the model's {missing}; it has {', '.join(frame.channels)}"
            if not channels:
                raise InputError(text)
            self.complain("channel", f"a message is incomplete: {text}")
        return Frame(frame.index, channels, frame.time_s)

    def _accept(self, placed: list[Placed]) -> None:
        stream = self.stream
        for frame, mark, lost, restarted in placed:
            if restarted:
                stream.restarts += 1
                self.in_doubt = []
                self._stamps = Stamps(self._rate_hz, self.complain)
                if not self._is_airframe:  # Which does so before every flight.
                    self.complain("restart", f"the publisher restarted its counter, at index {mark.start}")
            if lost:
                stream.gaps += 1
                stream.lost_samples += lost
                seconds = lost / self._rate_hz
                self.complain("gap", f"a gap of {lost} samples ({seconds:.4g} s) before index {mark.start}")
            now_s = self._clock.wall()
            if (origin_s := self._stamps.origin_of(frame, now_s)) is None:
                self._log.drop_newest(len(self.in_doubt))
                stream.rejected += 1 + len(self.in_doubt)
                stream.samples -= sum(self.in_doubt)
                self.in_doubt = []
                continue
            self.in_doubt = [*self.in_doubt, len(frame)] if self._stamps.undecided else []
            has_values = not all(np.isnan(values).all() for values in frame.channels.values())
            if jump_s := self._stamps.jump_s:
                self.complain(
                    "jump", f"'time' jumps by {jump_s:+.4g} s at index {mark.start}; taken as a gap"
                )
                frame = frame.after_break()
            self._log.append(frame, mark, origin_s)
            stream.samples += len(frame)
            stream.time_s = origin_s + (frame.index + len(frame)) / self._rate_hz
            self.message_s = len(frame) / self._rate_hz
            if has_values:
                stream.heard_at, self.heard_s = now_s, self._clock.steady()
            else:
                self.complain("empty", "messages come, but every value in them is missing")

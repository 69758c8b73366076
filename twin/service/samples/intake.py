"""From one asset's payloads to its sample log: decode, put in order, stamp. Call it within a transaction."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np
import orjson

from twin.alarms.journal import Journal
from twin.errors import InputError
from twin.models import Model
from twin.service.clock import Clock
from twin.service.desks.latency import Arrivals
from twin.service.link import Message
from twin.service.samples.complaints import Complaints
from twin.service.samples.sequence import SEAM, Mark, Placed, Sequence
from twin.service.samples.sequencer import Sequencer
from twin.service.samples.stamps import Stamps
from twin.service.samples.standing import Condition, Standing
from twin.service.settings import AssetSettings
from twin.service.store.sample_log import SampleLog, pack
from twin.signals import Floats, Frame
from twin.signals.names import find, suggestion
from twin.wire.binary import decode_binary
from twin.wire.decoder import Decoder
from twin.wire.reading import Complain
from twin.wire.ruler import WRONG_RATE

_REPEATS_WORTH_TELLING = 64


def decoder_for(settings: AssetSettings, model: Model, complain: Complain) -> Decoder:
    if settings.topic and settings.rate_hz and abs(settings.rate_hz / model.rate_hz - 1) > WRONG_RATE:
        raise InputError(
            f"{settings.name}: its rate_hz is {settings.rate_hz:g}, but the model's is {model.rate_hz:g} Hz"
        )
    spellings = list(model.wiring.spellings)
    if unknown := [name for name in settings.channels if not find(name, spellings, {})]:
        hint = suggestion(unknown[0], spellings) or f"; it has {', '.join(model.channels[:20])}"
        raise InputError(f"{settings.name}: the model has no channel {unknown[0]!r}{hint}")
    return Decoder(settings, complain, model.rate_hz, spellings, model.condition_names)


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
    conditions: dict[str, Condition] = field(default_factory=dict)


class Intake:
    def __init__(
        self,
        settings: AssetSettings,
        model: Model,
        journal: Journal,
        log: SampleLog,
        clock: Clock,
        on_save: Callable[[], None],
    ) -> None:
        asset = settings.name
        self.asset, self._journal, self._clock, self._rate_hz = asset, journal, clock, model.rate_hz
        self._wiring, self._is_airframe = model.wiring, model.wear_key is not None
        self._block_samples = model.block_samples
        # Without a baseline the outputs are only for show.
        self._needed = model.inputs + (model.outputs if model.rule else ())
        self._log, self._on_save = log, on_save
        self._fitting_form: object = None
        """The names and units of channels that have been seen to be just the model's."""
        self.arrivals, self._arrived_s = Arrivals(), clock.steady()
        self.complain = Complaints(asset, clock.steady)
        self.decoder = decoder_for(settings, model, self.complain)
        self._decoder_on_disk = journal.value("SELECT state FROM decoders WHERE asset = ?", asset)
        if self._decoder_on_disk:
            self.decoder.restore(self._decoder_on_disk, clock.steady())
        self.stream, kept = Stream(), {}
        if saved := journal.value("SELECT state FROM streams WHERE asset = ?", asset):
            fields = orjson.loads(saved)
            kept = fields.pop("conditions", {})
            self.stream = Stream(**fields | {"sequence": Sequence(**fields["sequence"])})
        self.stream.conditions = {name: Condition(**kept.get(name, {})) for name in model.conditions or ()}
        self.standing = Standing(asset, self.stream.conditions, model.rate_hz)
        marks, self._slow = self._log.recent_marks(), {*self.stream.conditions, *self.decoder.held}
        self._sequencer = Sequencer(
            model.rate_hz, model.block_samples, self.stream.sequence, marks, self._slow
        )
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

    def take(self, message: Message) -> None:
        """Follow it with `save`, after any number of them."""
        topic, payload, retained, packet, again, arrived_s = message
        self.stream.messages += not retained
        now_s = self._clock.steady()
        self._arrived_s = arrived_s or now_s
        try:
            self.decoder.feed(topic, payload, retained, now_s, packet, again)
        except Exception as error:  # Else the broker would send it again at each start, and end that too.
            self._reject(error)
        if not self.decoder.ordered:
            self._log_frames()

    def append(self, channels: Mapping[str, Floats], time_s: float, seam: bool) -> None:
        """Log a file's next samples, which have the model's names. A `seam` is the start of a file."""
        sequence = self.stream.sequence
        frame = Frame((index := sequence.next_index or 0) + sequence.offset, self.standing.filled(channels))
        sequence.next_index = index + len(frame)
        self.stream.messages += 1
        self._arrived_s = self._clock.steady()
        self._write(frame, Mark(index, len(frame), SEAM if seam else 0), time_s - frame.index / self._rate_hz)
        self.save()

    @property
    def is_waiting(self) -> bool:
        """For something that `give_up` or `end_doubt` may end."""
        return bool(self.in_doubt or self._held_on_disk) or self.decoder.is_waiting

    def give_up(self, before_s: float) -> None:
        """Stop waiting for frames and channels that have been missing since before that steady time."""
        logged = self._log_frames(before_s)
        self._accept(placed := self._sequencer.give_up(before_s))
        if placed or logged:
            self.save()

    def end_doubt(self, before_s: float) -> None:
        """Let frames be judged that no other has followed since before that steady time."""
        if self.heard_s <= before_s:
            self.in_doubt = []

    def save(self) -> None:
        """Samples that are too few to log, or that wait for other channels, are stored with the decoder."""
        if self.decoder.ordered or self.decoder.is_waiting:
            self._log_frames(least=self._block_samples)
        if (
            state := self.decoder.saved() if self.stream.messages or self.decoder.format else None
        ) != self._decoder_on_disk:
            self._journal.run("INSERT OR REPLACE INTO decoders VALUES (?, ?)", self.asset, state)
            self._decoder_on_disk = state
        if (pieces := self._sequencer.held) or self._held_on_disk:
            self._save_held({piece.mark.digest: piece.frame for piece in pieces})
        self._journal.defer(
            "INSERT INTO streams VALUES (?1, ?2) ON CONFLICT DO UPDATE SET state = ?2",
            *(self.asset, orjson.dumps(self.stream)),
        )
        self._on_save()

    def _save_held(self, held: Mapping[int, Frame]) -> None:
        for digest in self._held_on_disk.difference(held):
            self._journal.run("DELETE FROM held WHERE asset = ? AND digest = ?", self.asset, digest)
        for digest, frame in held.items():
            if digest not in self._held_on_disk:
                self._journal.run("INSERT INTO held VALUES (?, ?, ?)", self.asset, digest, pack(frame))
        self._held_on_disk = set(held)

    def _reject(self, error: Exception) -> None:
        self.stream.rejected += 1
        self.complain("rejected", f"rejected a message: {error}")

    def _log_frames(self, before_s: float = -math.inf, least: int = 1) -> bool:
        """True if anything has changed."""
        decoder, sequence = self.decoder, self.stream.sequence
        for frame in (frames := decoder.frames(before_s, least)):
            try:
                frame = self._adapted(frame)
            except InputError as error:
                self._reject(error)
                continue
            duplicates, place = (
                sequence.duplicates,
                self._sequencer.follow if decoder.ordered else self._sequencer.offer,
            )
            self._accept(place(frame, self._clock.steady()))
            self._repeats = self._repeats + 1 if sequence.duplicates > duplicates else 0
            if self._repeats == _REPEATS_WORTH_TELLING:
                self.complain(
                    "repeat", "messages keep repeating an earlier 'index' and 'time'; they are ignored"
                )
        if counted := bool(counts := decoder.counts):
            self.stream.rejected += counts["rejected"]
            sequence.duplicates += counts["duplicates"]
            sequence.late += counts["late"]
            counts.clear()
        return counted or bool(frames)

    def _adapted(self, frame: Frame) -> Frame:
        if (form := (tuple(frame.channels), self.decoder.units)) == self._fitting_form:
            return self._with_conditions(frame, frame.channels) if self.stream.conditions else frame
        channels = self._wiring.adapt(frame.channels, form[1])
        if missing := ", ".join(name for name in self._needed if name not in channels):
            text = (
                f"it lacks the model's {missing}; it has {', '.join([*frame.channels, *self.decoder.others])}"
            )
            if channels.keys() <= self.stream.conditions.keys():
                raise InputError(text)
            self.complain("channel", f"a message is incomplete: {text}")
        elif all(channels.get(name) is values for name, values in frame.channels.items()):
            self._fitting_form = form
        return self._with_conditions(frame, channels)

    def _with_conditions(self, frame: Frame, channels: Mapping[str, Floats]) -> Frame:
        return Frame(frame.index, self.standing.filled(channels), frame.time_s)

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
            if self.decoder.is_timed and frame.time_s:
                self._write(frame, mark, frame.time_s - frame.index / self._rate_hz)
                continue
            if (origin_s := self._stamps.origin_of(frame, self._clock.wall())) is None:
                self._log.drop_newest(len(self.in_doubt))
                stream.rejected += 1 + len(self.in_doubt)
                stream.samples -= sum(self.in_doubt)
                self.arrivals.drop_after(stream.samples)
                self.in_doubt = []
                continue
            self.in_doubt = [*self.in_doubt, len(frame)] if self._stamps.undecided else []
            if jump_s := self._stamps.jump_s:
                self.complain(
                    "jump", f"'time' jumps by {jump_s:+.4g} s at index {mark.start}; taken as a gap"
                )
                frame = frame.after_break()
            self._write(frame, mark, origin_s)

    def _write(self, frame: Frame, mark: Mark, origin_s: float) -> None:
        stream, samples = self.stream, len(frame)
        self._log.append(frame, mark, origin_s)
        stream.samples += samples
        stream.time_s = origin_s + (frame.index + samples) / self._rate_hz
        self.message_s = samples / self._rate_hz
        self.arrivals.add(stream.samples, self._arrived_s)
        for name, values in frame.channels.items():
            if name not in self._slow and not (math.isnan(values[0]) and np.isnan(values).all()):
                stream.heard_at, self.heard_s = self._clock.wall(), self._clock.steady()
                return
        self.complain("empty", "messages come, but every value in them is missing")

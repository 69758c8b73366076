"""From one asset's messages, in any format and on any topics, to frames. It has no clock and no socket."""

import math
import re
import zlib
from collections.abc import Collection
from contextlib import suppress
from typing import Any

import numpy as np
import orjson

from twin.errors import InputError
from twin.signals import Frame
from twin.wire import cp_sens, memory
from twin.wire.aligner import Aligner
from twin.wire.formats import Formats
from twin.wire.limits import check_size, measurements
from twin.wire.naming import CLAIM_S, Naming, Plan
from twin.wire.pace import SLOWER, Pace
from twin.wire.reading import Complain, Path, Reading
from twin.wire.ruler import WRONG_RATE, roundest
from twin.wire.scaling import Scaling
from twin.wire.settings import Format, PayloadSettings
from twin.wire.slow import Slow
from twin.wire.sparkplug import UnbornError
from twin.wire.text import parse, unequal
from twin.wire.topics import SPARKPLUG

REBIRTH_EVERY_S = 10.0
_WORD = re.compile(rb"[A-Za-z][\w .-]{0,200}\s*")
_PLACING_KEYS = {"topic", "format", "time_key", "time_unit", "time_at", "index_key", "channels"}


class Decoder:
    def __init__(
        self,
        settings: PayloadSettings,
        complain: Complain = lambda kind, text: None,
        rate_hz: float | None = None,
        wanted: Collection[str] | None = None,
        conditions: Collection[str] = (),
    ) -> None:
        """Messages must be at `rate_hz`, if it is given. With no channels `wanted`, all are kept.

        The `conditions` among them are not waited for, and are NaN in frames but where a value came.
        """
        self._settings, self._complain, self._rate_hz = settings, complain, rate_hz or settings.rate_hz
        self._naming = Naming(settings, wanted, conditions)
        self._slow, self._fed_s = Slow(), 0.0
        self.pace = Pace(self._naming) if wanted is None else None
        sources = [each.source for each in settings.channels.values() if each.source]
        self._formats = Formats(settings, [*self._naming.names, *sources], complain)
        self._scaling = Scaling(settings, self._naming.name_of)
        awaited = self._naming.names - self._naming.held
        self._aligner = Aligner(self._rate_hz, awaited if wanted else None, complain)
        self._aligner.shown = self._naming.name_of
        self.counts = self._aligner.counts
        self.format: Format | None = None
        self.ordered = True
        """False while all samples come in our own format on one topic: they pass as they were sent."""
        self.rebirths: list[str] = []
        """The topics on which Sparkplug nodes should be asked for their births."""
        self.was_away = False
        """Set it when messages at QoS 0 may have been missed."""
        self._recent = memory.Recent()
        self._passing: list[Frame] = []
        self._stamps: list[tuple[int, float]] = []
        self._used_s = -math.inf
        self._asked_s: dict[str, float] = {}
        terms = settings.model_dump(include=_PLACING_KEYS), self._rate_hz, sorted(self._naming.names)
        self._terms = zlib.crc32(orjson.dumps(terms))
        self._one_topic, self._has_numbers = settings.has_one_topic, set[Path]()

    @property
    def rate_hz(self) -> float | None:
        """As given, as the metadata states it, or as the time stamps show it."""
        if known := self._aligner.rate_hz or (self._aligner.ruler and self._aligner.ruler.rate_hz):
            return known
        if len(self._stamps) < 2:
            return None
        (first, first_s), (last, last_s) = self._stamps
        return roundest((last - first) / (last_s - first_s), min(2e-3 / (last_s - first_s), WRONG_RATE / 10))

    @property
    def is_timed(self) -> bool:
        """Samples are placed by their stamps, so a frame's time agrees with its index."""
        return self._aligner.ruler is not None

    @property
    def is_waiting(self) -> bool:
        """It may hold samples that only the passing of time will release."""
        return self._aligner.is_waiting

    @property
    def others(self) -> list[str]:
        """Some of the names that were heard and are not wanted."""
        return list(self._naming.others)

    @property
    def held(self) -> list[str]:
        """The names of the slow channels."""
        return sorted(map(self._naming.name_of, self._naming.held))

    @property
    def units(self) -> dict[str, str]:
        return self._scaling.units

    def feed(
        self,
        topic: str,
        payload: bytes,
        retained: bool = False,
        now_s: float = 0.0,
        packet: int = 0,
        again: bool = False,
    ) -> None:
        """An InputError says why it is of no use. `packet` and `again` are MQTT's id and DUP flag."""
        levels, self._fed_s = tuple(topic.split("/")), now_s
        if levels[-1] == "metadata" and (b"Analysis chain" in payload or topic not in self._settings.topic):
            self._describe(levels, payload, now_s)
            return
        if levels[-1].startswith("$") and not self._one_topic:  # Homie describes its topics on these.
            return
        if retained and "BIRTH/" not in topic:
            if self._naming.held and not self.pace:
                self._recall(levels, payload, now_s)
            return
        check_size(payload)
        if not self.ordered:
            self._read(levels, payload, now_s, lossy=False)
            return
        self._recent.add(topic, payload, packet)
        if again and self._recent.came_in_this_packet():
            self.counts["duplicates"] += 1
        elif self._formats.lacks_metadata(levels, payload):
            self._keep_for_metadata(topic, payload)
        else:
            self._read(levels, payload, now_s, lossy=not packet)

    def frames(self, before_s: float = -math.inf, least: int = 1) -> list[Frame]:
        """Those that are complete, if they have `least` samples, and those that waited since before then."""
        frames, self._passing = self._passing, []
        if self._aligner.is_used:
            frames[:0] = map(_of_measurements, self._aligner.frames(before_s, least))
        if not self._rate_hz:
            for frame in frames:
                self._note_stamp(frame)
        if self._slow:
            terms = self.rate_hz, self._fed_s, self._naming.conditions
            frames = [_of_measurements(self._slow.joined(each, *terms)) for each in frames]
        return (
            frames if self._scaling.is_plain and not self.pace else list(map(self._scaling.applied, frames))
        )

    def saved(self) -> bytes | None:
        """All that a decoder needs to carry on, once the frames have been taken."""
        if not (self.ordered or self._slow):
            return None
        state = {
            "aligner": memory.saved_aligner(self._aligner),
            "recent": self._recent.saved(),
            "formats": self._formats.saved(),
            "units": self._scaling.stated_units,
            **self._slow.saved(),
            "terms": self._terms,
        }
        return orjson.dumps(state, lambda each: each.tolist() if isinstance(each, np.ndarray) else list(each))

    def restore(self, saved: bytes, now_s: float) -> None:
        state, self.was_away = orjson.loads(saved), True
        memory.restore_aligner(self._aligner, state["aligner"], now_s)
        self._formats.restore(state["formats"])
        self._recent, self._scaling.stated_units = memory.Recent(state["recent"]), state["units"]
        self._follow_stated_rate()
        if state["terms"] == self._terms:
            self._slow.restore(state, now_s)
        else:
            self._aligner.restart()

    def _read(self, levels: Path, payload: bytes, now_s: float, lossy: bool) -> None:
        try:
            kind, found, frame = self._formats.read(levels, payload)
        except InputError as error:
            if isinstance(error, UnbornError):
                self._ask_for_birth(levels, now_s)
            # Beside the numbers' topics there are often some that say "true" or "online".
            elif not self._one_topic and levels not in self._has_numbers and _WORD.fullmatch(payload):
                return
            raise
        if kind == "twin":
            is_used = self._take_own(levels, frame, found, now_s)
        else:
            is_used = False
            for reading in found:
                is_used |= self._take_foreign(kind, levels, reading, now_s, lossy)
        if is_used:
            self.format, self._used_s = self.format or kind, now_s
            if kind == "numbers" and len(self._has_numbers) < 4096:
                self._has_numbers.add(levels)
            return
        # Other topics of a wildcard, and other measurements of Telegraf, are no mistake beside ours.
        is_ours = self._one_topic and kind != "sparkplug" and not (found and found[0].context != levels)
        if is_ours or ((frame or (found and found[0].fresh)) and now_s - self._used_s > CLAIM_S):
            raise self._naming.unwanted() if frame or found else InputError("the message holds no numbers")

    def _take_foreign(self, kind: Format, levels: Path, reading: Reading, now_s: float, lossy: bool) -> bool:
        if self.pace:
            stated_hz = self._formats.cp_sens.rate_hz(levels) if kind == "cp-sens" else None
            is_slower = bool(stated_hz and self.rate_hz and stated_hz * SLOWER <= self.rate_hz)
            samples = reading.samples * reading.fresh
            plan = self._plan(
                reading.context, reading.keys, now_s, samples, is_slower or reading.samples == 1
            )
        else:
            plan = self._naming.plan(reading.context, reading.keys, now_s)
        if plan.placed:
            if not self.ordered:
                raise InputError(f"its samples come as {kind}, but those before came in our own format")
            if kind == "cp-sens":
                self._formats.cp_sens.check_rate(levels, self._aligner.rate_hz)
            self.format = kind
        if self.was_away and (plan.placed or kind == "sparkplug"):
            self.was_away = False
            if lossy and kind == "sparkplug":
                self._ask_for_birth(levels, now_s)
            elif lossy and reading.counter is None and not (self.is_timed or reading.time_s):
                self._aligner.restart()
        return self._take(plan, reading, now_s)

    def _take_own(self, levels: Path, frame: Frame | None, shorter: list[Reading], now_s: float) -> bool:
        if frame is None:
            return self._take_shorter(levels, frame, shorter, now_s)
        plan = self._plan(levels, tuple(frame.channels), now_s, samples := len(frame), samples == 1)
        is_used = bool(shorter) and self._take_shorter(levels, frame, shorter, now_s)
        if plan.placed:
            self.format = "twin"
            # It needs no aligning if no other topic can bring samples.
            if self._one_topic or not self.ordered or self._naming.lacks_only_conditions(plan):
                self._pass(plan, frame)
                return True
            self._note_stamp(frame)
        return self._take(plan, _reading_of(levels, frame), now_s) or is_used

    def _take_shorter(self, levels: Path, frame: Frame | None, shorter: list[Reading], now_s: float) -> bool:
        """Channels with fewer values than the frame must be slow ones, or of no use."""
        most = (len(frame) if frame else math.inf) / SLOWER
        beside = [
            (self._plan(levels, each.keys, now_s, each.samples, each.samples <= most), each)
            for each in shorter
        ]
        if wrong := next((reading for its, reading in beside if its.placed), None):
            raise unequal(wrong.keys[0], wrong.samples, frame)
        used = [self._take(*each, now_s) for each in beside]
        return any(used)

    def _plan(
        self, context: Path, keys: tuple[str, ...], now_s: float, samples: int, looks_slow: bool
    ) -> Plan:
        plan = self._naming.plan(context, keys, now_s, looks_slow)
        if self.pace:
            self.pace.count(plan, samples, looks_slow)
        return plan

    def _note_stamp(self, frame: Frame) -> None:
        if frame.time_s and all(frame.index > i and frame.time_s > t for i, t in self._stamps):
            self._stamps[1:] = [(frame.index, frame.time_s)]

    def _take(self, plan: Plan, reading: Reading, now_s: float) -> bool:
        if plan.unit != reading.unit and (reading.fresh or plan.held):
            plan.unit = reading.unit
            lanes = filter(None, (*plan.lanes, *dict(plan.held).values()))
            self._scaling.stated_units |= dict.fromkeys(lanes, plan.unit)
        if plan.placed and reading.fresh:
            if self._settings.time_at == "last" and reading.time_s and (rate_hz := self.rate_hz):
                reading = reading._replace(time_s=reading.time_s - (reading.samples - 1) / rate_hz)
            self._aligner.add(plan.lanes, reading, now_s, self._recent.came_before)
        for place, lane in plan.held:
            self._slow.add(lane, reading, place, self._aligner.latest, now_s)
        return plan.placed or bool(plan.held)

    def _recall(self, levels: Path, payload: bytes, now_s: float) -> None:
        """A retained message has old samples, but the slow values that still stand."""
        with suppress(InputError):
            check_size(payload)
            _, found, frame = self._formats.read(levels, payload)
            for reading in found + ([_reading_of(levels, frame)] if frame else []):
                plan = self._naming.plan(reading.context, reading.keys, now_s)
                self._take(plan, reading._replace(fresh=False), now_s)

    def _pass(self, plan: Plan, frame: Frame) -> None:
        if plan.lanes != tuple(frame.channels):
            lanes = dict(enumerate(plan.lanes)) | dict(plan.held)
            sent = enumerate(frame.channels.values())
            frame = Frame(frame.index, {lanes[at]: values for at, values in sent if lanes[at]}, frame.time_s)
        if plan.unit != "":
            plan.unit = ""
            self._scaling.stated_units |= dict.fromkeys(frame.channels, "")
        self._passing.append(frame)
        self.ordered = False

    def _keep_for_metadata(self, topic: str, payload: bytes) -> None:
        self.format, stream = "cp-sens", self._formats.cp_sens
        if not stream.early:
            self._complain("metadata", f"CP-SENS samples wait for their metadata; {cp_sens.NO_METADATA}")
        if not stream.keep(topic, payload):
            self.counts["rejected"] += len(stream.take_early()) - 1
            raise InputError(f"no CP-SENS metadata has come; {cp_sens.NO_METADATA}")

    def _describe(self, levels: Path, payload: bytes, now_s: float) -> None:
        if b"Analysis chain" not in payload:
            return
        check_size(payload)
        self._formats.cp_sens.learn(levels, parse(payload))
        self.format = "cp-sens"
        self._follow_stated_rate()
        for topic, block in self._formats.cp_sens.take_early():
            try:
                self._recent.add(topic, block, 0)
                self._read(tuple(topic.split("/")), block, now_s, lossy=False)
            except InputError as error:
                self.counts["rejected"] += 1
                self._complain("rejected", f"rejected a message: {error}")

    def _follow_stated_rate(self) -> None:
        """Slower channels are not the ones to judge a structure by."""
        if not self._rate_hz and not (self._aligner.rate_hz and self._aligner.done):
            stated = (each.rate_hz or 0 for each in self._formats.cp_sens.descriptions.values())
            self._aligner.rate_hz = max(stated, default=None)

    def _ask_for_birth(self, levels: Path, now_s: float) -> None:
        topic = f"{SPARKPLUG}/{levels[1]}/NCMD/{levels[3]}"
        if self._settings.rebirth and now_s - self._asked_s.get(topic, -math.inf) >= REBIRTH_EVERY_S:
            self._asked_s[topic] = now_s
            self.rebirths.append(topic)


def _of_measurements(frame: Frame) -> Frame:
    channels = {lane: measurements(values) for lane, values in frame.channels.items()}
    return Frame(frame.index, channels, frame.time_s)


def _reading_of(levels: Path, frame: Frame) -> Reading:
    values: Any = np.array(list(frame.channels.values())).T.ravel()
    return Reading(levels, tuple(frame.channels), values, frame.index, frame.time_s)

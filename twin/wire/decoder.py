"""From one asset's messages, in any format and on any topics, to frames. It has no clock and no socket."""

import math
import re
import zlib
from collections.abc import Collection
from typing import Any

import numpy as np
import orjson

from twin.errors import InputError
from twin.signals import Frame
from twin.wire import cp_sens, decode, memory
from twin.wire.aligner import Aligner
from twin.wire.formats import Formats
from twin.wire.limits import check_size
from twin.wire.naming import CLAIM_S, Naming
from twin.wire.reading import Complain, Path, Reading
from twin.wire.ruler import WRONG_RATE, roundest
from twin.wire.scaling import Scaling
from twin.wire.settings import Format, PayloadSettings
from twin.wire.sparkplug import UnbornError
from twin.wire.text import parse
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
    ) -> None:
        """Messages must be at `rate_hz`, if it is given. With no channels `wanted`, all are kept."""
        self._settings, self._complain, self._rate_hz = settings, complain, rate_hz or settings.rate_hz
        self._naming = Naming(settings, wanted)
        sources = [each.source for each in settings.channels.values() if each.source]
        self._formats = Formats(settings, [*self._naming.names, *sources], complain)
        self._scaling = Scaling(settings, self._naming.name_of)
        awaited = self._naming.names - {name for name, each in settings.channels.items() if each.hold}
        self._aligner = Aligner(self._rate_hz, awaited if wanted else None, complain)
        self._aligner.shown = self._naming.name_of
        self.counts = self._aligner.counts
        self.format: Format | None = None
        self.ordered = True
        """False while our own format comes on one topic: those frames pass as they were sent."""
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
    def others(self) -> list[str]:
        """Some of the names that were heard and are not wanted."""
        return list(self._naming.others)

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
        levels = tuple(topic.split("/"))
        if levels[-1] == "metadata" and (b"Analysis chain" in payload or topic not in self._settings.topic):
            self._describe(levels, payload, now_s)
            return
        # A retained sample is an old one, and Homie describes its topics on $name and the like.
        if (retained and "BIRTH/" not in topic) or (levels[-1].startswith("$") and not self._one_topic):
            return
        check_size(payload)
        if not self.ordered:
            self._pass(levels, decode(payload), now_s)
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
        frames, self._passing = self._aligner.frames(before_s, least) + self._passing, []
        for frame in frames:
            if frame.time_s and all(frame.index > i and frame.time_s > t for i, t in self._stamps):
                self._stamps[1:] = [(frame.index, frame.time_s)]
        return list(map(self._scaling.applied, frames))

    def saved(self) -> bytes | None:
        """All that a decoder needs to carry on, once the frames have been taken."""
        if not self.ordered:
            return None
        state = {
            "aligner": memory.saved_aligner(self._aligner),
            "recent": self._recent.saved(),
            "formats": self._formats.saved(),
            "units": self._scaling.stated_units,
            "held": self._scaling.held,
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
            self._scaling.held = state["held"]
        else:
            self._aligner.restart()

    def _read(self, levels: Path, payload: bytes, now_s: float, lossy: bool) -> None:
        was_away, self.was_away = self.was_away and lossy, False
        try:
            kind, found = self._formats.read(levels, payload)
        except InputError as error:
            if isinstance(error, UnbornError):
                self._ask_for_birth(levels, now_s)
            # Beside the numbers' topics there are often some that say "true" or "online".
            elif not self._one_topic and levels not in self._has_numbers and _WORD.fullmatch(payload):
                return
            raise
        if isinstance(found, Frame) and self._one_topic:
            self._pass(levels, found, now_s)
            self.format, self.ordered = kind, False
            return
        if isinstance(found, Frame):
            values: Any = np.array(list(found.channels.values())).T.ravel()
            found = [Reading(levels, tuple(found.channels), values, found.index, found.time_s)]
        if kind == "cp-sens" and self._naming.plan(levels, found[0].keys, now_s).placed:
            self._formats.cp_sens.check_rate(levels, self._aligner.rate_hz)
        if was_away and found and kind == "sparkplug":
            self._ask_for_birth(levels, now_s)
        elif was_away and found and found[0].counter is None and not (self.is_timed or found[0].time_s):
            self._aligner.restart()
        if sum(self._take(reading, now_s) for reading in found):
            self.format, self._used_s = kind, now_s
            if kind == "numbers" and len(self._has_numbers) < 4096:
                self._has_numbers.add(levels)
            return
        # Other topics of a wildcard, and other measurements of Telegraf, are no mistake beside ours.
        is_ours = self._one_topic and kind != "sparkplug" and not (found and found[0].context != levels)
        if is_ours or (found and found[0].fresh and now_s - self._used_s > CLAIM_S):
            raise self._naming.unwanted() if found else InputError("the message holds no numbers")

    def _take(self, reading: Reading, now_s: float) -> bool:
        plan = self._naming.plan(reading.context, reading.keys, now_s)
        for place, name in plan.held:
            self._scaling.held[name] = float(reading.values[place - len(reading.keys)])
        if plan.unit != reading.unit and (reading.fresh or plan.held):
            plan.unit = reading.unit
            lanes = filter(None, (*plan.lanes, *dict(plan.held).values()))
            self._scaling.stated_units |= dict.fromkeys(lanes, plan.unit)
        if plan.placed and reading.fresh:
            if self._settings.time_at == "last" and reading.time_s and (rate_hz := self.rate_hz):
                reading = reading._replace(time_s=reading.time_s - (reading.samples - 1) / rate_hz)
            self._aligner.add(plan.lanes, reading, now_s, self._recent.came_before)
        return plan.placed or bool(plan.held)

    def _pass(self, levels: Path, frame: Frame, now_s: float) -> None:
        plan = self._naming.plan(levels, tuple(frame.channels), now_s)
        lanes = dict(enumerate(plan.lanes)) | dict(plan.held)
        channels = {
            lanes[place]: values for place, values in enumerate(frame.channels.values()) if lanes[place]
        }
        if not channels:
            raise self._naming.unwanted()
        self._scaling.stated_units |= dict.fromkeys(channels, "")
        self._passing.append(Frame(frame.index, channels, frame.time_s))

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

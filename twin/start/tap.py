"""One asset's messages through its decoder, with a count of what was unusable."""

import math
import time
from collections.abc import Sequence

import numpy as np

from twin.errors import InputError
from twin.service.settings import REORDER_S
from twin.signals import Frame
from twin.signals.recording import RATE_TOLERANCE
from twin.start.hearing import Message
from twin.wire.decoder import Decoder
from twin.wire.pace import TELLING_VALUES
from twin.wire.reading import Complain
from twin.wire.ruler import roundest
from twin.wire.settings import PayloadSettings
from twin.wire.sparkplug import UnbornError

_KEPT_STAMPS, _MOST = 256, 0.7
_PLAIN_VALUES, _OPENING_BYTES, _MESSAGE_BYTES = 256, 32 * 2**20, 300


class Tap:
    """It listens for a while before it gives frames, and begins again if some channels turn out slow."""

    def __init__(self, settings: PayloadSettings, complain: Complain = lambda _kind, _text: None) -> None:
        self.decoder, self._complain = Decoder(settings, complain=self.complain), complain
        self._settings, self._given_hz = settings, settings.rate_hz
        self._opening: list[Message] | None = []
        self._opening_bytes, self._unsaid = 0, list[tuple[str, str]]()
        self.messages = self.rejected = 0
        self.problem: str | None = None
        self.first_s: float | None = None
        self.lacks_birth = self._awaits_metadata = False
        self._fed_s = 0.0
        self._stamps: list[tuple[int, float]] = []

    def complain(self, kind: str, text: str) -> None:
        self.problem, self._awaits_metadata = text, kind == "metadata"
        if self._opening is None or not self.decoder.pace:
            self._complain(kind, text)
        else:
            self._unsaid.append((kind, text))

    def feed(self, messages: Sequence[Message]) -> None:
        self._fed_s = time.monotonic()
        if self._opening is not None and self.decoder.pace:
            self._opening += messages
            self._opening_bytes += sum(len(message.payload) + _MESSAGE_BYTES for message in messages)
        for topic, payload, retained, self._fed_s, packet, again in messages:
            if not retained:
                self.messages, self.first_s = self.messages + 1, self.first_s or self._fed_s
            try:
                self.decoder.feed(topic, payload, retained, self._fed_s, packet, again)
            except InputError as error:
                self.rejected += 1
                self.lacks_birth |= isinstance(error, UnbornError)
                self.complain("rejected", f"{topic}: {error}")

    def frames(self, before_s: float | None = None) -> list[Frame]:
        """What is complete, and what has waited long enough for the rest."""
        before_s = self._fed_s - REORDER_S if before_s is None else before_s
        if not self._end_opening(before_s):
            return []
        frames = self.decoder.frames(before_s)
        if frames and self._awaits_metadata:
            self.problem = None
        if len(self._stamps) < _KEPT_STAMPS and not self.decoder.ordered:
            self._stamps += [(frame.index, frame.time_s) for frame in frames if frame.time_s is not None]
        return frames

    def _end_opening(self, before_s: float) -> bool:
        if self._opening is None or not (pace := self.decoder.pace):
            return True
        is_telling = pace.most >= TELLING_VALUES and (self.first_s or math.inf) <= before_s
        is_plain = not self.decoder.ordered and pace.most >= _PLAIN_VALUES
        if not (is_telling or is_plain or self._opening_bytes > _OPENING_BYTES or before_s == math.inf):
            if not pace.most:
                self._say()
            return False
        messages, self._opening = self._opening, None
        if not pace.has_slow:
            pace.settle(pace.fast)
            self._say()
            return True
        self.decoder, self.problem = Decoder(self._settings, complain=self.complain), None
        assert self.decoder.pace
        self.decoder.pace.settle(pace.fast)
        self.messages = self.rejected = 0
        self.feed(messages)
        return True

    def _say(self) -> None:
        while self._unsaid:
            self._complain(*self._unsaid.pop(0))

    @property
    def stamped_hz(self) -> float | None:
        """The rate that most of our own frames' stamps agree on, whatever pauses and restarts lie between."""
        steps = np.diff(np.reshape(self._stamps, (-1, 2)), axis=0)
        if len(steps := steps[(steps > 0).all(axis=1)]) < 2:
            return None
        rates_hz = steps[:, 0] / steps[:, 1]
        if (agreeing := np.abs(rates_hz / np.median(rates_hz) - 1) < RATE_TOLERANCE).mean() < _MOST:
            return None
        samples, seconds = steps[agreeing].sum(axis=0)
        return roundest(float(samples / seconds), RATE_TOLERANCE / 100)

    @property
    def rate_hz(self) -> float | None:
        return self._given_hz or self.stamped_hz or self.decoder.rate_hz

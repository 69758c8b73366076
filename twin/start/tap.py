"""One asset's messages through its decoder, with a count of what was unusable."""

import time
from collections.abc import Iterable

import numpy as np

from twin.errors import InputError
from twin.service.settings import REORDER_S
from twin.signals import Frame
from twin.signals.recording import RATE_TOLERANCE
from twin.start.hearing import Message
from twin.wire.decoder import Decoder
from twin.wire.reading import Complain
from twin.wire.ruler import roundest
from twin.wire.settings import PayloadSettings
from twin.wire.sparkplug import UnbornError

_KEPT_STAMPS, _MOST = 256, 0.7


class Tap:
    def __init__(self, settings: PayloadSettings, complain: Complain = lambda _kind, _text: None) -> None:
        self.decoder, self._complain = Decoder(settings, complain=self.complain), complain
        self._given_hz = settings.rate_hz
        self.messages = self.rejected = 0
        self.problem: str | None = None
        self.first_s: float | None = None
        self.lacks_birth = self._awaits_metadata = False
        self._fed_s = 0.0
        self._stamps: list[tuple[int, float]] = []

    def complain(self, kind: str, text: str) -> None:
        self.problem, self._awaits_metadata = text, kind == "metadata"
        self._complain(kind, text)

    def feed(self, messages: Iterable[Message]) -> None:
        self._fed_s = time.monotonic()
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
        frames = self.decoder.frames(self._fed_s - REORDER_S if before_s is None else before_s)
        if frames and self._awaits_metadata:
            self.problem = None
        if len(self._stamps) < _KEPT_STAMPS and not self.decoder.ordered:
            self._stamps += [(frame.index, frame.time_s) for frame in frames if frame.time_s is not None]
        return frames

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

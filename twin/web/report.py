"""The dashboard's views of a fit or a replay, as one HTML file that needs no server or network."""

from collections.abc import Callable, Sequence
from pathlib import Path

from twin.alarms.limits import Limit
from twin.files import replacing
from twin.findings import Report
from twin.models import Model
from twin.outputs.fatigue import FlightSum
from twin.replaying import Outcome
from twin.web.page import render
from twin.web.playback import CLOSE_UP_BYTES, Playback


class HtmlReport:
    def __init__(self, model: Model, title: str, limits: Sequence[Limit] = ()) -> None:
        self._model, self._title, self._limits = model, title, limits
        self._playbacks: list[Playback] = []

    def follow(self, name: str, start_s: float = 0.0) -> Callable[[Report], None]:
        """Start another recording, whose first sample is at `start_s`, and return what takes its reports."""
        self._playbacks.append(Playback(self._model, name, start_s, self._limits))
        for playback in self._playbacks:
            playback.shrink(CLOSE_UP_BYTES // len(self._playbacks))
        return self._playbacks[-1].add

    def conclude(self, outcome: Outcome) -> None:
        """The recording followed last has ended: show its notes."""
        self._playbacks[-1].notes = outcome.notes

    def write(self, path: Path, backtest: object = None) -> None:
        flown = FlightSum()
        for playback in self._playbacks:
            flown = playback.summed(flown)
        data = {
            "title": self._title,
            "summary": self._model.summary.lines(),
            "fatigue": None if self._model.wear_key is None else flown.fatigue,
            "backtest": backtest,
            "recordings": [playback.result() for playback in self._playbacks],
        }
        with replacing(path) as file:
            file.write(render("report", data).encode())

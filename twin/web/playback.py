"""A replayed recording, kept small enough for a page however long it is."""

from collections.abc import Sequence

from twin.alarms.alarm import DatedDiagnosis
from twin.alarms.limits import Limit
from twin.findings import Report
from twin.models import Model
from twin.outputs.fatigue import Flight, FlightSum
from twin.outputs.plots.plot_data import Json, PlotData
from twin.outputs.plots.reel import Reel
from twin.outputs.plots.timeline import Timeline
from twin.outputs.timed import TimedReport
from twin.outputs.trends import Thinned, condition_units
from twin.replaying import Outcome
from twin.signals import Singles, Wear
from twin.web.trend_view import trend_view

ROWS, TREND_ROWS = 1024, 512
CLOSE_UP_BYTES = 3_000_000
ALARM_CLOSE_UPS = 8


class Playback:
    """Peaks over the whole recording, and close-ups at even steps and at its first alarms."""

    def __init__(self, model: Model, name: str, origin_s: float = 0.0, limits: Sequence[Limit] = ()) -> None:
        self._model, self._origin_s, self._limits = model, origin_s, limits
        self._trends = Thinned(TREND_ROWS)
        self._data = PlotData(model)
        self._outcome = Outcome(name, model.rate_hz)
        self._timeline: Timeline | None = None
        self._close_ups: dict[int, tuple[float, Singles]] = {}
        self._pinned: set[int] = set()
        self._stride = 1
        self._budget_bytes = CLOSE_UP_BYTES
        self._reel = Reel(len(model.outputs), model.block_samples)
        self._pictured = False
        self._flights: dict[int, Wear] = {}
        self.notes: Sequence[str] = ()

    def add(self, report: Report) -> None:
        self._outcome.add(report)
        if not len(report.ends):
            return
        blocks, spans_s, peaks = self._data.rows(report, self._origin_s)
        self._timeline = self._timeline or Timeline(ROWS, peaks.shape[1], 1, sliding=False)
        self._timeline.add(blocks, spans_s, peaks)
        self._flights |= {wear.start: wear for wear in report.wear}
        for reading in report.readings:
            self._trends.add(self._time_of(reading.index), reading, condition_units(self._model))
        if report.pictures:
            self._pictured = True
            self._reel.add(TimedReport(report, self._origin_s, self._outcome.rate_hz))
            self.shrink(self._budget_bytes)
        raised = {finding.index for finding in report.findings if finding.change == "raised"}
        for row, (block, end) in enumerate(zip(blocks.tolist(), report.ends.tolist(), strict=True)):
            if end in raised and len(self._pinned) < ALARM_CLOSE_UPS:
                self._pinned.add(block)
            if self._wanted(block):
                self._close_ups[block] = float(spans_s[row, 1]), self._data.close_up(report.trace, row)
                self.shrink(self._budget_bytes)

    def shrink(self, budget_bytes: int) -> None:
        """Thin the close-ups and pictures until they fit, now and from now on."""
        self._budget_bytes = budget_bytes
        if self._pictured:
            self._reel.shrink(budget_bytes * 2 // 3)
            budget_bytes //= 3
        each_bytes = self._data.latest_close_up.nbytes or 1
        while len(self._close_ups) - len(self._pinned) > max(2, budget_bytes // each_bytes):
            self._stride *= 2
            self._close_ups = {block: each for block, each in self._close_ups.items() if self._wanted(block)}

    def result(self) -> Json:
        """The replay line, with its alarms on the plots' clock, and the plots."""
        line = self._outcome.line()
        for alarm, found in zip(line["alarms"], self._outcome.alarms, strict=True):
            alarm["diagnosis"] = found.diagnosis and DatedDiagnosis.of(found.diagnosis, self._time_of)
            alarm["time"] = self._origin_s + alarm["t"]
            if alarm["cleared"] is not None:
                alarm["cleared"] += self._origin_s
        view = self._data.view(self._timeline, list(self._close_ups.values()))
        return line | {
            "view": view
            | {
                "pictures": self._reel.view(every_shot=True),
                "trends": trend_view(self._trends.trends, self._limits),
            },
            "warnings": list(self.notes),
            "flights": [self._flight(wear).as_dict() for wear in self._flights.values()],
            "fatigue": self.summed(FlightSum()).fatigue,
        }

    def summed(self, flown: FlightSum) -> FlightSum:
        """That sum, with this recording's flights added."""
        for wear in self._flights.values():
            flown = flown.plus(wear, self._outcome.rate_hz)
        return flown

    def _flight(self, wear: Wear) -> Flight:
        rate_hz = self._outcome.rate_hz
        start_s = self._origin_s + wear.start / rate_hz
        return Flight.of(wear, rate_hz, start_s, "landed" if wear.landed else "cut-short")

    def _time_of(self, index: int) -> float:
        return self._origin_s + index / self._model.rate_hz

    def _wanted(self, block: int) -> bool:
        return block % self._stride == 0 or block in self._pinned

"""What the dashboard remembers of live assets."""

import math
import threading
from collections import deque
from typing import TYPE_CHECKING

from twin.outputs.plots.plot_data import Json, PlotData
from twin.outputs.plots.reel import Reel
from twin.outputs.plots.timeline import Timeline
from twin.outputs.timed import TimedReport
from twin.signals import Singles

if TYPE_CHECKING:
    from twin.models import Model

ROWS = 480
BLOCKS_PER_ROW = (1, 30, 720)
"""With blocks of 1/8 s, the three spans are a minute, half an hour and twelve hours."""
TREND_POINTS = 30
SHOTS = 8
"""The worst picture is chosen among so many, which together cover the shortest span."""
SMALL_FLEET, WATCHED = 64, 16


class History:
    """Plots over three spans of time, in constant memory. One thread may add while others read."""

    def __init__(self, model: "Model") -> None:
        self._data = PlotData(model)
        self._reel = Reel(len(model.outputs), model.block_samples, ROWS // SHOTS)
        self._lock = threading.Lock()
        self._timelines: list[Timeline] = []
        self._close_ups: list[tuple[float, Singles]] = []

    def add(self, timed: TimedReport) -> None:
        report = timed.report
        if not len(report.ends):
            return
        with self._lock:
            blocks, spans_s, peaks = self._data.rows(report, timed.origin_s)
            if not self._timelines:
                self._timelines = [
                    Timeline(ROWS, peaks.shape[1], each, sliding=True) for each in BLOCKS_PER_ROW
                ]
            for timeline in self._timelines:
                timeline.add(blocks, spans_s, peaks)
            self._close_ups = [(float(spans_s[-1, 1]), self._data.latest_close_up)]
            if report.pictures:
                self._reel.add(timed)
                self._reel.forget(SHOTS)

    def view(self, span: int) -> Json:
        """The plots over one of the spans, 0 being the shortest."""
        with self._lock:
            view = self._data.view(self._timelines[span] if self._timelines else None, self._close_ups)
            view["pictures"] = self._reel.view(every_shot=False)
        return view | {"spans_s": [ROWS * each * self._data.block_s for each in BLOCKS_PER_ROW]}


class Trend:
    """The highest scores over the shortest span, for the fleet overview."""

    def __init__(self, model: "Model") -> None:
        self.model, self._step_samples = model, model.block_samples * ROWS // TREND_POINTS
        self.peaks: deque[float | None] = deque(maxlen=TREND_POINTS)
        self._step = -1

    def add(self, timed: TimedReport) -> None:
        peaks = self.peaks
        for end, score in zip(timed.report.ends.tolist(), timed.report.score.tolist(), strict=True):
            if (step := (end - 1) // self._step_samples) != self._step:
                self._step = step
                peaks.append(None)
            if score >= (peaks[-1] or -math.inf):
                peaks[-1] = max(round(score, 2), 0.0)


class Histories:
    """Every asset's trend, and the plots of those that someone is likely to look at.

    Plots cost about as much as judging. So a large fleet has them only for the assets that were last opened
    or raised an alarm.
    """

    def __init__(self) -> None:
        self._trends: dict[str, Trend] = {}
        self._histories: dict[str, History] = {}
        self._wanted: dict[str, None] = {}
        self._lock = threading.Lock()

    def add(self, name: str, model: "Model", timed: TimedReport) -> None:
        if not (trend := self._trends.get(name)) or trend.model is not model:
            trend = self._trends[name] = Trend(model)
            self._histories.pop(name, None)
        trend.add(timed)
        if timed.report.findings:
            self._want(name)
        if name in self._wanted or len(self._trends) <= SMALL_FLEET:
            if name not in self._histories:
                self._histories[name] = History(model)
            self._histories[name].add(timed)
        else:
            self._histories.pop(name, None)

    def trend(self, name: str) -> list[float | None]:
        return list(trend.peaks) if (trend := self._trends.get(name)) else []

    def view(self, name: str, model: "Model", span: int) -> Json:
        self._want(name)
        return (self._histories.get(name) or History(model)).view(span)

    def _want(self, name: str) -> None:
        with self._lock:
            self._wanted.pop(name, None)
            self._wanted[name] = None
            if len(self._wanted) > WATCHED:
                del self._wanted[next(iter(self._wanted))]

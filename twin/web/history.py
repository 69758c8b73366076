"""What the dashboard remembers of one live asset."""

import threading
from collections import deque
from typing import TYPE_CHECKING

from twin.outputs.timed import TimedReport
from twin.signals import Singles
from twin.web.plot_data import Json, PlotData
from twin.web.reel import Reel
from twin.web.timeline import Timeline

if TYPE_CHECKING:
    from twin.models import Model

ROWS = 480
BLOCKS_PER_ROW = (1, 30, 720)
"""With blocks of 1/8 s, the three spans are a minute, half an hour and twelve hours."""
TREND_POINTS = 30
SHOTS = 8
"""The worst picture is chosen among so many, which together cover the shortest span."""


class History:
    """Plots over three spans of time, in constant memory. One thread may add while others read."""

    def __init__(self, model: "Model") -> None:
        self.model = model
        self._data = PlotData(model)
        self._reel = Reel(len(model.outputs), model.block_samples, ROWS // SHOTS)
        self._lock = threading.Lock()
        self._timelines: list[Timeline] = []
        self._close_ups: list[tuple[float, Singles]] = []
        self._trend: deque[float | None] = deque(maxlen=TREND_POINTS)
        self._trend_step = -1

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
            for block, judged, score in zip(
                blocks.tolist(), report.judged, report.score.tolist(), strict=True
            ):
                self._follow_trend(block * TREND_POINTS // ROWS, score if judged else None)

    def trend(self) -> list[float | None]:
        """The highest scores over the shortest span, for the fleet overview."""
        with self._lock:
            return list(self._trend)

    def view(self, span: int) -> Json:
        """The plots over one of the spans, 0 being the shortest."""
        with self._lock:
            view = self._data.view(self._timelines[span] if self._timelines else None, self._close_ups)
            view["pictures"] = self._reel.view(every_shot=False)
        return view | {"spans_s": [ROWS * each * self._data.block_s for each in BLOCKS_PER_ROW]}

    def _follow_trend(self, step: int, score: float | None) -> None:
        if step != self._trend_step:
            self._trend_step = step
            self._trend.append(None)
        if score is not None:
            self._trend[-1] = max(round(score, 2), self._trend[-1] or 0.0)

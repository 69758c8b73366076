"""Trends as the page plots them. static/trends.js reads this layout."""

from collections.abc import Sequence

import numpy as np

from twin.alarms.limits import Limit, bounds_on
from twin.outputs.plots.plot_data import Json, packed
from twin.outputs.trends import Trends

POINTS = 600


def trend_view(trends: Trends, limits: Sequence[Limit]) -> Json:
    """Series with no reading in this span are left out."""
    if len(trends.times_s):
        trends = trends.pooled(float(np.ptp(trends.times_s)) / POINTS or 1.0)
    figures, present = trends.figures, trends.sums[..., -1] > 0
    rows, shown = np.flatnonzero(present.any(axis=0)), []
    for row in rows.tolist():
        series, baseline = trends.series[row], float(figures[present[:, row], row, -1][-1])
        bounds = bounds_on(limits, series.mode, series.quantity, baseline) if series.mode else ()
        shown.append(series._asdict() | {"limits": [bound.value for bound in bounds]})
    return {"series": shown, "times_s": trends.times_s.round(3).tolist(), "figures": packed(figures[:, rows])}

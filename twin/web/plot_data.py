"""Reports as the rows and close-ups that the page plots. static/plot-data.js reads this layout."""

from base64 import b64encode
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from twin.findings import Report, Trace
from twin.outputs.decimation import SPECTRUM_BANDS, block_peaks, spectral_peaks
from twin.signals import Floats, Integers, Singles
from twin.web.timeline import Timeline

if TYPE_CHECKING:
    from twin.models import Model

Json: TypeAlias = dict[str, Any]

CLOSE_UP_SAMPLES = 256


class PlotData:
    """A row is the score, the spectral evidence of each band, then five ranges for each name.

    The ranges are of the measurement, the prediction, its interval, the error and the error's interval.
    They are stored as all the negated lower ends, then all the upper ends.
    """

    def __init__(self, model: "Model") -> None:
        self._model = model
        self._names: tuple[str, ...] = ()
        self._bands_hz: Floats = np.empty(0)
        self.block_s: float = model.block_samples / model.rate_hz

    def rows(self, report: Report, origin_s: float) -> tuple[Integers, Floats, Singles]:
        """What `Timeline.add` takes, for a report of at least one block."""
        self._names = report.trace.names
        blocks = len(report.ends)
        evidence = np.full((blocks, SPECTRUM_BANDS), np.nan)
        for spectrum in report.spectra:
            self._bands_hz, values = spectral_peaks(spectrum)
            evidence[np.searchsorted(report.ends[:-1], spectrum.index), : len(values)] = values
        peaks = block_peaks(report.trace)
        error = peaks.measured - peaks.mean
        lower = np.concatenate([peaks.measured, peaks.mean, peaks.low, error, peaks.low - peaks.mean], axis=2)
        upper = np.concatenate(
            [peaks.measured, peaks.mean, peaks.high, error, peaks.high - peaks.mean], axis=2
        )
        columns = [report.score[:, None], evidence, -np.fmin.reduce(lower, 1), np.fmax.reduce(upper, 1)]
        spans_s = origin_s + report.ends[:, None] / self._model.rate_hz - (self.block_s, 0)
        return (report.ends - 1) // self._model.block_samples, spans_s, _singles(np.hstack(columns))

    def view(self, timeline: Timeline | None, close_ups: list[tuple[float, Singles]]) -> Json:
        """Everything the plots need. Each close-up comes with the time of its end."""
        spans_s, peaks = timeline.rows() if timeline else (np.empty((0, 2)), np.empty(0))
        outputs = self._model.outputs
        return {
            "rate_hz": self._model.rate_hz,
            "row_s": self.block_s * (timeline.blocks_per_row if timeline else 1),
            "channels": [
                {"name": name, "unit": self._model.units.get(name, "") if name in outputs else "N"}
                for name in self._names or outputs
            ],
            "outputs": len(outputs),
            "band_columns": SPECTRUM_BANDS,
            "bands_hz": self._bands_hz.tolist(),
            "starts_s": spans_s[:, 0].round(6).tolist(),
            "ends_s": spans_s[:, 1].round(6).tolist(),
            "rows": _packed(peaks),
            "close_ups": [{"end_s": end_s, "samples": _packed(samples)} for end_s, samples in close_ups],
        }


def close_up(trace: Trace, block: int) -> Singles:
    """The end of a block at the full rate, as (measured/mean/low/high, samples, names)."""
    parts = trace.measured, trace.mean, trace.low, trace.high
    return _singles(np.array([part[block, -CLOSE_UP_SAMPLES:] for part in parts]))


def _singles(values: Floats) -> Singles:
    with np.errstate(over="ignore"):
        return values.astype(np.float32)


def _packed(values: Floats) -> str:
    return b64encode(np.ascontiguousarray(values, "<f4").data).decode()

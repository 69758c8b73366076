"""Reports as the rows and close-ups that the page plots. static/plot-data.js reads this layout."""

from base64 import b64encode
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from twin.findings import Report, Trace
from twin.outputs.decimation import SPECTRUM_BANDS, block_peaks, spectral_peaks
from twin.outputs.plots.timeline import Timeline
from twin.signals import Floats, Integers, Singles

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
        self._measured = False
        self._before = self._tail = np.empty(0, np.float32)
        self.block_s: float = model.block_samples / model.rate_hz

    def rows(self, report: Report, origin_s: float) -> tuple[Integers, Floats, Singles]:
        """What `Timeline.add` takes, for a report of at least one block."""
        self._names = report.trace.names
        blocks, self._before = len(report.ends), self._tail
        self._tail = self.close_up(report.trace, blocks - 1)
        evidence = np.full((blocks, SPECTRUM_BANDS), np.nan)
        for spectrum in report.spectra:
            self._bands_hz, values = spectral_peaks(spectrum)
            evidence[np.searchsorted(report.ends[:-1], spectrum.index), : len(values)] = values
        peaks = block_peaks(report.trace)
        self._measured = self._measured or bool(np.isfinite(peaks.measured).any())
        error = peaks.measured - peaks.mean
        lower = np.concatenate([peaks.measured, peaks.mean, peaks.low, error, peaks.low - peaks.mean], axis=2)
        upper = np.concatenate(
            [peaks.measured, peaks.mean, peaks.high, error, peaks.high - peaks.mean], axis=2
        )
        columns = [report.score[:, None], evidence, -np.fmin.reduce(lower, 1), np.fmax.reduce(upper, 1)]
        spans_s = origin_s + report.ends[:, None] / self._model.rate_hz - (self.block_s, 0)
        return (report.ends - 1) // self._model.block_samples, spans_s, _singles(np.hstack(columns))

    def close_up(self, trace: Trace, block: int) -> Singles:
        """Up to the end of a block of the last report, as (measured/mean/low/high, samples, names)."""
        first = max(0, block - (CLOSE_UP_SAMPLES - 1) // trace.mean.shape[1])
        parts = trace.measured, trace.mean, trace.low, trace.high
        samples = _singles(np.array([np.concatenate(part[first : block + 1]) for part in parts]))
        if samples.shape[1] < CLOSE_UP_SAMPLES and self._before.size:
            samples = np.concatenate([self._before, samples], axis=1)
        return samples[:, -CLOSE_UP_SAMPLES:].copy()

    @property
    def latest_close_up(self) -> Singles:
        return self._tail

    def view(self, timeline: Timeline | None, close_ups: list[tuple[float, Singles]]) -> Json:
        """Everything the plots need. Each close-up comes with the time of its end."""
        spans_s, peaks = timeline.rows() if timeline else (np.empty((0, 2)), np.empty(0))
        model, outputs = self._model, self._model.outputs
        return {
            "rate_hz": self._model.rate_hz,
            "row_s": self.block_s * (timeline.blocks_per_row if timeline else 1),
            "channels": [
                {
                    "name": name,
                    "unit": model.units.get(name, "") if name in outputs else model.twin.derived_unit,
                }
                for name in self._names or outputs
            ],
            "outputs": len(outputs),
            "measured": self._measured,
            "judges": model.false_alarm_hours is not None,
            "spectra": model.observer is not None,
            "wears": model.wear_key is not None,
            "band_columns": SPECTRUM_BANDS,
            "bands_hz": self._bands_hz.tolist(),
            "starts_s": spans_s[:, 0].round(6).tolist(),
            "ends_s": spans_s[:, 1].round(6).tolist(),
            "rows": packed(peaks),
            "close_ups": [{"end_s": end_s, "samples": packed(samples)} for end_s, samples in close_ups],
        }


def _singles(values: Floats) -> Singles:
    with np.errstate(over="ignore"):
        return values.astype(np.float32)


def packed(values: Floats) -> str:
    return b64encode(np.ascontiguousarray(values, "<f4").tobytes()).decode()

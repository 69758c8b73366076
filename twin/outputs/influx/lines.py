"""Reports and alarms as line protocol. A line depends on the data alone, so writing it twice is harmless."""

from collections.abc import Iterator
from math import isfinite

import numpy as np

from twin.alarms.alarm import Alarm, Change
from twin.findings import Report
from twin.outputs.decimation import block_peaks, spectral_peaks
from twin.outputs.timed import TimedReport

FORMAT_VERSION = 1

# Line protocol has no escape for control characters, and its versions disagree on a backslash in a tag.
# Both become the Unicode characters that depict them.
_CONTROLS = {code: chr(0x2400 + code) for code in range(0x20)}
_TAG = _CONTROLS | str.maketrans({",": r"\,", "=": r"\=", " ": r"\ ", "\\": "\uff3c"})
_TEXT = _CONTROLS | str.maketrans({'"': r"\"", "\\": r"\\"})


def report_lines(asset: str, timed: TimedReport) -> bytes:
    """Health scores, the peaks of the signals, and spectral evidence."""
    origin_ns = _nanoseconds(timed.origin_s)
    tag = asset.translate(_TAG)
    return "".join(
        f"{point} {origin_ns + round(index * 1e9 / timed.rate_hz)}\n"
        for points in (_health, _signals, _spectra)
        for point, index in points(tag, timed.report)
    ).encode()


def alarm_lines(alarm: Alarm, change: Change) -> bytes:
    """One change of an alarm, at the time when it happened."""
    times_s = {
        "escalated": alarm.escalated_time,
        "acknowledged": alarm.acknowledged_at,
        "resolved": alarm.resolved_time,
    }
    tags = {"asset": alarm.asset, "kind": alarm.kind, "state": change}
    texts = {"id": alarm.id, "severity": alarm.severity, "message": alarm.message}
    series = ",".join(f"{key}={value.translate(_TAG)}" for key, value in tags.items())
    fields = ",".join(f'{key}="{value.translate(_TEXT)}"' for key, value in texts.items())
    return f"twin_alarm,{series} {fields} {_nanoseconds(times_s.get(change) or alarm.time)}\n".encode()


def _nanoseconds(time_s: float) -> int:
    # A float holds today's Unix time to the microsecond only.
    return round(time_s * 1e6) * 1000


def _numbers(**fields: float) -> str:
    """InfluxDB refuses NaN and infinity, so such a field is left out."""
    return ",".join([f"{key}={value:.9g}" for key, value in fields.items() if isfinite(value)])


def _health(asset: str, report: Report) -> Iterator[tuple[str, int]]:
    columns = report.ends, report.judged, report.score, report.rarity_hours
    for end, judged, score, rarity_hours in zip(*(column.tolist() for column in columns), strict=True):
        fields = _numbers(judged=judged, score=score, rarity_hours=rarity_hours, format=FORMAT_VERSION)
        yield f"twin_health,asset={asset} {fields}", end


def _signals(asset: str, report: Report) -> Iterator[tuple[str, int]]:
    if not len(report.ends):
        return
    peaks = block_peaks(report.trace)
    indices = peaks.offsets + (report.ends - report.trace.measured.shape[1])[:, None, None]
    values = np.stack([peaks.measured, peaks.mean, peaks.low, peaks.high], axis=-1)
    for column, name in enumerate(report.trace.names):
        series = f"twin_signal,asset={asset},channel={name.translate(_TAG)}"
        rows = values[:, :, column].reshape(-1, 4).tolist()
        samples = dict(zip(indices[:, :, column].ravel().tolist(), rows, strict=True))
        for index, (measured, predicted, low, high) in samples.items():
            if fields := _numbers(measured=measured, predicted=predicted, low=low, high=high):
                yield f"{series} {fields}", index


def _spectra(asset: str, report: Report) -> Iterator[tuple[str, int]]:
    for spectrum in report.spectra:
        centres_hz, evidence = spectral_peaks(spectrum)
        for centre_hz, value in zip(centres_hz.tolist(), evidence.tolist(), strict=True):
            if isfinite(value):
                yield f"twin_spectrum,asset={asset},hz={centre_hz:.6g} evidence={value:.4g}", spectrum.index

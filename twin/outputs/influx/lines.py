"""Reports and alarms as line protocol. A line depends on the data alone, so writing it twice is harmless."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import chain, product
from math import isfinite

from twin.alarms.alarm import Alarm, Change
from twin.alarms.wording import time_of_change
from twin.findings import Estimate, Report, Shift
from twin.outputs.decimation import Records, block_peaks, pooled, spectral_peaks
from twin.outputs.fatigue import Fatigue, FlightSum
from twin.outputs.timed import TimedReport

FORMAT_VERSION = 1
SIGNAL_STEP_S = 2
"""Signals keep their extremes in each step of this length."""
PICTURE_STEP_S = 60
PICTURE_CELLS = 12
"""Along each side. Every cell is a series, which the database keeps an index of."""

# Line protocol has no escape for control characters, and its versions disagree on a backslash in a tag.
# Both become the Unicode characters that depict them.
_CONTROLS = {code: chr(0x2400 + code) for code in range(0x20)}
_TAG = _CONTROLS | str.maketrans({",": r"\,", "=": r"\=", " ": r"\ ", "\\": "\uff3c"})
_TEXT = _CONTROLS | str.maketrans({'"': r"\"", "\\": r"\\"})


def report_lines(asset: str, timed: TimedReport, records: Records | None = None) -> bytes:
    """All that a report holds, thinned. Keep an asset's `records` for fewer lines."""
    origin_ns = _nanoseconds(timed.origin_s)
    tag, report = _tag(asset), timed.report
    records = records or Records()
    points = chain(
        _health(tag, report),
        _signals(tag, timed, records),
        _spectra(tag, report),
        _pictures(tag, timed, records),
        _flights(tag, timed),
        _readings(tag, report),
        _diagnoses(tag, timed),
    )
    lines = [f"{point} {origin_ns + round(index * 1e9 / timed.rate_hz)}\n" for point, index in points]
    return "".join(lines).encode()


def alarm_lines(alarm: Alarm, change: Change) -> bytes:
    """One change of an alarm, at the time when it happened."""
    tags = {"asset": alarm.asset, "kind": alarm.kind, "state": change}
    texts = {"id": alarm.id, "severity": alarm.severity, "message": alarm.summary}
    series = ",".join(f"{key}={_tag(value)}" for key, value in tags.items())
    return f"twin_alarm,{series} {_texts(**texts)} {_nanoseconds(time_of_change(alarm, change))}\n".encode()


def fatigue_line(asset: str, total: Fatigue, time_s: float) -> bytes:
    """The sum of an airframe's flights as it stood then."""
    series = f"twin_fatigue,asset={_tag(asset)}"
    return f"{series} {_numbers(**vars(total))} {_nanoseconds(time_s)}\n".encode()


@lru_cache(maxsize=2**14)
def _tag(text: str) -> str:
    return text.translate(_TAG)


def _nanoseconds(time_s: float) -> int:
    # A float holds today's Unix time to the microsecond only.
    return round(time_s * 1e6) * 1000


def _numbers(**fields: float) -> str:
    """InfluxDB refuses NaN and infinity, so such a field is left out."""
    return ",".join([f"{key}={value:.9g}" for key, value in fields.items() if isfinite(value)])


def _texts(**fields: str) -> str:
    return ",".join(f'{key}="{value.translate(_TEXT)}"' for key, value in fields.items())


def _health(asset: str, report: Report) -> Iterator[tuple[str, int]]:
    columns = report.ends, report.judged, report.score, report.rarity_hours
    for end, judged, score, rarity_hours in zip(*(column.tolist() for column in columns), strict=True):
        fields = _numbers(judged=judged, score=score, rarity_hours=rarity_hours, format=FORMAT_VERSION)
        yield f"twin_health,asset={asset} {fields}", end


def _signals(asset: str, timed: TimedReport, records: Records) -> Iterator[tuple[str, int]]:
    trace, ends = timed.report.trace, timed.report.ends.tolist()
    peaks, samples = block_peaks(trace), trace.mean.shape[1]
    kept = records.broken(peaks, [timed.time_of(end - 1) // SIGNAL_STEP_S for end in ends]).nonzero()
    parts = [each[kept] for each in (peaks.offsets, peaks.measured, peaks.mean, peaks.low, peaks.high)]
    rows = zip(*[part.tolist() for part in (kept[0], kept[2], *parts)], strict=True)
    for block, column, offset, measured, predicted, low, high in {row[:3]: row for row in rows}.values():
        if isfinite(measured + predicted + low + high):
            fields = f"measured={measured:.9g},predicted={predicted:.9g},low={low:.9g},high={high:.9g}"
        elif not (fields := _numbers(measured=measured, predicted=predicted, low=low, high=high)):
            continue
        channel = _tag(trace.names[column])
        yield f"twin_signal,asset={asset},channel={channel} {fields}", ends[block] - samples + offset


def _spectra(asset: str, report: Report) -> Iterator[tuple[str, int]]:
    for spectrum in report.spectra:
        centres_hz, evidence = spectral_peaks(spectrum)
        for centre_hz, value in zip(centres_hz.tolist(), evidence.tolist(), strict=True):
            if isfinite(value):
                yield f"twin_spectrum,asset={asset},hz={centre_hz:.6g} evidence={value:.4g}", spectrum.index


def _pictures(asset: str, timed: TimedReport, records: Records) -> Iterator[tuple[str, int]]:
    alarms = {finding.index for finding in timed.report.findings if finding.kind == "damage"}
    for picture in timed.report.pictures:
        step = timed.time_of(picture.index) // PICTURE_STEP_S
        if not (records.stands_out(picture, step) or picture.index in alarms):
            continue
        rows, columns, values = (part.tolist() for part in pooled(picture, PICTURE_CELLS))
        for (row, row_at), (column, column_at) in product(enumerate(rows), enumerate(columns)):
            if isfinite(value := values[row][column]):
                fields = f"value={value:.4g},row_at={row_at:.4g},column_at={column_at:.4g}"
                yield f"twin_picture,asset={asset},column={column:02},row={row:02} {fields}", picture.index


def _estimate(name: str, unit: str, estimate: Estimate) -> dict[str, float]:
    figures = {"": estimate.value, "_low": estimate.low, "_high": estimate.high}
    return {f"{name}{end}{unit}": value for end, value in figures.items()}


def _readings(asset: str, report: Report) -> Iterator[tuple[str, int]]:
    for reading in report.readings:
        points = []
        for mode in reading.modes:
            fields = _numbers(
                **_estimate("frequency", "_hz", mode.frequency_hz),
                **_estimate("corrected_frequency", "_hz", mode.corrected_frequency_hz),
                **_estimate("damping", "_percent", mode.damping_percent),
                **_estimate("corrected_damping", "_percent", mode.corrected_damping_percent),
                baseline_frequency_hz=mode.baseline_hz,
                baseline_damping_percent=mode.baseline_damping_percent,
            )
            points.append((f"twin_mode,asset={asset},mode={mode.number}", fields))
        for shift in reading.regions:
            points.append((f"twin_region,asset={asset},{_shift_tags(shift)}", _numbers(**vars(shift.size))))
        for name, value in reading.conditions.items():
            points.append((f"twin_condition,asset={asset},condition={_tag(name)}", _numbers(value=value)))
        yield from ((f"{series} {fields}", reading.index) for series, fields in points if fields)


def _shift_tags(shift: Shift) -> str:
    tags = {"quantity": shift.quantity, "region": shift.place, "unit": shift.unit}
    return ",".join(f"{key}={_tag(value)}" for key, value in tags.items() if value)


def _diagnoses(asset: str, timed: TimedReport) -> Iterator[tuple[str, int]]:
    for found in timed.report.diagnoses:
        shift = found.shifts[0]
        texts = _texts(
            place=found.place,
            quantity=shift.quantity,
            unit=shift.unit,
            trend=found.trend,
            message=found.message,
        )
        numbers = _numbers(
            **_estimate("size", "", shift.size),
            **(_estimate("per_hour", "", found.per_hour) if found.per_hour else {}),
            age_s=(found.index - found.since) / timed.rate_hz,
        )
        yield f"twin_diagnosis,asset={asset} {texts},{numbers}", found.index


def _flights(asset: str, timed: TimedReport) -> Iterator[tuple[str, int]]:
    """A flight is named by its first sample, which stays put where the clock drifts."""
    for wear in timed.report.wear:
        figures = vars(FlightSum().plus(wear, timed.rate_hz).fatigue)
        fields = _numbers(**{key: figures[key] for key in figures if key != "flights"}, landed=wear.landed)
        yield f"twin_flight,asset={asset},flight={wear.start} {fields}", int(timed.report.ends[-1])

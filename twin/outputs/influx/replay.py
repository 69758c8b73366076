"""Write a replay to InfluxDB, as the live monitor would have written it."""

import os
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING

from twin.alarms.alarm import Alarm, turning_points
from twin.findings import Diagnosis, Report
from twin.outputs.decimation import Records
from twin.outputs.fatigue import RunningSum
from twin.outputs.influx.lines import alarm_lines, fatigue_line, report_lines
from twin.outputs.influx.sink import InfluxSink
from twin.outputs.timed import TimedReport
from twin.readers.placing import EARLIEST_DATE_S

if TYPE_CHECKING:
    from twin.models import Model

BATCH_BYTES = 1_000_000


@contextmanager
def replay_writer(
    url: str, bucket: str, *, asset: str, model: "Model", start_s: float
) -> Iterator[Callable[[Report], None]]:
    """Yields the function that takes the reports.

    A recording without a date is placed to end now, so its lines wait on disk until its length is known.
    """
    is_dated, end_s = start_s > EARLIEST_DATE_S, 0.0
    alarms, records, flown = _Alarms(asset), Records(), RunningSum()
    pending = bytearray()
    sink = InfluxSink(url, bucket, os.environ.get("TWIN_INFLUXDB_ORG"), os.environ.get("TWIN_INFLUXDB_TOKEN"))

    def send(lines: bytes, keep_below_bytes: int = BATCH_BYTES) -> None:
        pending.extend(lines)
        while len(pending) >= keep_below_bytes:
            end = pending.find(b"\n", BATCH_BYTES) + 1 or len(pending)
            sink.send(bytes(pending[:end]))
            del pending[:end]

    def add(report: Report) -> None:
        nonlocal end_s
        timed = TimedReport(report, start_s if is_dated else 0.0, model.rate_hz)
        lines = report_lines(asset, timed, records) + b"".join(alarms.follow(timed))
        end_s = timed.time_of(int(report.ends[-1])) if len(report.ends) else end_s
        for wear in report.wear:
            flown.add(wear, model.rate_hz)
        if report.wear:
            lines += fatigue_line(asset, flown.total, end_s)
        (send if is_dated else spool.write)(lines)

    with closing(sink), tempfile.TemporaryFile() as spool:
        yield add
        shift_ns = 1000 * int(1e6 * (time.time() - end_s))
        spool.seek(0)
        for point, _, stamp in (line.rpartition(b" ") for line in spool):
            send(b"%b %d\n" % (point, int(stamp) + shift_ns))
        send(b"", 1)


class _Alarms:
    """The changes of alarms that a replay's findings amount to."""

    def __init__(self, asset: str) -> None:
        self._asset = asset
        self._open: dict[str, Alarm] = {}

    def follow(self, timed: TimedReport) -> Iterator[bytes]:
        for index, finding in turning_points(timed.report):
            time_s = timed.time_of(index)
            if isinstance(finding, Diagnosis):
                continue
            if finding and finding.change == "raised" and (alarm := self._open.get(finding.kind)):
                self._open[finding.kind] = replace(alarm, message=finding.message, updated_time=time_s)
                yield alarm_lines(self._open[finding.kind], "updated")
            elif finding and finding.change == "raised":
                name = f"replay-{finding.kind}-{index}"
                alarm = Alarm(
                    name, self._asset, finding.kind, "firing", "warning", time_s, time_s, finding.message
                )
                self._open[finding.kind] = alarm
                yield alarm_lines(alarm, "firing")
            elif finding:
                yield alarm_lines(replace(self._open.pop(finding.kind), resolved_time=time_s), "resolved")
            elif (damage := self._open.get("damage")) and damage.severity == "warning":
                self._open["damage"] = replace(damage, severity="critical", escalated_time=time_s)
                yield alarm_lines(self._open["damage"], "escalated")

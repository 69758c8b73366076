"""What the views cost for airframes: a flight report, lines for InfluxDB, and ranking a large store."""

import argparse
import tempfile
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from simulators.uav import Airframe, Flight
from twin.alarms.journal import Journal
from twin.models import load
from twin.outputs.decimation import Records
from twin.outputs.influx import report_lines
from twin.outputs.timed import TimedReport
from twin.replaying import replay
from twin.service.store.flight_book import FlightBook
from twin.web.report import HtmlReport

HOUR_S, AIRFRAMES, FLIGHTS = 3600, 500, 200


def cpu_seconds(work):
    started = time.process_time()
    result = work()
    return result, time.process_time() - started


def write_report(model, reports, path):
    page = HtmlReport(model, "hour")
    add = page.follow("hour")
    for report in reports:
        add(report)
    page.write(path)


def fill(journal, timed):
    wear = timed.report.wear[-1]
    flights = tuple(wear.shifted(number * wear.end) for number in range(FLIGHTS))
    many = replace(timed, report=replace(timed.report, wear=flights))
    with journal.transaction():
        for number in range(AIRFRAMES):
            FlightBook(journal, str(number)).add(many, "")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="a fleet model of the simulated UAV")
    model, reports, records = load(parser.parse_args().model), [], Records()
    replay(model, [Flight(Airframe.draw(1), 1, 60).record()])
    flight = Flight(Airframe.draw(1), 1, HOUR_S).record()
    _, replay_s = cpu_seconds(lambda: replay(model, [flight], reports.append))
    timed = [TimedReport(report, 1.8e9, model.rate_hz) for report in reports]
    lines, lines_s = cpu_seconds(lambda: b"".join(report_lines("uav-1", each, records) for each in timed))
    with tempfile.TemporaryDirectory() as folder, closing(Journal(Path(folder))) as journal:
        _, report_s = cpu_seconds(lambda: write_report(model, reports, Path(folder, "hour.html")))
        report_mb = Path(folder, "hour.html").stat().st_size / 1e6
        fill(journal, timed[-1])
        _, rank_s = cpu_seconds(lambda: [FlightBook(journal, str(n)).total for n in range(AIRFRAMES)])
    print("| work | CPU time | size |\n|---|---|---|")
    print(f"| replaying a one-hour flight | {replay_s:.2f} s | |")
    print(f"| its report | {report_s:.2f} s | {report_mb:.1f} MB |")
    print(f"| its {len(lines.splitlines()):,} InfluxDB lines | {lines_s:.2f} s | {len(lines) / 1e6:.1f} MB |")
    print(f"| ranking {AIRFRAMES} airframes of {FLIGHTS} stored flights | {rank_s:.2f} s | |")


if __name__ == "__main__":
    main()

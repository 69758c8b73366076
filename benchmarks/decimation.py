"""The cost of the dashboard's plots and the InfluxDB lines, against the monitor's own on the same blocks."""

import argparse
import time
from functools import partial
from pathlib import Path

from simulators.rod import RodRun
from twin.models import load
from twin.monitor import Monitor
from twin.outputs.decimation import Records
from twin.outputs.influx import report_lines
from twin.outputs.plots.history import History
from twin.outputs.timed import TimedReport

SECONDS = 120


def timed(function, arguments):
    start_s = time.thread_time()
    return [function(argument) for argument in arguments], time.thread_time() - start_s


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="a twin of the simulated rod")
    model = load(parser.parse_args().model)
    Monitor(model).feed(next(RodRun().frames(2)))
    for blocks in (1, 8, 32):
        frames = list(RodRun(seed=1).frames(SECONDS, blocks * model.block_samples))
        reports, monitor_s = timed(Monitor(model).feed, frames)
        reports = [TimedReport(report, time.time(), model.rate_hz) for report in reports]
        _, plots_s = timed(History(model).add, reports)
        bodies, lines_s = timed(partial(report_lines, "rod-1", records=Records()), reports)
        print(
            f"{blocks} blocks a message: monitor {1e3 * monitor_s / SECONDS:.2f} ms per second of data, "
            f"plots {plots_s / monitor_s:.0%} of that, lines {lines_s / monitor_s:.0%} "
            f"({sum(body.count(10) for body in bodies) / SECONDS:.0f} lines/s, "
            f"{sum(map(len, bodies)) / SECONDS / 1e3:.0f} kB/s)"
        )


if __name__ == "__main__":
    main()

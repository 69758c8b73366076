"""Two workers against one: how fast `twin run` gets through messages that wait at a real Mosquitto.

    python -m benchmarks.workers [--model rod.twin] [--assets 200] [--seconds 30] [--workers 2] [--fleet]

The monitor is suspended while they are published, so no publisher takes a core from the workers. The broker
still does, so the ratio is also given by processor time: what the workers would carry with a core each.
"""

import argparse
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import psutil

from simulators.rod import Rod, RodRun
from tests.service.rig import Mosquitto, Process, connected, stamped
from twin.fitting import fit
from twin.wire import encode_binary

MESSAGE_SAMPLES, MESSAGES_A_SECOND = 512, 4
WARM_UP_MESSAGES = 12
LOOK_S = 0.1


class Result(NamedTuple):
    rods: float
    """As many as would send at the rate at which it judged."""
    cpu_us: float
    """For each message, in all the monitor's processes."""
    broker_us: float
    resident_mb: list[int]


def configuration(url, model, assets, workers, fleet):
    entries = [("{1}", "+")] if fleet else [(number, number) for number in range(assets)]
    return f'workers = {workers}\n[mqtt]\nurl = "{url}"\n[web]\nport = 0\n' + "".join(
        f'[[assets]]\nname = "rod-{name}"\nmodel = "{model}"\ntopic = "rods/{level}"\n'
        for name, level in entries
    )


def cpu_s(processes):
    return sum(sum(each.cpu_times()[:2]) for each in processes)


def measure(model, payloads, assets, workers, fleet):
    settings = "allow_anonymous true\nmax_queued_messages 0"
    with tempfile.TemporaryDirectory() as folder, Mosquitto(Path(folder), settings) as broker:
        (config := Path(folder, "twin.toml")).write_text(
            configuration(broker.url, model, assets, workers, fleet)
        )
        brokers = psutil.Process().children()
        with Process(config) as monitor, connected(broker.url) as client:
            head = psutil.Process(monitor.ready().popen.pid)
            processes = [head, *head.children()]
            publish(client, payloads[:WARM_UP_MESSAGES], assets)
            wait_judged(monitor, assets * WARM_UP_MESSAGES)
            with suspended(processes):
                publish(client, payloads[WARM_UP_MESSAGES:], assets)
                began = time.monotonic(), cpu_s(processes), cpu_s(brokers)
            wait_judged(monitor, assets * len(payloads))
            ended = time.monotonic(), cpu_s(processes), cpu_s(brokers)
            assert "another takes over" not in monitor.errors, (
                "publishing took too long: give fewer --seconds"
            )
            messages = assets * (len(payloads) - WARM_UP_MESSAGES)
            wall_s, own_s, broker_s = (after - before for before, after in zip(began, ended, strict=True))
            resident_mb = [round(each.memory_info().rss / 1e6) for each in processes]
    return Result(
        messages / wall_s / MESSAGES_A_SECOND, own_s / messages * 1e6, broker_s / messages * 1e6, resident_mb
    )


def publish(client, payloads, assets):
    for payload in payloads:
        sent = [client.publish(f"rods/{number}", payload, qos=1) for number in range(assets)]
        sent[-1].wait_for_publish()


@contextmanager
def suspended(processes):
    for each in processes:
        each.suspend()
    try:
        yield
    finally:
        for each in processes:
            each.resume()


def wait_judged(monitor, messages):
    def samples():
        lines = monitor.get("/metrics").text.splitlines()
        return sum(float(line.split()[-1]) for line in lines if line.startswith("twin_samples_total"))

    monitor.wait_for(lambda: time.sleep(LOOK_S) or samples() >= messages * MESSAGE_SAMPLES, 600)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", type=Path, help="of the default rod; else one is fitted")
    parser.add_argument("--assets", type=int, default=200)
    parser.add_argument("--seconds", type=float, default=30, help="of data for each asset")
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--fleet", action="store_true", help="one wildcard entry in place of a list")
    options = parser.parse_args()
    payloads = list(map(encode_binary, stamped(RodRun(seed=1).frames(options.seconds, MESSAGE_SAMPLES))))
    with tempfile.TemporaryDirectory() as folder:
        model = (options.model or Path(folder, "rod.twin")).absolute()
        if not options.model:
            fit([RodRun(seed=100).record(180)], structure=Rod().write_structure(Path(folder))).save(model)
        results = {}
        for workers in 1, options.workers:
            result = results[workers] = measure(model, payloads, options.assets, workers, options.fleet)
            print(
                f"{workers} worker(s): {result.rods:,.0f} rods; a message takes {result.cpu_us:.0f} us of "
                f"the monitor and {result.broker_us:.0f} us of the broker; resident MB {result.resident_mb}",
                flush=True,
            )
    one, many = results[1], results[options.workers]
    print(
        f"{options.workers} workers against one: {many.rods / one.rods:.2f} times by the clock, "
        f"{options.workers * one.cpu_us / many.cpu_us:.2f} by processor time"
    )


if __name__ == "__main__":
    main()

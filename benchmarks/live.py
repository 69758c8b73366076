"""A fleet of rods in real time through Mosquitto (default settings) and `twin run`, on a core a worker."""

import argparse
import itertools
import multiprocessing
import os
import struct
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import psutil
from prometheus_client.parser import text_string_to_metric_families

from simulators.rod import Rod, RodRun
from tests.service import rig
from twin.fitting import fit
from twin.models import load
from twin.models.dynamic.twin import DynamicTwin
from twin.signals import Frame
from twin.wire import encode_binary
from twin.wire.mqtt import Broker

SAMPLES, MESSAGE_S = 512, 0.25
WARM_UP_S = 15.0
"""Not measured: all twins must find their state at once, and the monitor then has to catch up."""
_OFFSETS = 64
"""The rods play one recording, from so many different places."""
_BUCKET = "twin_decision_latency_seconds_bucket"


@dataclass(frozen=True)
class Result:
    assets: int
    cpu_share: float
    """Of one core, kernel time included."""
    rods_per_core: float
    """Seconds of data judged in a CPU second."""
    p50_ms: float
    p99_ms: float
    """From a message's arrival to its committed decision, read off the monitor's histogram."""
    mb_per_asset: float
    """Resident memory, beyond that of a monitor with one asset a worker."""
    lost_samples: int
    """Sent, but not judged."""
    alarms: int
    """The rods are healthy, so any is a false one."""
    start_s: float
    resident_mb: float

    def __str__(self) -> str:
        return (
            f"{self.assets} rods: {self.cpu_share:.0%} of a core, {self.rods_per_core:.0f} rods a core "
            f"({1e6 * MESSAGE_S / self.rods_per_core:.0f} us a message); p50 {self.p50_ms:.0f} ms, "
            f"p99 {self.p99_ms:.0f} ms; {self.mb_per_asset:.2f} MB an asset; "
            f"{self.lost_samples} samples lost, {self.alarms} alarms; started in {self.start_s:.1f} s"
        )


def measure(
    assets: int = 500,
    seconds: float = 30,
    model: Path | None = None,
    own_models: bool = False,
    workers: int = 1,
    settings: str = "",
) -> Result:
    """`settings` are further tables of the configuration file."""
    frames = list(RodRun(seed=1).frames(WARM_UP_S + seconds + (_OFFSETS + 1) * MESSAGE_S, SAMPLES))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if not model:
            model = folder / "rod.twin"
            fit([RodRun(seed=10).record(180)], structure=Rod().write_structure(folder / "rod")).save(model)
        models = _variants(model, folder, assets) if own_models else [model.absolute()] * assets
        alone = _trial(folder / "alone", models[:workers], frames, (2.0, 1.0), workers, settings)
        result = _trial(folder / "fleet", models, frames, (WARM_UP_S, seconds), workers, settings)
    return replace(result, mb_per_asset=(result.resident_mb - alone.resident_mb) / max(assets - workers, 1))


def _variants(path: Path, folder: Path, count: int) -> list[Path]:
    """Models of one shape whose weights all differ, though by too little to raise an alarm."""
    model, paths = replace(load(path), baseline=None), [folder / f"{each}.twin" for each in range(count)]
    twin = model.twin
    assert isinstance(twin, DynamicTwin)
    network, chance = twin.stepper.tracker.network, np.random.default_rng(0)
    for each in paths:
        weights = network.weights * (1 + 1e-6 * chance.normal(size=network.weights.shape))
        tracker = replace(twin.stepper.tracker, network=network.with_weights(weights))
        replace(model, twin=replace(twin, stepper=replace(twin.stepper, tracker=tracker))).save(each)
    return paths


def _trial(
    folder: Path,
    models: Sequence[Path],
    frames: Sequence[Frame],
    spans_s: tuple[float, float],
    workers: int,
    settings: str,
) -> Result:
    """The first span is not measured."""
    folder.mkdir()
    cores, rounds = sorted(os.sched_getaffinity(0)), round(sum(spans_s) / MESSAGE_S)
    ours, others = cores[-workers:], cores[:-workers] or cores
    with rig.Mosquitto(folder) as broker:
        (config := folder / "twin.toml").write_text(
            f'workers = {workers}\n[mqtt]\nurl = "{broker.url}"\n[web]\nport = 0\n{settings}\n'
            + "".join(
                f'[[assets]]\nname = "rod-{n}"\nmodel = "{model}"\ntopic = "twin/rod-{n}/telemetry"\n'
                for n, model in enumerate(models)
            )
        )
        os.sched_setaffinity(broker.pid, others)
        started_s = time.monotonic()
        with rig.Process(config, preexec_fn=partial(os.sched_setaffinity, 0, ours)) as monitor:
            monitor.ready().wait_for(lambda: monitor.errors.count("subscribed") >= workers)
            start_s = time.monotonic() - started_s
            publisher = multiprocessing.get_context("fork").Process(
                target=_publish, args=(broker.url, len(models), frames, rounds, others), daemon=True
            )
            publisher.start()
            time.sleep(spans_s[0])
            before = _reading(monitor)
            publisher.join()
            sent = len(models) * rounds * SAMPLES
            after = _last_reading(monitor, sent)
    spent_s, judged = (after[key] - before[key] for key in ("cpu_s", "twin_samples_total"))
    buckets = {key[1]: after[key] - before[key] for key in after if key[0] == _BUCKET}
    p50_s, p99_s = _percentiles(buckets, [0.5, 0.99])
    return Result(
        assets=len(models),
        cpu_share=spent_s / (after["steady_s"] - before["steady_s"]),
        rods_per_core=judged / rig.RATE_HZ / spent_s,
        p50_ms=1000 * p50_s,
        p99_ms=1000 * p99_s,
        mb_per_asset=float("nan"),
        lost_samples=sent - int(after["twin_samples_total"]),
        alarms=int(after["twin_open_alarms"]),
        start_s=start_s,
        resident_mb=after["resident_mb"],
    )


def _publish(url: str, assets: int, frames: Sequence[Frame], rounds: int, cores: Sequence[int]) -> None:
    """At QoS 1, with the rods' turns spread evenly. It writes the packets itself, which is cheaper."""
    os.sched_setaffinity(0, cores)
    client = Broker.at(url).connect()
    client.loop_stop()
    connection, started_s, origin_s = client.socket(), time.monotonic(), time.time()
    assert connection
    connection.setblocking(True)
    for count, (turn, rod) in enumerate(itertools.product(range(rounds), range(assets))):
        if (early_s := started_s + count / assets * MESSAGE_S - time.monotonic()) > 0.001:
            time.sleep(early_s)
        frame = Frame(turn * SAMPLES, frames[turn + rod % _OFFSETS].channels, origin_s + turn * MESSAGE_S)
        topic = f"twin/rod-{rod}/telemetry".encode()
        body = struct.pack(f"!H{len(topic)}sH", len(topic), topic, count % 65_535 + 1) + encode_binary(frame)
        connection.send(bytes([0x32, len(body) & 0x7F | 0x80, len(body) >> 7]) + body)
        if count % 256 == 255:
            connection.recv(4096)  # The acknowledgements.
    time.sleep(MESSAGE_S)


def _reading(monitor: rig.Process) -> Counter:
    """The metrics, summed over the assets, and what the monitor's processes have used."""
    text, found = monitor.get("/metrics").text, Counter(steady_s=time.monotonic())
    parent = psutil.Process(monitor.popen.pid)
    for process in parent, *parent.children(recursive=True):
        found["cpu_s"] += sum(process.cpu_times()[:2])
        found["resident_mb"] += process.memory_info().rss / 1e6
    wanted = ("twin_samples_total", "twin_open_alarms", _BUCKET)
    lines = "\n".join(line for line in text.splitlines() if line.startswith(wanted))
    for sample in (each for family in text_string_to_metric_families(lines) for each in family.samples):
        bound = sample.labels.get("le")
        found[(sample.name, float(bound)) if bound else sample.name] += sample.value
    return found


def _last_reading(monitor: rig.Process, sent: int) -> Counter:
    """Once all is judged, or nothing has been for some seconds."""
    reading, idle = _reading(monitor), 0
    while reading["twin_samples_total"] < sent and idle < 4:
        time.sleep(1)
        judged, reading = reading["twin_samples_total"], _reading(monitor)
        idle = idle + 1 if reading["twin_samples_total"] == judged else 0
    return reading


def _percentiles(cumulative: dict[float, float], shares: Sequence[float]) -> list[float]:
    bounds_s = sorted(cumulative)
    counts = [0, *(cumulative[bound_s] for bound_s in bounds_s)]
    return list(np.interp(np.multiply(shares, counts[-1]), counts, [0, *bounds_s]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--assets", type=int, default=500)
    parser.add_argument("--seconds", type=float, default=30)
    parser.add_argument("--model", type=Path, help="a model of the rod; by default one is fitted")
    parser.add_argument("--own-models", action="store_true", help="a model file for each asset")
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--settings", default="", help="further tables of the configuration, as TOML")
    print(measure(**vars(parser.parse_args())))


if __name__ == "__main__":
    main()

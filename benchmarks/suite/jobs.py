"""The cases that go through Python, MQTT or the dashboard, and inputs that no command makes.

Each imports only what it needs, since its process's peak memory is one of its figures.
"""

import resource
import shutil
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np

import twin

MESSAGE_SAMPLES, WARM_UP_S = 512, 8


def timed(job, warm_up=None):
    """The second call's seconds: a program pays only once for loading the code."""
    (warm_up or job)()
    started_s = time.perf_counter()
    job()
    return {"seconds": time.perf_counter() - started_s}


def read(file):
    return timed(partial(twin.read, file))


def predict(model_file, file):
    return timed(partial(twin.predict, twin.load(model_file), twin.read(file)))


def solve(file):
    from twin import multiscale

    return timed(partial(multiscale.solve, np.load(file)))


def monitor(model_file, streams, seconds):
    """Rods that are under way, each with a message at every turn."""
    from simulators.rod import RodRun
    from twin.compute.together import together

    model = twin.load(model_file)
    frames = list(RodRun(seed=2).frames(WARM_UP_S + seconds, MESSAGE_SAMPLES))
    monitors, first = (
        [twin.Monitor(model) for _ in range(streams)],
        round(WARM_UP_S * model.rate_hz / MESSAGE_SAMPLES),
    )

    def feed(frames):
        for frame in frames:
            jobs = [partial(each.feed, frame) for each in monitors]
            assert all(len(report.ends) for report in (together(jobs) if streams > 1 else [jobs[0]()]))

    figures = timed(partial(feed, frames[first:]), partial(feed, frames[:first]))
    return figures | {
        "note": f"{1e6 * figures['seconds'] / (streams * seconds * model.rate_hz):.2f} µs a sample"
    }


def publish(file):
    from tests.service.rig import Mosquitto
    from tests.support import TWIN

    with tempfile.TemporaryDirectory() as folder, Mosquitto(Path(folder)) as broker:
        started_s = time.perf_counter()
        subprocess.run(
            [TWIN, "publish", file, "--mqtt", broker.url, "--topic", "rod", "--speed", "0"], check=True
        )
        peak_kb = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
        return {"seconds": time.perf_counter() - started_s, "peak_mb": peak_kb / 1024}


def run(model_file, assets, seconds):
    """The data comes in real time, so its seconds are those of the monitor's processor."""
    from benchmarks.live import measure

    found = measure(assets, seconds, Path(model_file))
    note = f"CPU time; {found.rods_per_core:.0f} rods a core, p99 {found.p99_ms:.0f} ms"
    note += f", {found.lost_samples} samples lost"
    return {"seconds": assets * seconds / found.rods_per_core, "peak_mb": found.resident_mb, "note": note}


def drain(model_file, assets, workers):
    """The time in which a live monitor judges 20 s of each rod, which wait at the broker."""
    from benchmarks.workers import measure
    from simulators.rod import RodRun
    from tests.service.rig import stamped
    from twin.wire import encode_binary

    payloads = list(map(encode_binary, stamped(RodRun(seed=1).frames(20, MESSAGE_SAMPLES))))
    found = measure(Path(model_file).resolve(), payloads, assets, workers, fleet=False)
    return {"seconds": 20 * assets / found.rods, "peak_mb": max(found.resident_mb)}


def first_view(model_file, assets):
    from playwright.sync_api import sync_playwright

    from benchmarks import dashboard
    from twin.demo.broker import embedded_broker

    def shown_ms(address):
        with browser.new_context() as context:
            page = context.new_page()
            page.add_init_script(dashboard.SHOWN_AT)
            page.goto(address)
            return page.evaluate("window.shownAtMs")

    with (
        embedded_broker() as broker_url,
        dashboard.monitor(broker_url, Path(model_file).resolve(), assets) as url,
        sync_playwright() as playwright,
    ):
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
        with dashboard.Rigs(broker_url, assets).streaming(min(assets, 20)):
            time.sleep(3)
            fleet_ms, asset_ms = (
                np.median([shown_ms(url + page) for _ in range(3)]) for page in ("", "/#asset?name=rod-0")
            )
    return {"seconds": fleet_ms / 1000, "note": f"the fleet's page; an asset's takes {asset_ms / 1000:.2f} s"}


def write_conditions(data_file, file):
    np.save(file, np.load(data_file)["x"][:1])


def write_log(file, seconds):
    from tests.flights.logs import write
    from tests.flights.made_up import Sortie

    write(Path(file), Sortie(seconds=seconds), imu_hz=250, clutter=60)

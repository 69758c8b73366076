"""The dashboard of a `twin run` with 500 assets, in headless Chromium: time to first view, and smoothness."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import httpx
import numpy as np
from playwright.sync_api import sync_playwright

from simulators.rod import RodRun
from twin.demo.broker import embedded_broker
from twin.wire import encode_binary
from twin.wire.mqtt import Broker

LOADS = 9
WATCHED_S = 10
SHOWN_AT = """window.shownAtMs = new Promise((resolve) => new MutationObserver((_, observer) => {
  if (!document.querySelector(".row .badge, .plot:not(.waiting) canvas")) return;
  observer.disconnect();
  requestAnimationFrame(() => setTimeout(() => resolve(performance.now())));
}).observe(document, { childList: true, subtree: true, attributes: true }))"""
FRAME_TIMES = """async ([durationMs, pixels]) => {
  const times = [await new Promise(requestAnimationFrame)];
  while (times.at(-1) - times[0] < durationMs) {
    scrollBy(0, pixels);
    times.push(await new Promise(requestAnimationFrame));
  }
  return times;
}"""


class Rigs:
    """Every tenth rod is damaged. A message holds one second."""

    def __init__(self, url, count):
        self._client = Broker.at(url).connect()
        self._sent_s = [0] * count
        origin_s = time.time() - 60
        self._messages = [
            [
                encode_binary(replace(frame, time_s=origin_s + second))
                for second, frame in enumerate(RodRun(seed=1, damage=level, onset_s=4).frames(240, 2048))
            ]
            for level in (20, 0)
        ]

    def send(self, count):
        """The next second of the first `count` rods."""
        for rod in range(count):
            message = self._messages[rod % 10 > 0][self._sent_s[rod]]
            self._client.publish(f"rods/{rod}", message, qos=1).wait_for_publish()
            self._sent_s[rod] += 1

    @contextmanager
    def streaming(self, count):
        stop = threading.Event()

        def stream():
            while not stop.wait(1 - time.monotonic() % 1):
                self.send(count)

        thread = threading.Thread(target=stream)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()


@contextmanager
def monitor(broker_url, model, count):
    with tempfile.TemporaryDirectory() as folder:
        lines = [
            f'mqtt = {{ url = "{broker_url}", protocol = "3.1.1" }}',
            "web.port = 0",
            "alarms.no_data_s = 3600",
        ]
        lines += [
            f"[[assets]]\nname = 'rod-{n}'\nmodel = '{model}'\ntopic = 'rods/{n}'" for n in range(count)
        ]
        config, log = Path(folder, "twin.toml"), Path(folder, "log")
        config.write_text("\n".join(lines))
        command = [Path(sys.executable).with_name("twin"), "run", config]
        with log.open("w") as file, subprocess.Popen(command, stdout=file, stderr=file) as process:
            try:
                while "dashboard: " not in log.read_text():
                    assert process.poll() is None, log.read_text()
                    time.sleep(0.2)
                url = log.read_text().partition("dashboard: ")[2].split()[0]
                while httpx.get(f"{url}/healthz", trust_env=False).status_code != 200:
                    time.sleep(0.2)
                yield url
            finally:
                process.terminate()


def measure(browser, what, url, scrolled_pixels):
    """Each load has an empty cache."""
    shown_ms = []
    for load in range(LOADS):
        with browser.new_context(viewport={"width": 1440, "height": 900}) as context:
            page = context.new_page()
            page.add_init_script(SHOWN_AT)
            page.goto(url)
            shown_ms.append(page.evaluate("window.shownAtMs"))
            if load == LOADS - 1:
                frames_ms = np.diff(page.evaluate(FRAME_TIMES, [1000 * WATCHED_S, scrolled_pixels]))
    print(
        f"  {what}: first view {np.median(shown_ms):.0f} ms (slowest of {LOADS}: {max(shown_ms):.0f} ms); "
        f"{len(frames_ms) / WATCHED_S:.0f} frames/s, p99 {np.quantile(frames_ms, 0.99):.0f} ms",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="a twin of the simulated rod")
    parser.add_argument("--assets", type=int, default=500)
    options = parser.parse_args()
    print(f"load average before: {os.getloadavg()[0]:.1f}")
    with (
        embedded_broker() as broker_url,
        monitor(broker_url, options.model.resolve(), options.assets) as url,
        sync_playwright() as playwright,
    ):
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
        rigs = Rigs(broker_url, options.assets)
        for second in range(60):
            rigs.send(options.assets if second < 8 else 1)
        last = {"name": f"rod-{options.assets - 1}"}
        while (
            httpx.get(f"{url}/api/asset", params=last, trust_env=False).json()["asset"]["samples"] < 8 * 2048
        ):
            time.sleep(1)
        for count in (min(20, options.assets), options.assets):
            print(f"{options.assets} assets, {count} of them streaming at 2,048 Hz")
            with rigs.streaming(count):
                measure(browser, "fleet, scrolling", url, 30)
                measure(browser, "one asset", f"{url}/#asset?name=rod-0", 0)


if __name__ == "__main__":
    main()

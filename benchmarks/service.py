"""`twin run` on a real Mosquitto: crashes, the delay to a webhook, memory over a day, and a burst."""

import argparse
import itertools
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from simulators.rod import Rod, RodRun
from tests.service import rig
from tests.service.crashes import survive
from tests.views.influxd import Influxd
from twin.fitting import fit
from twin.models import load
from twin.monitor import Monitor
from twin.signals import Frame
from twin.wire import decode, encode_binary, encode_json

FRAME_S = 0.25


@contextmanager
def monitored(folder: Path, model: Path) -> Iterator[tuple[rig.Process, Any, rig.Receiver]]:
    """A monitor with its dashboard, InfluxDB and a webhook; a client of its broker; and that webhook."""
    settings = "allow_anonymous true\nmax_queued_messages 0"
    with (
        rig.Mosquitto(folder, settings) as broker,
        Influxd(folder / "influx") as database,
        rig.Receiver() as hook,
    ):
        rest = f'[influxdb]\nurl = "{database.url}"\n[[subscriptions]]\nurl = "{hook.url}"'
        config = rig.write_config(folder, model, broker.url, rest=rest)
        with rig.Process(config) as monitor, rig.connected(broker.url) as client:
            yield monitor.ready(), client, hook


def send(monitor: rig.Process, client: Any, payloads: list[bytes]) -> None:
    """As fast as the broker takes them; returns when they are judged."""
    wanted = monitor.metric("twin_samples_total") + len(payloads) * FRAME_S * rig.RATE_HZ
    for payload in payloads:
        client.publish(rig.TOPIC, payload, qos=1)
    wait_for(monitor, "twin_samples_total", wanted)


def wait_for(monitor: rig.Process, metric: str, wanted: float) -> None:
    while monitor.metric(metric) < wanted:
        time.sleep(0.1)


def crashes(folder: Path, model: Path) -> None:
    found, expected, repeats = survive(folder, model, kills=100, restarts=10, seed=11)
    print("100 kills, 10 restarts each of Mosquitto and InfluxDB")
    for name, value in vars(found).items():
        count = sum(map(len, value)) if name == "notices" else len(value) if name == "alarms" else value
        print(f"  {name}: {count:,}, {'as in' if value == vars(expected)[name] else 'NOT AS IN'} a replay")
    print(f"  notices repeated, with the same body: {repeats}")
    if found != expected:
        raise SystemExit(1)


def latency(folder: Path, model: Path, alarms: int = 60) -> None:
    """From publishing the JSON message that decides an alarm, in real time, until the webhook has it."""
    episode = rig.rod_frames((2, 100), (66, 0), seed=21)
    frames = rig.repeated(episode, alarms)
    rehearsal, waiting, delays_ms = Monitor(load(model)), list[bytes](), list[float]()
    with monitored(folder, model) as (monitor, client, hook):
        for _ in range(alarms):
            payloads = [encode_binary(frame) for frame in itertools.islice(frames, len(episode))]
            for deciding, payload in enumerate(payloads):  # noqa: B007
                if any(each.change == "raised" for each in rehearsal.feed(decode(payload)).findings):
                    break
            else:
                raise SystemExit("an episode of damage raised no alarm")
            send(monitor, client, waiting + payloads[:deciding])
            payload, known = encode_json(decode(payloads[deciding])), len(hook.requests)
            time.sleep(FRAME_S)
            sent_s = time.monotonic()
            client.publish(rig.TOPIC, payload, qos=1)
            delays_ms.append(1000 * (firing_after(monitor, hook, known) - sent_s))
            waiting = payloads[deciding + 1 :]
            for frame in joined(waiting):
                rehearsal.feed(frame)
    median, p99, worst = np.percentile(delays_ms, [50, 99, 100])
    print(f"{alarms} alarms: median {median:.0f} ms, p99 {p99:.0f} ms, worst {worst:.0f} ms")


def joined(payloads: list[bytes]) -> Iterator[Frame]:
    """Fewer, longer frames, which a monitor takes more quickly."""
    frames = map(decode, payloads)
    for _, run in itertools.groupby(enumerate(frames), lambda pair: pair[1].index - pair[0] * len(pair[1])):
        first, *_ = pieces = [frame for _, frame in run]
        yield Frame(
            first.index,
            {name: np.concatenate([each.channels[name] for each in pieces]) for name in first.channels},
        )


def firing_after(monitor: rig.Process, hook: rig.Receiver, known: int) -> float:
    marks = b'"kind":"damage","state":"firing"'
    return float(monitor.wait_for(lambda: [r.at_s for r in hook.requests[known:] if marks in r.body])[0])


def day(folder: Path, model: Path) -> None:
    """A fault every 20 minutes, while someone looks at the dashboard."""
    frames = rig.repeated(rig.rod_frames((1190, 0), (8, 20), seed=31), 73)
    resident_mb = []
    with monitored(folder, model) as (monitor, client, hook):
        for hour in range(1, 25):
            for _ in range(20):
                send(monitor, client, [encode_binary(each) for each in itertools.islice(frames, 720)])
                for page in ("fleet", "asset?name=rod-1"):
                    monitor.get(f"/api/{page}")
            resident_mb.append(psutil.Process(monitor.popen.pid).memory_info().rss / 1e6)
            files = [*(folder / "state").glob("journal*"), *(folder / "state").glob("samples/*")]
            store_mb = sum(path.stat().st_size for path in files) / 1e6
            print(f"  hour {hour}: {resident_mb[-1]:.1f} MB resident, store {store_mb:.0f} MB", flush=True)
        alarms = hook.states().count("firing")
    print(
        f"{alarms} alarms; after hour 1, memory rose by at most {max(resident_mb) / resident_mb[0] - 1:.1%}"
    )


def burst(folder: Path, model: Path) -> None:
    """20 minutes published at once."""
    frames = rig.rod_frames((1200, 0), seed=41)
    bare, start_s = Monitor(load(model)), time.process_time()
    for frame in rig.as_recording(frames).frames(16_384):
        bare.feed(frame)
    bare_s = time.process_time() - start_s
    for encode in (encode_binary, encode_json):
        (own := folder / encode.__name__).mkdir()
        with monitored(own, model) as (monitor, client, _):
            before_s = monitor.metric("process_cpu_seconds_total")
            payloads, start_s = [encode(frame) for frame in frames], time.monotonic()
            for payload in payloads:
                client.publish(rig.TOPIC, payload, qos=1)
            wait_for(monitor, "twin_messages_total", len(frames))
            logged_s = time.monotonic() - start_s
            wait_for(monitor, "twin_samples_total", sum(map(len, frames)))
            spent_s = monitor.metric("process_cpu_seconds_total") - before_s
            print(
                f"{encode.__name__}: {len(frames) / logged_s:,.0f} messages logged a second, "
                f"{1200 / spent_s:.0f} s of data a CPU second, "
                f"{spent_s / bare_s:.1f} times the bare monitor's time"
            )


def main() -> None:
    trials = {trial.__name__: trial for trial in (crashes, latency, day, burst)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trial", choices=trials)
    parser.add_argument("--model", type=Path, help="a model of the rod; by default one is fitted")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if not (model := options.model):
            model = folder / "rod.twin"
            fit([RodRun(seed=10).record(300)], structure=Rod().write_structure(folder / "rod")).save(model)
        trials[options.trial](folder, model.absolute())


if __name__ == "__main__":
    main()

"""A stream of faults and repairs, during which the monitor is killed and its services restart."""

import json
import random
import threading
import time
from collections import Counter
from dataclasses import dataclass

import numpy as np

from tests.service.rig import (
    RATE_HZ,
    START_S,
    TOPIC,
    Mosquitto,
    Process,
    Receiver,
    connected,
    repeated,
    rod_frames,
    write_config,
)
from tests.support import run_twin
from tests.views.influxd import Influxd
from twin.alarms.alarm import turning_points
from twin.findings import Diagnosis
from twin.models import load
from twin.monitor import Monitor
from twin.wire import decode, encode_binary

KILLS_AN_EPISODE = 3
SLICE_S = 0.8
"""The wall time over which each life of the monitor gets its share of the stream."""


@dataclass
class Tally:
    """Alarms are (kind, index raised, index cleared); notices are each alarm's states in order."""

    alarms: list
    notices: list
    samples: int
    scores: int


def replayed(model_path, payloads):
    monitor, tally, open_at = Monitor(load(model_path)), Tally([], [], 0, 0), {}
    for frame in map(decode, payloads):
        report = monitor.feed(frame)
        tally.samples += len(frame)
        tally.scores += int(report.judged.sum())
        for index, finding in turning_points(report):
            if finding is None:
                if "damage" in open_at and tally.notices[open_at["damage"]] == ["firing"]:
                    tally.notices[open_at["damage"]].append("escalated")
            elif isinstance(finding, Diagnosis):
                continue
            elif finding.change == "raised":
                open_at[finding.kind] = len(tally.alarms)
                tally.alarms.append((finding.kind, index, None))
                tally.notices.append(["firing"])
            else:
                number = open_at.pop(finding.kind)
                tally.alarms[number] = (*tally.alarms[number][:2], index)
                tally.notices[number].append("resolved")
    return tally


def survive(folder, model_path, kills, restarts, seed):
    """What the monitor arrived at, what a replay gives, and how many notices came a second time."""
    chance = random.Random(seed)
    episode = rod_frames((8, 20), (75, 0), seed=seed)
    payloads = [encode_binary(frame) for frame in repeated(episode, -(-kills // KILLS_AN_EPISODE))]
    expected = replayed(model_path, payloads)
    durable = f"allow_anonymous true\npersistence true\npersistence_location {folder}/\nmax_queued_messages 0"
    with (
        Mosquitto(folder, durable) as broker,
        Influxd(folder / "influx") as database,
        Receiver() as hook,
        connected(broker.url) as client,
    ):
        rest = f'[influxdb]\nurl = "{database.url}"\n[[subscriptions]]\nurl = "{hook.url}"'
        config = write_config(folder, model_path, broker.url, rest=f"{rest}\n[alarms]\nno_data_s = 3600")

        def send(numbers):
            for number in numbers:
                client.publish(TOPIC, payloads[number], qos=1)
                time.sleep(SLICE_S / len(numbers))

        unlucky = [(service, chance.sample(range(kills), restarts)) for service in (broker, database)]
        for life, numbers in enumerate(np.array_split(range(len(payloads)), kills)):
            if life and chance.random() < 0.1:
                with Process(config):  # One more, killed while it starts or recovers.
                    time.sleep(chance.uniform(0.5, 3))
            with Process(config) as monitor:
                monitor.ready()
                sender = threading.Thread(target=send, args=(numbers,))
                sender.start()
                for service in (service for service, lives in unlucky if life in lives):
                    time.sleep(chance.uniform(0, SLICE_S / 2))
                    service.__exit__()
                    service.__enter__()
                time.sleep(chance.uniform(0, 1.5 * SLICE_S))
            sender.join()

        with Process(config) as monitor:
            monitor.ready()
            monitor.wait_for(lambda: monitor.metric("twin_samples_total") >= expected.samples)
            monitor.wait_for(lambda: not monitor.metric("twin_outbox_messages"))
            samples = int(monitor.metric("twin_samples_total"))
        (stored,) = database.rows("twin", "SELECT count(score) FROM twin_health")

    def index_at(time_s):
        return time_s and round((time_s - START_S) * RATE_HZ)

    alarms = [json.loads(line) for line in run_twin("alarms", config, "--json").stdout.splitlines()]
    bodies = Counter(request.body for request in hook.requests)  # A repeat must be the very same body.
    notices = [json.loads(body) for body in bodies]
    assert {notice["id"] for notice in notices} <= {alarm["id"] for alarm in alarms}
    found = Tally(
        [(alarm["kind"], index_at(alarm["time"]), index_at(alarm["resolved_time"])) for alarm in alarms],
        [[notice["state"] for notice in notices if notice["id"] == alarm["id"]] for alarm in alarms],
        samples,
        stored["count"],
    )
    return found, expected, bodies.total() - len(bodies)

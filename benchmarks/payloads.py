"""What messages of one sample cost: in the decoder, and in a whole monitor beside a bare MQTT client.

python -m benchmarks.payloads [MODEL], with mosquitto on PATH. Without a model of the rod, it fits one.
"""

import json
import multiprocessing
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from simulators.rod import Rod, RodRun
from tests.service.rig import RATE_HZ, Mosquitto, connected
from tests.support import wait_until
from tests.wire.devices import START_S, cp_block, sparkplug
from twin.fitting import fit
from twin.models import load
from twin.service.config import load_config
from twin.service.running import Service
from twin.wire.decoder import Decoder
from twin.wire.settings import PayloadSettings

SECONDS = 8


def streams(names):
    channels = RodRun(seed=1).record(SECONDS).channels
    rows = np.array([channels[name] for name in names]).T.tolist()
    named = [
        (START_S * 10**9 + n * 10**9 // RATE_HZ, dict(zip(names, row, strict=True)))
        for n, row in enumerate(rows)
    ]
    beam = "spBv1.0/plant/DDATA/edge/beam"
    return {
        "JSON": [("rod", json.dumps({"time": ns // 1000} | row).encode()) for ns, row in named],
        "line protocol": [
            ("rod", f"vib,host=pi {','.join(f'{k}={v}' for k, v in row.items())} {ns}".encode())
            for ns, row in named
        ],
        "Sparkplug B": [
            (beam, sparkplug(ns // 10**6, 0, *([(1, k), (13, v)] for k, v in row.items())))
            for ns, row in named
        ],
        "bare number": [(f"rod/{k}", str(v).encode()) for _, row in named for k, v in row.items()],
        "CP-SENS": [
            (f"rod/{k}/data", cp_block(n, [v])) for n, (_, row) in enumerate(named) for k, v in row.items()
        ],
    }


def decoding_us(messages, names):
    decoder = Decoder(PayloadSettings(topic="#", rate_hz=RATE_HZ), wanted=names)
    start_s, samples = time.process_time(), 0
    for number, (topic, payload) in enumerate(messages):
        decoder.feed(topic, payload)
        if number % 100 == 0:
            samples += sum(map(len, decoder.frames(least=256)))
    samples += sum(map(len, decoder.frames(np.inf)))
    assert samples == SECONDS * RATE_HZ
    return (time.process_time() - start_s) / len(messages) * 1e6


def publish_in_real_time(url, messages):
    with connected(url) as client:
        start_s = time.monotonic()
        for number, message in enumerate(messages):
            time.sleep(max(0, start_s + number / RATE_HZ - time.monotonic()))
            sent = client.publish(*message, qos=1)
        sent.wait_for_publish(120)


def share_of_a_core(url, messages, finished):
    publisher = multiprocessing.get_context("spawn").Process(
        target=publish_in_real_time, args=(url, messages)
    )
    publisher.start()
    start_s = time.process_time()
    publisher.join()
    wait_until(finished)
    return (time.process_time() - start_s) / SECONDS


def main(folder):
    path = Path(sys.argv[1]).absolute() if sys.argv[1:] else folder / "rod.twin"
    if not sys.argv[1:]:
        fit([RodRun(seed=100).record(60)], structure=Rod().write_structure(folder)).save(path)
    names = load(path).channels
    made = streams(names)
    print("| format | microseconds a message |\n|---|---|")
    for kind, messages in made.items():
        print(f"| {kind} | {decoding_us(messages, names):.1f} |")
    messages = made["JSON"]
    with Mosquitto(folder, "allow_anonymous true\nmax_queued_messages 0") as broker:
        with connected(broker.url) as client:
            heard = []
            client.on_message = lambda _client, _data, message: heard.append(json.loads(message.payload))
            client.subscribe("rod", qos=1)
            bare = share_of_a_core(broker.url, messages, lambda: len(heard) == len(messages))
        entry = f'[[assets]]\nname = "rod"\nmodel = "{path}"\ntopic = "rod"'
        (folder / "twin.toml").write_text(f'[mqtt]\nurl = "{broker.url}"\n{entry}')
        with Service(load_config(folder / "twin.toml")) as service:
            service.wait_subscribed(60)
            ours = share_of_a_core(
                broker.url, messages, lambda: service.desk.asset("rod").samples == len(messages)
            )
    print(f"{RATE_HZ} JSON messages a second take {ours:.0%} of a core; paho and json.loads take {bare:.0%}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))

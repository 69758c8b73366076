"""Publish frames as a rig would: stamped, paced, and each one acknowledged by the broker."""

import threading
import time
from collections.abc import Callable, Iterable
from dataclasses import replace

from twin.errors import InputError
from twin.signals import Frame
from twin.wire.mqtt import Broker

UNACKNOWLEDGED_MESSAGES = 200
PATIENCE_S = 60.0


def publish(
    frames: Iterable[Frame],
    rate_hz: float,
    broker: Broker,
    topic: str,
    encode: Callable[[Frame], bytes],
    speed: float = 1.0,
) -> None:
    """Send at QoS 1 at `speed` times real time (0: flat out), and return when the broker has everything.

    The stream's first sample is stamped now, and later ones by their index, whatever the speed.
    """
    if not topic or "+" in topic or "#" in topic:
        raise InputError(f"cannot publish to {topic!r}: a topic must be spelled in full, without + or #")
    window = threading.Semaphore(UNACKNOWLEDGED_MESSAGES)

    def take_place() -> None:
        if not window.acquire(timeout=PATIENCE_S):
            raise ConnectionError(f"{broker} has acknowledged nothing for {PATIENCE_S:g} s")

    client = broker.new_client()
    client.on_publish = lambda *_: window.release()
    broker.connect(client)
    try:
        start: tuple[int, float, float] | None = None
        for frame in frames:
            first_index, unix_s, monotonic_s = start = start or (frame.index, time.time(), time.monotonic())
            offset_s = (frame.index - first_index) / rate_hz
            if speed:
                due_s = monotonic_s + (offset_s + len(frame) / rate_hz) / speed
                time.sleep(max(0.0, due_s - time.monotonic()))
            take_place()
            client.publish(topic, encode(replace(frame, time_s=unix_s + offset_s)), qos=1)
        for _ in range(UNACKNOWLEDGED_MESSAGES):
            take_place()
    finally:
        client.disconnect()
        client.loop_stop()

"""Where a simulator's samples go: to a file, or to a broker."""

import math
import os
import secrets
import sys
import threading
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from queue import SimpleQueue
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from twin.cli._shared import showing_progress
from twin.errors import InputError

if TYPE_CHECKING:
    from twin.signals import Frame

FILE_PIECE_SAMPLES = 1 << 16

RecordingOut = Annotated[Path | None, typer.Option(help="Write a recording: .csv, .tsv or .parquet.")]
Mqtt = Annotated[
    str | None,
    typer.Option(metavar="URL", help="Publish to this broker. A password comes from TWIN_MQTT_PASSWORD."),
]
Payload = Literal["json", "binary"]
CaFile = Annotated[Path | None, typer.Option(help="The authority that signed a TLS broker.")]
Seed = Annotated[int | None, typer.Option(min=0, show_default="a new one, which is printed")]


def check_destination(
    out: Path | None, mqtt: str | None, seconds: float | None, description: Path | None, its_option: str
) -> None:
    if (out and mqtt) or not (out or mqtt or description):
        raise InputError(f"give either --out FILE or --mqtt URL, or just {its_option}")
    if out and seconds == math.inf:
        raise InputError("a file cannot be endless: give --seconds a number")


def chosen_seed(seed: int | None) -> int:
    return secrets.randbelow(2**32) if seed is None else seed


def write_recording(out: Path, frames: "Iterable[Frame]", rate_hz: float, seconds: float, seed: int) -> None:
    from twin.writers import write_frames

    with showing_progress() as tell:

        def told(frame: "Frame") -> "Frame":
            tell(f"Simulating: {frame.index / rate_hz:g} of {seconds:g} s")
            return frame

        write_frames(out, map(told, frames), rate_hz)
    print(f"Wrote {out}: {seconds:g} s, seed {seed}", file=sys.stderr)


def publish_streams(
    streams: "Mapping[str, Iterable[Frame]]",
    rate_hz: float,
    url: str,
    payload: Payload,
    speed: float,
    ca_file: Path | None,
    seed: int,
) -> None:
    """Publish to each topic over a connection of its own, until all have ended or one has failed."""
    from twin.wire import encode_binary, encode_json
    from twin.wire.mqtt import Broker
    from twin.wire.publishing import publish

    broker = Broker.at(url, password=os.environ.get("TWIN_MQTT_PASSWORD"), ca_file=ca_file)
    encode = encode_json if payload == "json" else encode_binary
    first, *others = streams
    topics = f"{first} and {len(others)} more" if others else first
    print(f"Publishing to {topics} at {broker}, seed {seed}. Ctrl-C ends it.", file=sys.stderr)
    endings, simulating = SimpleQueue[Exception | None](), threading.Lock()

    def in_turn(frames: "Iterator[Frame]") -> "Iterator[Frame]":
        """One stream is simulated at a time, so that their working memory does not add up."""
        while True:
            with simulating:
                frame = next(frames, None)
            if frame is None:
                return
            yield frame

    def send(topic: str) -> None:
        try:
            publish(in_turn(iter(streams[topic])), rate_hz, broker, topic, encode, speed)
        except Exception as error:
            endings.put(error)
        else:
            endings.put(None)

    for topic in streams:
        threading.Thread(target=send, args=(topic,), daemon=True).start()
    for _ in streams:
        if failure := endings.get():
            raise failure

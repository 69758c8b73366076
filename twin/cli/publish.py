import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from twin.cli._options import Speed
from twin.cli._shared import showing_progress
from twin.cli.simulate._output import CaFile, Payload
from twin.errors import InputError

MESSAGE_S, MOST_MESSAGE_SAMPLES = 0.25, 256


def command(
    file: Annotated[Path, typer.Argument(help="A recording or a flight log.")],
    mqtt: Annotated[
        str, typer.Option(metavar="URL", help="The broker. A password comes from TWIN_MQTT_PASSWORD.")
    ],
    topic: Annotated[str, typer.Option(help="Such as twin/uav-1/telemetry.")],
    rate: Annotated[
        float | None, typer.Option(metavar="HZ", help="The model's rate.", show_default="the file's own")
    ] = None,
    speed: Speed = 1,
    payload: Payload = "json",
    ca_file: CaFile = None,
) -> None:
    """Publish a recording or a flight log over MQTT, as if it were live."""
    from twin.readers import read_at
    from twin.wire import encode_binary, encode_json
    from twin.wire.mqtt import Broker
    from twin.wire.publishing import publish

    broker = Broker.at(mqtt, password=os.environ.get("TWIN_MQTT_PASSWORD"), ca_file=ca_file)
    with showing_progress() as tell:
        tell(f"Reading {file}")
        recording = read_at(file, rate)
    if (rate_hz := recording.rate_hz) is None:
        raise InputError(f"{file} has no time column; give its sample rate with --rate")
    print(
        f"Publishing {len(recording) / rate_hz:.0f} s at {rate_hz:g} Hz to {topic} at {broker}",
        file=sys.stderr,
    )
    frames = recording.frames(min(MOST_MESSAGE_SAMPLES, max(1, round(MESSAGE_S * rate_hz))))
    publish(frames, rate_hz, broker, topic, encode_json if payload == "json" else encode_binary, speed)

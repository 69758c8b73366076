"""The broker, and the messages on the assets' topics."""

import difflib
import math
import secrets
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from twin.errors import InputError
from twin.models import Model
from twin.service.config import Config
from twin.service.routing import Routes
from twin.service.samples.intake import decoder_for
from twin.service.settings import MAX_FLEET, AssetSettings
from twin.signals import Frame
from twin.start.checks.result import Result
from twin.start.checks.samples import compare, unheard_conditions
from twin.start.hearing import Ear, Message
from twin.start.tap import Tap
from twin.wire.mqtt import Broker
from twin.wire.topics import match, without_overlap

ECHO_S, SURVEY_S = 3.0, 1.0
ENOUGH_FRAMES, ENOUGH_SAMPLES = 4, 256


class _Heard:
    def __init__(self, asset: AssetSettings, model: Model | None) -> None:
        self.asset, self.model, self.tap = asset, model, Tap(asset)
        if model:
            self.tap.decoder = decoder_for(asset, model, self.tap.complain)
        self.frames: list[Frame] = []
        self._unheard = set(model.conditions or ()) if model else set()
        self._has_samples = False

    @property
    def is_enough(self) -> bool:
        return self._has_samples and not self._unheard

    def take(self, messages: Sequence[Message]) -> None:
        if not self.is_enough:
            self.tap.feed(messages)
            for frame in self.tap.frames():
                if self._brings_a_condition(frame) or not self._has_samples:
                    self.frames.append(frame)
            self._has_samples = (
                len(self.frames) >= ENOUGH_FRAMES and sum(map(len, self.frames)) >= ENOUGH_SAMPLES
            )

    def _brings_a_condition(self, frame: Frame) -> bool:
        if not (self.model and (before := self._unheard)):
            return False
        named = {
            name: frame.channels[theirs]
            for name, theirs in self.model.wiring.match(frame.channels, {}).items()
        }
        self._unheard = before.intersection(unheard_conditions(self.model, named))
        return self._unheard != before

    def result(self) -> Result:
        check, topics, tap = f"asset {self.asset.name}", ", ".join(self.asset.topics), self.tap
        frames = self.frames if self.is_enough else self.frames + tap.frames(math.inf)
        if not frames and tap.lacks_birth:
            fix = "check again while the node restarts, as a monitor that has heard its birth remembers it"
            return Result(check, "warning", f"messages come, but cannot be read here: {tap.problem}", fix)
        if not frames:
            detail = (
                f"{tap.messages:,} messages on {topics} gave no samples: {tap.problem or 'they hold none'}"
            )
            return Result(
                check, "failed", detail, "correct the publisher, or this asset's keys for its payload"
            )
        channels = {
            name: np.concatenate([frame.channels.get(name, np.full(len(frame), np.nan)) for frame in frames])
            for name in {name: 0 for frame in frames for name in frame.channels}
        }
        # The decoder's own rate is the model's, and it refuses or reports stamps and metadata that differ.
        rate_hz = tap.stamped_hz or self.asset.rate_hz
        if tap.decoder.is_timed or tap.decoder.format == "cp-sens":
            rate_hz = tap.decoder.rate_hz
        result = compare(check, topics, self.model, channels, tap.decoder.units, rate_hz)
        if result.status == "ok" and tap.problem:
            return Result(check, "warning", f"{result.detail}; but {tap.problem}")
        return result


def check_broker(config: Config, models: Mapping[Path, Model], seconds: float) -> list[Result]:
    assert config.mqtt
    assets = [asset for asset in config.assets if asset.topics]
    filters = without_overlap(name for asset in assets for name in asset.filters)
    try:
        broker = config.mqtt.broker()
        with Ear(broker, filters) as ear:
            heard = _listen(ear, assets, models, seconds)
    except (InputError, OSError) as error:
        return [
            Result("broker", "failed", str(error), "start the broker, or correct its url and login in [mqtt]")
        ]
    silent = [asset for asset in assets if not any(asset.may_name(each.asset.name) for each in heard)]
    others = _other_topics(broker) if silent else []
    return [
        _echo(broker, filters, bool(heard)),
        *(each.result() for each in heard),
        *(_silence(asset, seconds, others) for asset in silent),
    ]


def _listen(
    ear: Ear, assets: list[AssetSettings], models: Mapping[Path, Model], seconds: float
) -> list[_Heard]:
    routes, heard, deadline_s = Routes(assets), dict[str, _Heard](), time.monotonic() + seconds
    while time.monotonic() < deadline_s:
        for message in ear.take(0.1):
            sharing = (each.asset for each in heard.values() if message.topic in each.asset.topic)
            for asset in routes.of(message.topic) or list(sharing):
                if asset.name not in heard and len(heard) < MAX_FLEET:
                    heard[asset.name] = _Heard(asset, models.get(asset.model))
                if asset.name in heard:
                    heard[asset.name].take([message])
        if all(asset.name in heard and heard[asset.name].is_enough for asset in assets):
            break
    return [each for each in heard.values() if each.tap.messages]


def _echo(broker: Broker, filters: list[str], has_data: bool) -> Result:
    """On a topic that a running monitor does not hear."""
    word = secrets.token_hex(8)
    choices = (f"twin/check/{word}", f"twin-check-{word}", f"twin-check-{word}" + "/check" * 8)
    if not (
        topic := next((each for each in choices if all(match(name, each) is None for name in filters)), None)
    ):
        return Result(
            "broker", "warning", f"subscribed at {broker}; nothing was sent, as an asset hears every topic"
        )
    try:
        with Ear(broker, [topic]) as ear:
            ear.client.publish(topic, word, qos=1)
            if any(message.payload == word.encode() for message in ear.take(ECHO_S)):
                return Result("broker", "ok", f"published at {broker} and received it")
    except (InputError, OSError):
        pass
    detail = f"logged in at {broker}, but a message on {topic} did not come back"
    if has_data:
        return Result("broker", "warning", f"{detail}, which a monitor that only listens does not need")
    return Result("broker", "failed", detail, "let this user read the assets' topics, and use twin/check/#")


def _other_topics(broker: Broker) -> list[str]:
    topics, deadline_s = set[str](), time.monotonic() + SURVEY_S
    try:
        with Ear(broker, ["#"]) as ear:
            while time.monotonic() < deadline_s:
                topics.update(message.topic for message in ear.take(0.1) if not message.retained)
    except (InputError, OSError):
        pass
    return sorted(topics)[:1000]


def _silence(asset: AssetSettings, seconds: float, others: list[str]) -> Result:
    fix = "start its publisher, or wait longer with --seconds"
    if near := difflib.get_close_matches(asset.topics[0], set(others) - set(asset.topics), n=1):
        fix += f", or correct the topic: there are messages on {near[0]}"
    return Result(
        f"asset {asset.name}", "warning", f"no message on {', '.join(asset.topics)} in {seconds:g} s", fix
    )

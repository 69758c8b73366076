"""A test notice, sent at once and past the outbox, so that its outcome can be shown."""

import secrets
import time
from collections.abc import Iterator

from twin.alarms.alarm import Alarm
from twin.errors import InputError
from twin.outputs.mqtt import MqttOutput
from twin.outputs.notice import Notice
from twin.outputs.sink import DeliveryError
from twin.service.config import Config
from twin.service.notices.subscribers import build_subscribers

_MESSAGE = "This is a test of the subscription. Nothing is wrong."


def send_test_notices(config: Config, only: str | None = None) -> Iterator[tuple[str, str | None]]:
    """Each subscriber's name, and why its notice did not arrive or None."""
    subscribers = build_subscribers(config, monitoring=False)
    if not subscribers:
        raise InputError("the configuration has no [[subscriptions]]")
    if not (chosen := [subscriber for subscriber in subscribers if only in (None, subscriber.name)]):
        names = ", ".join(subscriber.name for subscriber in subscribers)
        raise InputError(f"there is no subscription named {only!r}; there are {names}")
    for subscriber in chosen:
        now_s, settings = time.time(), subscriber.settings
        asset = settings.assets[0] if settings.assets else config.assets[0].name
        kind, alarm_id = (settings.kinds or ("damage",))[0], f"test-{secrets.token_hex(4)}"
        alarm = Alarm(alarm_id, asset, kind, "firing", settings.severity, now_s, now_s, _MESSAGE)
        problem = None
        try:
            subscriber.sink.send(Notice(alarm, "test", now_s).to_json())
        except DeliveryError as error:
            problem = str(error)
        if isinstance(subscriber.sink, MqttOutput):
            subscriber.sink.close()
        yield subscriber.name, problem

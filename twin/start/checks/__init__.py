"""`twin check`: each part of a configuration, tried for real. None of it disturbs a running monitor."""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from functools import partial
from pathlib import Path

from twin.alarms.limits import check_limits
from twin.errors import InputError
from twin.models import Model, load
from twin.service.config import Config, load_config
from twin.service.notices.subscribers import build_subscribers
from twin.service.samples.intake import decoder_for
from twin.start.checks.broker import check_broker
from twin.start.checks.destinations import check_database, check_heartbeat, check_subscription
from twin.start.checks.local import check_store, check_web, is_monitored
from twin.start.checks.result import Result, reason
from twin.start.checks.samples import check_folder
from twin.start.config_text import described

CONFIGURATION = "configuration"
PATIENCE_S = 20.0
"""For all services together, besides the wait for messages."""

_Check = Callable[[], list[Result]]


def check(path: Path, seconds: float, notify: bool = False) -> Iterator[Result]:
    try:
        config = load_config(path)
    except (InputError, OSError) as error:
        yield Result(CONFIGURATION, "failed", str(error), "correct the file, or write one with `twin init`")
        return
    yield Result(CONFIGURATION, "ok", f"{path} is valid")
    models: dict[Path, Model] = {}
    for model_path in dict.fromkeys(asset.model for asset in config.assets):
        name = f"model {model_path.name}"
        try:
            model = load(model_path)
            for asset in config.assets:
                if asset.model == model_path:
                    decoder_for(asset, model, lambda _kind, _text: None)
                    check_limits(asset.limits, model)
        except InputError as error:
            yield Result(name, "failed", str(error), "make it with `twin fit`, or correct the asset")
        else:
            models[model_path] = model
            yield Result(name, "ok", described(model.channels, model.units, model.rate_hz))
    deadline_s = time.monotonic() + seconds + PATIENCE_S
    for name, future in [(name, _started(work)) for name, work in _checks(config, models, seconds, notify)]:
        try:
            yield from future.result(max(deadline_s - time.monotonic(), 0))
        except TimeoutError:
            yield Result(name, "failed", "it did not answer in time", "look at its address and any firewall")
        except Exception as error:
            yield Result(name, "failed", reason(error), "correct its settings")


def _checks(
    config: Config, models: dict[Path, Model], seconds: float, notify: bool
) -> Iterator[tuple[str, _Check]]:
    monitored = is_monitored(config.store.path)
    yield "store", partial(check_store, config, monitored)
    if any(asset.topics for asset in config.assets):
        yield "broker", partial(check_broker, config, models, seconds)
    for asset in config.assets:
        if asset.folder:
            yield f"asset {asset.name}", partial(check_folder, asset, models.get(asset.model))
    if config.influxdb:
        yield "influxdb", partial(check_database, config)
    if config.web.enabled:
        yield "web", partial(check_web, config, monitored)
    try:
        for subscriber in build_subscribers(config, monitoring=False):
            yield f"subscription {subscriber.name}", partial(check_subscription, config, subscriber, notify)
    except InputError as error:
        refusal = Result("subscriptions", "failed", str(error), "correct that entry")
        yield refusal.check, lambda: [refusal]
    if config.heartbeat:
        yield "heartbeat", partial(check_heartbeat, config)


def _started(work: _Check) -> Future[list[Result]]:
    """On a daemon thread, since an executor's would hold up the exit while it hangs."""
    future: Future[list[Result]] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future

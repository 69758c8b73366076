"""`twin run` at a terminal: alarms on standard output, all else on standard error."""

import io
import logging
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

import orjson

from twin.alarms.alarm import CRITICAL_HOURS, Alarm, Change
from twin.alarms.wording import describe, diagnosis_lines, evidence_lines
from twin.service.config import Config
from twin.service.running import Service

_HOURS_A_YEAR = CRITICAL_HOURS / 10

_log = logging.getLogger("twin")


class _Plain(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return ("warning: " if record.levelno >= logging.WARNING else "") + record.getMessage()


def run(config: Config, create_app: Callable[..., Any], as_json: bool, stop_signals: list[int]) -> None:
    """Until a signal's number appears in `stop_signals`, or the monitor fails."""
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_Plain())
    _log.addHandler(handler)
    _log.setLevel(logging.INFO)
    _log.propagate = False
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A name that the terminal cannot show must not end the monitor.
        sys.stdout.reconfigure(errors="backslashreplace")
    service = Service(
        config, create_app, None, _print_json if as_json else _print_text, lambda: bool(stop_signals)
    )
    with suppress(InterruptedError), service:
        desk = service.desk
        if hours_between := desk.false_alarm_hours():
            _log.info(expected_false_alarms(hours_between))
        if service.dashboard_url:
            _log.info("dashboard: %s", service.dashboard_url)
        for alarm in reversed(desk.alarms(open_only=True)):
            _log.info("open: %s", describe(alarm, alarm.state))
        while not (stop_signals or service.wait(0.1)):
            pass


def expected_false_alarms(hours_between: Iterable[float | None]) -> str:
    """The assets' rates add up. A model with no baseline has none."""
    hours = [each for each in hours_between if each is not None]
    if not hours:
        return "no model has a baseline of healthy data, so there will be no verdict on damage"
    per_hour = sum(1 / each for each in hours)
    critical_per_hour = sum(1 / max(each, CRITICAL_HOURS) for each in hours)
    return (
        f"false alarms to expect from {len(hours)} asset{'s' * (len(hours) > 1)}: at most one in "
        f"{1 / per_hour:.4g} hours ({per_hour * _HOURS_A_YEAR:,.1f} a year), "
        f"and {critical_per_hour * _HOURS_A_YEAR:.3g} a year that are critical"
    )


def _print_text(alarm: Alarm, change: Change) -> None:
    evidence = evidence_lines(alarm) if change == "firing" else []
    print(describe(alarm, change), *diagnosis_lines(alarm, change), *evidence, sep="\n    ", flush=True)


def _print_json(alarm: Alarm, change: Change) -> None:
    print(orjson.dumps(alarm.as_dict() | {"change": change}).decode(), flush=True)

"""Streams a scenario through a broker to the real service, and tells what happens."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from twin.alarms.alarm import Alarm
from twin.alarms.wording import describe, evidence_lines
from twin.demo.broker import embedded_broker
from twin.models import Model
from twin.outputs.timed import TimedReport
from twin.replaying import Outcome
from twin.service.config import Config
from twin.service.running import Service
from twin.signals import Frame
from twin.web import create_app
from twin.wire import encode_binary
from twin.wire.mqtt import Broker
from twin.wire.publishing import publish

PATIENCE_S = 60.0
STATUS_EVERY_S = 4.0
LEAD_BLOCKS = 64
"""How far the simulator may run ahead of the monitor: the embedded broker's queues have no limit."""


@dataclass(frozen=True)
class Scenario:
    asset: str
    frames: Iterable[Frame]
    damage_at_s: float
    damage: str
    """What happens then, in words."""


class Show:
    def __init__(self, scenario: Scenario, model: Model, say: Callable[[str], None]) -> None:
        self._scenario, self._model, self._say = scenario, model, say
        self._sent = 0
        self._next_status_s = STATUS_EVERY_S
        self.outcome = Outcome(scenario.asset, model.rate_hz)

    def run(self, speed: float, port: int | None) -> None:
        topic = f"twin/{self._scenario.asset}/telemetry"
        with TemporaryDirectory(prefix="twin-demo-") as folder, embedded_broker() as url:
            self._model.save(Path(folder, "model.twin"))
            settings = {
                "mqtt": {"url": url, "protocol": "3.1.1"},
                "web": {"port": port},
                "assets": [{"name": self._scenario.asset, "model": "model.twin", "topic": topic}],
            }
            config = Config.model_validate(settings, context=Path(folder))
            with Service(
                config, create_app=create_app, on_report=self._on_report, on_change=self._on_change
            ) as service:
                if not service.wait_subscribed(PATIENCE_S):
                    raise ConnectionError(f"the monitor could not subscribe at {url}")
                self._say(f"Telemetry: {url}, topic {topic}")
                self._say(f"Dashboard: {service.dashboard_url}")
                frames = self._narrated(service)
                with suppress(KeyboardInterrupt):
                    publish(frames, self._model.rate_hz, Broker.at(url), topic, encode_binary, speed)
                    self._catch_up(service, lead_blocks=1)
        self.outcome.samples = self._sent

    def _narrated(self, service: Service) -> Iterator[Frame]:
        onset = round(self._scenario.damage_at_s * self._model.rate_hz)
        for frame in self._scenario.frames:
            if not self._catch_up(service, LEAD_BLOCKS):
                return
            if frame.index <= onset < frame.index + len(frame):
                self._catch_up(service, lead_blocks=1)
                self._tell(onset, f"{self._scenario.damage}. The monitor is not told.")
            yield frame
            self._sent = frame.index + len(frame)

    def _catch_up(self, service: Service, lead_blocks: int) -> bool:
        """Wait until less than so many blocks are unjudged. False if the service has stopped."""
        deadline_s = time.monotonic() + PATIENCE_S
        while self._sent - self.outcome.samples >= lead_blocks * self._model.block_samples:
            if service.wait(0.005):
                return False
            if time.monotonic() > deadline_s:
                raise TimeoutError(f"the monitor has not caught up in {PATIENCE_S:g} s")
        return True

    def _on_report(self, _asset: str, timed: TimedReport) -> None:
        report, rate_hz = timed.report, self._model.rate_hz
        for end, score in zip(report.ends[report.judged], report.score[report.judged], strict=True):
            if end / rate_hz >= self._next_status_s:
                self._next_status_s = end / rate_hz + STATUS_EVERY_S
                self._tell(end, f"health score {score:.2f} (an alarm takes 1)")
        self.outcome.add(report)

    def _on_change(self, alarm: Alarm, change: str) -> None:
        self._say(describe(alarm, change))
        if change == "firing":
            for line in evidence_lines(alarm):
                self._say(f"    {line}")

    def _tell(self, index: int, text: str) -> None:
        self._say(f"{index / self._model.rate_hz:6.1f} s  {text}")

    def conclusion(self) -> str:
        times_s = [
            alarm.raised.index / self._model.rate_hz
            for alarm in self.outcome.alarms
            if alarm.raised.kind == "damage"
        ]
        if not times_s:
            return "The data ended before any damage alarm."
        delay_s = times_s[0] - self._scenario.damage_at_s
        if delay_s <= 0:
            return f"The alarm at {times_s[0]:g} s came before the damage: it was a false one."
        return (
            f"The damage started at {self._scenario.damage_at_s:g} s, and the alarm came {delay_s:g} s later."
        )

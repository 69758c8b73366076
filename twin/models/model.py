"""A model: a twin, its baseline and its thresholds, in one file."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from twin import storage
from twin.detect.observation import Observer
from twin.detect.rule import Rule
from twin.detect.sensors import SensorCheck
from twin.errors import InputError
from twin.files import replacing
from twin.models.dynamic.twin import DynamicTwin
from twin.models.summary import FitSummary, Remarks
from twin.signals import Recording

FORMAT, FORMAT_VERSION = "twin model", 2
LARGEST_FILE_BYTES = 1 << 30
UNCALIBRATED_BLOCK_SAMPLES = 32


@dataclass(frozen=True)
class Model:
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    units: dict[str, str]
    rate_hz: float
    twin: DynamicTwin
    sensors: SensorCheck
    observer: Observer | None
    rule: Rule | None
    """Both are None for a fleet's model, which has seen no healthy flights and so gives no verdict."""
    summary: FitSummary | Remarks

    @property
    def channels(self) -> tuple[str, ...]:
        return self.inputs + self.outputs

    @property
    def false_alarm_hours(self) -> float | None:
        return self.rule.false_alarm_hours if self.rule else None

    @property
    def block_samples(self) -> int:
        return self.observer.block_samples if self.observer else UNCALIBRATED_BLOCK_SAMPLES

    @cached_property
    def fingerprint(self) -> str:
        return storage.checksum(self)

    def select(self, recording: Recording) -> Recording:
        """The model's channels from a recording, which must agree with it in rate and units."""
        recording.require_rate(self.rate_hz, "the model's")
        return recording.select(self.channels, self.units)

    def save(self, path: str | Path) -> None:
        """Write the model; an older file at `path` stays whole until the new one is."""
        with replacing(Path(path)) as file:
            file.write(storage.encode(self, FORMAT, FORMAT_VERSION))


def load(path: str | Path) -> Model:
    try:
        if Path(path).stat().st_size > LARGEST_FILE_BYTES:
            raise InputError(f"not a {FORMAT}: larger than {LARGEST_FILE_BYTES >> 20} MiB")
        return storage.decode(Model, Path(path).read_bytes(), FORMAT, FORMAT_VERSION)
    except OSError as error:
        raise InputError(f"{path}: cannot read the model: {error.strerror}") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None

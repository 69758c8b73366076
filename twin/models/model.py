"""A model: a twin, its baseline and its thresholds, in one file."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from twin import storage
from twin.detect.observation import Observer
from twin.detect.rule import Rule
from twin.detect.sensors import SensorCheck
from twin.errors import InputError
from twin.files import replacing
from twin.models.diagnosis.diagnoser import Diagnoser
from twin.models.dynamic.twin import DynamicTwin
from twin.models.fleet.generator import Generator
from twin.models.fleet.intake import flight_channels, flight_notes
from twin.models.fleet.twin import BLOCK_SAMPLES, FleetTwin
from twin.models.kept import KeptBaseline, LeftInFile
from twin.models.levels.twin import LevelTwin
from twin.models.marks import Marks
from twin.models.multiscale.panel.twin import PanelTwin
from twin.models.summary import FitSummary, Remarks
from twin.signals import Recording
from twin.signals.wiring import Sensor, Wiring, calibrated, spellings

FORMAT, FORMAT_VERSION = "twin model", 4
LARGEST_FILE_BYTES = 1 << 30


@dataclass(frozen=True)
class Model:
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    units: dict[str, str]
    rate_hz: float
    twin: DynamicTwin | FleetTwin | PanelTwin | LevelTwin
    sensors: SensorCheck
    observer: Observer | None
    rule: Rule | None
    """Both are None for a fleet's model, which has seen no healthy flights and so gives no verdict.
    A twin of slow signals does its own judging: it has no observer, and a rule without tests."""
    summary: FitSummary | Remarks
    table: tuple[Sensor, ...] | None = None
    conditions: tuple[str, ...] | None = None
    """Slow channels, such as temperature. Each value stands until the next."""
    marks: Marks | None = None
    baseline: KeptBaseline | LeftInFile | None = None
    """Read it through `kept_baseline`."""
    diagnoser: Diagnoser | None = None
    """Of a dynamic twin, from format 3 on."""

    @property
    def channels(self) -> tuple[str, ...]:
        return self.inputs + self.outputs + (self.conditions or ())

    @property
    def condition_names(self) -> tuple[str, ...]:
        """What a file may call the conditions."""
        return spellings(self.conditions or (), self.table or ())

    @property
    def false_alarm_hours(self) -> float | None:
        return self.rule.false_alarm_hours if self.rule else None

    @property
    def block_samples(self) -> int:
        if isinstance(self.twin, LevelTwin):
            return 1
        return self.observer.block_samples if self.observer else BLOCK_SAMPLES

    @cached_property
    def wiring(self) -> Wiring:
        return Wiring(self.channels, self.units, self.table or ())

    @cached_property
    def fingerprint(self) -> str:
        return storage.checksum(replace(self, baseline=None))

    def kept_baseline(self) -> KeptBaseline | None:
        """None, too, if the file that this model was loaded from no longer holds it."""
        if not isinstance(self.baseline, LeftInFile):
            return self.baseline
        with suppress(InputError):
            stored = _read(self.baseline.path)
            if isinstance(stored, Model) and stored.fingerprint == self.fingerprint:
                return stored.baseline if isinstance(stored.baseline, KeptBaseline) else None
        return None

    @cached_property
    def wear_key(self) -> str | None:
        """None unless the twin counts fatigue. Models with one key have the same airframes as their draws."""
        if isinstance(self.twin, FleetTwin) and self.twin.airframe.curve:
            return storage.checksum(self.twin.population)
        return None

    @property
    def follows_flights(self) -> bool:
        """Then each recording is a flight: it is read whole, at any rate, and its twin starts anew."""
        return isinstance(self.twin, FleetTwin)

    def notes_on(self, selected: Recording) -> list[str]:
        """What the results for a recording from `select` cannot vouch for."""
        return [*selected.notes, *(flight_notes(selected, self.fleet_twin) if self.follows_flights else ())]

    @property
    def fleet_twin(self) -> FleetTwin:
        if not isinstance(self.twin, FleetTwin):
            raise InputError("this is not a fleet model; make one with `twin fleet fit`")
        return self.twin

    def select(self, recording: Recording) -> Recording:
        """The model's channels from a recording, as a monitor takes them."""
        if isinstance(self.twin, FleetTwin):
            return flight_channels(recording, self.twin.airframe, needs_gauges=self.rule is not None)
        recording.require_rate(self.rate_hz, "the model's")
        for name in self.conditions or ():
            if name not in self.wiring.match(recording.channels, recording.units):
                raise InputError(
                    f"{recording.source}: no channel named {name!r}, which the model needs as a condition; "
                    f"it has {', '.join(recording.channels)}. Add it (one value will do), or fit without it"
                )
        if not self.table:
            return recording.select(self.channels, self.units)
        physical = calibrated(recording, self.table).select(self.channels, self.units)
        return replace(physical, channels=self.wiring.raw(physical.channels), units={})

    def save(self, path: str | Path) -> None:
        save(self, path)


def save(model: Model | Generator, path: str | Path) -> None:
    """An older file at `path` stays whole until the new one is."""
    if isinstance(model, Model):
        model = replace(model, baseline=model.kept_baseline())
    with replacing(Path(path)) as file:
        file.write(storage.encode(model, FORMAT, FORMAT_VERSION))


def load(path: str | Path) -> Model:
    if isinstance(model := _read(path), Generator):
        raise InputError(f"{path} only samples fields; to follow flights, fit it with --airframe")
    return replace(model, baseline=LeftInFile(str(Path(path).absolute()))) if model.baseline else model


def load_generator(path: str | Path) -> Generator:
    """From any file of `twin fleet fit` or `twin fleet calibrate`."""
    model = _read(path)
    return model if isinstance(model, Generator) else model.fleet_twin.generator


def _read(path: str | Path) -> Model | Generator:
    try:
        if Path(path).stat().st_size > LARGEST_FILE_BYTES:
            raise InputError(f"not a {FORMAT}: larger than {LARGEST_FILE_BYTES >> 20} MiB")
        return storage.decode(Model | Generator, Path(path).read_bytes(), FORMAT, FORMAT_VERSION)
    except OSError as error:
        raise InputError(f"{path}: cannot read the model: {error.strerror}") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None

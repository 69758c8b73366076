"""What a flight did to the airframe whose model the user named."""

import hashlib
import warnings
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from twin.errors import DataWarning, InputError
from twin.flights.flight import Flight
from twin.flights.sources import Source
from twin.signals import Wear

if TYPE_CHECKING:
    from twin.models import Model


@dataclass(frozen=True)
class FlightWear:
    model: str
    """The digest of the model's file."""
    key: str
    rate_hz: float
    wear: Wear
    alarm: str
    """What the gauges' damage alarm said, if there was one."""
    notes: tuple[str, ...]


def digest_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@dataclass(frozen=True)
class WearModel:
    model: "Model"
    digest: str

    @classmethod
    def load(cls, path: Path) -> "WearModel":
        from twin.models import load

        if (model := load(path)).wear_key is None:
            raise InputError(f"{path} counts no fatigue; use a model from `twin fleet fit --airframe`")
        return cls(model, digest_of(path))

    def wear(self, source: Source, flight: Flight) -> FlightWear:
        from twin.replaying import replay

        whole = source.recording(self.model.rate_hz)
        first_s = (source.log.epoch_s or 0.0) + source.log.span_s()[0] + flight.offset_s - whole.start_s
        rows = slice(*(max(0, round(s * (whole.rate_hz or 0))) for s in (first_s, first_s + flight.seconds)))
        part = replace(
            whole, channels={name: values[rows] for name, values in whole.channels.items()}, rows=None
        )
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DataWarning)  # the outcome's notes say the same
            outcome = replay(self.model, [part])
        if not (pieces := outcome.wear):
            raise InputError("the model found no wing-borne flight in it")
        wear = Wear(
            start=0,
            end=sum(each.end - each.start for each in pieces),
            landed=flight.landed,
            damage=sum((each.damage for each in pieces[1:]), pieces[0].damage),
            peak_stress_pa=max(each.peak_stress_pa for each in pieces),
            outside_samples=sum(each.outside_samples for each in pieces),
            missing_samples=sum(each.missing_samples for each in pieces),
        )
        alarm = next((each.raised.message for each in outcome.alarms if each.raised.kind == "damage"), "")
        notes = tuple(note for note in outcome.notes if note not in whole.notes)
        return FlightWear(self.digest, self.model.wear_key or "", self.model.rate_hz, wear, alarm, notes)

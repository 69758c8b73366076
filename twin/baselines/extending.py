"""Adds an approved period to a model's baseline, by fitting again on what it kept and the new data."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from twin import fitting
from twin.baselines.keeping import KEPT, kept_baseline, marks_of, roles_of, with_origin
from twin.baselines.sample import LIMITS, Material, Sample
from twin.channel_table import apply_table
from twin.errors import DataWarning, InputError
from twin.mechanics.structure import Structure
from twin.mechanics.structure_file import read_structure
from twin.models import Model
from twin.models.fleet.twin import FleetTwin
from twin.models.kept import KeptBaseline
from twin.models.marks import Overlap
from twin.models.multiscale.panel.twin import PanelTwin
from twin.models.protocol import BATCH_SAMPLES
from twin.replaying import replay
from twin.signals import Floats, Recording
from twin.signals.wiring import Sensor, calibrated, spellings

MOST_REPEATED_SHARE = 0.5
_WHAT_FOLLOWS = {
    "damage": "looks like damage to the present model, and will count as healthy from now on",
    "sensor-fault": "has a sensor fault, which the twin would learn as normal",
}


@dataclass(frozen=True)
class Extension:
    """A period that has been read and judged, and not yet learned."""

    model: Model
    kept: KeptBaseline
    structure: Structure | None
    sample: Sample
    doubts: list[str]

    @classmethod
    def of(
        cls,
        model: Model,
        material: Material,
        table: tuple[Sensor, ...],
        structure: str | Path | None,
        tell: Callable[[str], None],
    ) -> "Extension":
        """Each doubt is a warning too."""
        kept = _kept_by(model)
        known = _structure_for(model, kept, structure)
        tell("Reading the recordings")
        room = LIMITS._replace(samples=LIMITS.samples - KEPT.samples, values=LIMITS.values - KEPT.values)
        apply_table(material.begin(spellings(model.condition_names, table), room), table)

        def physical(piece: Recording) -> Recording:
            raw = model.select(calibrated(piece, table))
            values = model.wiring.physical(raw.matrix(model.channels))
            return replace(_recording(model, values), source=raw.source, start_s=raw.start_s)

        sample = material.sample(roles_of(model), physical, tell)
        tell("Judging the period by the present model")
        for doubt in (doubts := _doubts(replace(model, table=None), sample.recordings)):
            warnings.warn(doubt, DataWarning, stacklevel=4)
        return cls(model, kept, known, sample, doubts)

    def fitted(self, tell: Callable[[str], None]) -> Model:
        old, added = self.model, self.sample.recordings
        (inputs, outputs, conditions), hours = roles_of(old), old.false_alarm_hours or 0.0
        period = 1 + max(piece.period for piece in self.kept.pieces)
        periods = [(piece.period, _recording(old, piece.table)) for piece in self.kept.pieces]
        earlier = [recording for _, recording in periods]
        new = fitting.fit(
            earlier + added, inputs, outputs, self.structure, old.rate_hz, hours, tell, conditions=conditions
        )
        old_s, new_s = (sum(map(len, each)) / old.rate_hz for each in (earlier, added))
        origin = f"Extension {period}: {old_s:,.6g} s kept of the earlier baseline, and {new_s:,.6g} s new."
        return replace(
            with_origin(new, [origin, *self.sample.remarks, *(f"Caution: {each}." for each in self.doubts)]),
            table=old.table,
            marks=marks_of(new, added, old.marks),
            baseline=kept_baseline(new, periods + [(period, each) for each in added], self.structure),
        )


def _recording(model: Model, table: Floats) -> Recording:
    units = {name: model.units[name] for name in model.channels if name in model.units}
    return Recording(dict(zip(model.channels, table.T, strict=True)), model.rate_hz, units, "the baseline")


def _kept_by(model: Model) -> KeptBaseline:
    if kept := model.kept_baseline():
        return kept
    if isinstance(model.twin, FleetTwin):
        way = "run `twin fleet calibrate` on the earlier healthy flights and the new ones together"
    elif isinstance(model.twin, PanelTwin):
        way = "run `twin multiscale panel` on the earlier healthy recordings and the new ones together"
    else:
        way = (
            "it is from an earlier release, or its file has gone. Run `twin fit` once on the earlier healthy "
            "recordings and the new ones together, or on any that cover both; that model can be extended"
        )
    raise InputError(f"this model keeps no sample of its baseline to extend: {way}")


def _structure_for(model: Model, kept: KeptBaseline, path: str | Path | None) -> Structure | None:
    if not path:
        if kept.from_matrices and not kept.structure:
            raise InputError("the model's matrices were too large to keep in it; give them with --structure")
        return kept.structure.structure() if kept.structure else None
    structure = read_structure(Path(path))
    if (tuple(structure.loads), tuple(structure.sensors)) != (model.inputs, model.outputs):
        raise InputError(f"{path}: its loads and sensors must be {', '.join(model.inputs + model.outputs)}")
    return structure


def _doubts(model: Model, recordings: Sequence[Recording]) -> list[str]:
    """The recordings are judged as one, so that faint evidence adds up as it does live."""
    outcome, doubts = replay(model, recordings), []
    ends = np.cumsum([len(recording) for recording in recordings])
    for kind, consequence in _WHAT_FOLLOWS.items():
        if alarms := [alarm for alarm in outcome.alarms if alarm.raised.kind == kind]:
            first = alarms[0].raised
            held = sum(
                (each.cleared.index if each.cleared else ends[-1]) - each.raised.index for each in alarms
            )
            where = recordings[min(int(np.searchsorted(ends, first.index)), len(ends) - 1)].source
            doubts.append(
                f"the new period {consequence}: an alarm stood for {100 * held / ends[-1]:.3g} % of it, "
                f"first in {where} ({first.message})"
            )
    repeated_s = 0.0
    for recording in recordings:
        overlap = Overlap(model)
        for frame in recording.frames(BATCH_SAMPLES):
            overlap.feed(frame)
        repeated_s += overlap.seconds or 0.0
    if repeated_s > MOST_REPEATED_SHARE * ends[-1] / model.rate_hz:
        doubts.append(
            f"{repeated_s:,.0f} s of the new period are in the baseline already, and may count twice"
        )
    return doubts

"""Gives a fitted model what it keeps of its data."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from twin.baselines.sampler import Limits, Sampler
from twin.fitting.healthy import blank_markers
from twin.fitting.roles import Roles
from twin.mechanics.structure import Structure
from twin.models import Model
from twin.models.kept import KeptBaseline, KeptPiece, KeptStructure
from twin.models.marks import MARK_CHANNELS, Marks
from twin.models.summary import FitSummary
from twin.signals import Recording

KEPT = Limits(samples=1_000_000, values=4_000_000, piece_samples=16_384)
LARGEST_STRUCTURE_BYTES = 16 << 20


def roles_of(model: Model) -> Roles:
    return Roles(model.inputs, model.outputs, model.conditions or ())


def kept_baseline(
    model: Model, periods: Sequence[tuple[int, Recording]], structure: Structure | None
) -> KeptBaseline:
    """Each period gets a like share, so that no extension crowds out an earlier one."""
    samples, sampler = Counter[int](), Sampler(roles_of(model), len(periods), KEPT)
    for period, recording in periods:
        samples[period] += len(recording)
    for number, (period, recording) in enumerate(periods):
        sampler.add(number, [recording.select(model.channels, model.units)], 1 / samples[period])
    pieces = []
    for number, recording in sampler.take():
        for values in (table := recording.matrix(model.channels)).T:
            blank_markers(values)
        pieces.append(KeptPiece.of(table, periods[number][0]))
    matrices = KeptStructure.of(structure) if structure else None
    fits = matrices and matrices.size_bytes <= LARGEST_STRUCTURE_BYTES
    return KeptBaseline(tuple(pieces), structure is not None, matrices if fits else None)


def marks_of(model: Model, recordings: Sequence[Recording], earlier: Marks | None = None) -> Marks | None:
    names = model.outputs[:MARK_CHANNELS]
    return Marks.of([each.select(names, model.units).matrix(names) for each in recordings], earlier)


def with_origin(model: Model, lines: Sequence[str]) -> Model:
    if isinstance(summary := model.summary, FitSummary):
        return replace(model, summary=replace(summary, origin=tuple(lines) or None))
    return replace(model, summary=replace(summary, text=(*summary.text, *lines)))

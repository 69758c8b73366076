"""Follows a stream beside the detector: trends at fixed intervals, and a diagnosis while damage stands."""

from dataclasses import dataclass, replace

import numpy as np

from twin.compute.jit import compiled
from twin.detect.blocks import Blocks
from twin.findings import Diagnosis, Finding, Reading, Report
from twin.models.diagnosis.case import Case, diagnosed
from twin.models.diagnosis.diagnoser import Diagnoser
from twin.models.diagnosis.ledger import Ledger
from twin.models.diagnosis.sizing import sized
from twin.models.diagnosis.wording import duration
from twin.models.dynamic.twin import DynamicTwin
from twin.signals import Floats, Mask, Prediction
from twin.signals.chunks import Chunks, latest, standardised

KEPT_BLOCKS = 32
UPDATE_BLOCKS = (4, 12, 28)
"""After an alarm is raised. From then on, it is diagnosed with each reading."""
MOST_WAITING = 8
"""So many small ledgers are joined, as each costs memory and time in a checkpoint."""


@compiled()
def _weigh(samples: Floats, valid: Mask, noise: Floats, judged: Mask) -> None:
    """Fills the last column with what puts the sensitivities in the residual's unit."""
    length = len(samples) // len(judged)
    for block in range(len(judged)):
        for k in range(block * length, (block + 1) * length):
            samples[k, -1] = np.float32(valid[k]) / noise[k] if judged[block] else np.nan


@dataclass(frozen=True)
class DiagnosisState:
    past: Ledger
    fresh: Ledger
    """The rows since the last reading."""
    waiting: tuple[Ledger, ...]
    """Newer ones, with the baseline's bias still in them."""
    samples: Chunks
    """The latest blocks, standardised, then their weights, which are NaN where not judged."""
    point: Floats
    """The change that the last rows were linearised about."""
    case: Case | None = None

    def extended(self, rows: Ledger, samples: Floats, judged: Mask) -> "DiagnosisState":
        """By whole blocks, with a row for each."""
        block = len(samples) // len(judged)
        rows = rows if all(judged.tolist()) else rows[judged]
        waiting = self.waiting if len(self.waiting) < MOST_WAITING else (Ledger.joined(*self.waiting),)
        kept = latest(self.samples, samples, KEPT_BLOCKS * block)
        return DiagnosisState(self.past, self.fresh, (*waiting, rows), kept, self.point, self.case)


def diagnose(
    diagnoser: Diagnoser | None,
    state: DiagnosisState | None,
    twin: object,
    table: Floats,
    prediction: Prediction,
    blocks: Blocks,
    report: Report,
) -> tuple[DiagnosisState | None, Report]:
    """The report of these blocks comes back with readings, diagnoses and its damage alarms explained.

    Other kinds of twin, and older models, keep the detector's own account of an alarm.
    """
    if diagnoser is None or not isinstance(twin, DynamicTwin):
        return None, report
    assert prediction.noise is not None
    block, scaling, judged = diagnoser.block_samples, twin.stepper.scaling, report.judged
    rows = Ledger.of(prediction, blocks, report.ends)
    samples = standardised(table, scaling.offset, scaling.scale, 1)
    _weigh(samples, prediction.valid, prediction.noise, judged)
    state = state or DiagnosisState(rows.emptied(), rows.emptied(), (), (), np.zeros(len(diagnoser.tracked)))
    names = prediction.surroundings.names if prediction.surroundings else ()
    turns = {each.index: each for each in report.findings if each.kind == "damage"}
    readings: list[Reading] = []
    diagnoses: list[Diagnosis] = []
    for end in report.ends.tolist():
        is_due = end % diagnoser.interval_samples < block
        if is_due or end in turns or (state.case and (end - state.case.raised) // block in UPDATE_BLOCKS):
            count = (end - rows.starts[0]) // block
            state = state.extended(rows[:count], samples[: count * block], judged[:count])
            rows, samples, judged = rows[count:], samples[count * block :], judged[count:]
            state, diagnosis = _updated(diagnoser, state, twin, turns.get(end), end, len(names))
            diagnoses += [diagnosis] if diagnosis else []
            if is_due and len(state.fresh):
                readings.append(diagnoser.read(state.fresh, state.point, twin, end, names))
                past = Ledger.joined(state.past, state.fresh).thinned(
                    block, state.case.since if state.case else end
                )
                state = replace(state, past=past, fresh=past.emptied())
    if len(judged):
        state = state.extended(rows, samples, judged)
    if readings or diagnoses:
        findings = tuple(_explained(each, diagnoses, diagnoser.trends.rate_hz) for each in report.findings)
        report = replace(report, findings=findings, readings=tuple(readings), diagnoses=tuple(diagnoses))
    return state, report


def _updated(
    diagnoser: Diagnoser, state: DiagnosisState, twin: DynamicTwin, turn: Finding | None, end: int, names: int
) -> tuple[DiagnosisState, Diagnosis | None]:
    """Takes in the waiting rows, and the damage alarm that `turn` raises or clears."""
    past, point, case, diagnosis = state.past, state.point, state.case, None
    fresh = Ledger.joined(state.fresh, diagnoser.floor.unbiased(Ledger.joined(*state.waiting)))
    if turn:
        case = Case.opened(diagnoser, Ledger.joined(past, fresh), turn) if turn.change == "raised" else None
    if len(fresh):
        fresh, point = sized(diagnoser, case, fresh, point, state.samples, twin, end, names)
        if case:
            case, diagnosis = diagnosed(diagnoser, case, Ledger.joined(past, fresh), twin, end)
    return DiagnosisState(past, fresh, (), state.samples, point, case), diagnosis


def _explained(alarm: Finding, diagnoses: list[Diagnosis], rate_hz: float) -> Finding:
    diagnosis = next((each for each in diagnoses if each.index == alarm.index), None)
    if alarm.kind != "damage" or diagnosis is None:
        return alarm
    lead = duration((alarm.index - diagnosis.since) / rate_hz)
    message = f"{diagnosis.message}; it began about {lead} before this alarm"
    return replace(alarm, channels=diagnosis.channels, message=message, diagnosis=diagnosis)

"""Whole blocks in, a Report out: the twin, the sensors' review, the detector and the diagnosis in turn."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from twin.detect.blocks import Blocks
from twin.detect.excitation import NO_REACH
from twin.detect.observation import Pending
from twin.detect.persistence import Persistence
from twin.detect.rule import Judgement, RuleState
from twin.detect.sensors import Runs
from twin.detect.table import Table
from twin.findings import Finding, Report, Spectrum, Trace
from twin.models.conditions import overloads
from twin.models.diagnosis.following import DiagnosisState, diagnose
from twin.models.dynamic.stepper import TwinState
from twin.models.dynamic.twin import DynamicTwin
from twin.models.fleet.twin import FleetState
from twin.models.levels.twin import LevelState, LevelTwin
from twin.models.levels.watch import WatchState
from twin.models.model import Model
from twin.models.multiscale.panel.twin import PanelState
from twin.models.sensing.keeper import Keeper
from twin.models.sensing.roster import Roster
from twin.signals import Floats, Integers, Mask, Picture, Prediction

OVERLOAD_BLOCKS = 16


@dataclass(frozen=True)
class MonitorState:
    fingerprint: str
    next_index: int | None
    remainder: Floats
    """The samples after the last whole block."""
    runs: Runs
    twin: TwinState | FleetState | PanelState | LevelState
    pending: Pending | None
    rule: RuleState | None
    overload: Persistence
    roster: Roster | None = None
    watch: WatchState | None = None
    diagnosis: DiagnosisState | None = None
    fault: Persistence | None = None
    """In place of the roster, in checkpoints before version 3."""


class _Pass(NamedTuple):
    state: MonitorState
    report: Report
    review_blocks: int
    """After so many blocks the sensors need a review."""
    screened: Floats
    prediction: Prediction
    blocks: Blocks


class _Verdicts(NamedTuple):
    pending: Pending | None
    rule: RuleState | None
    judged: Mask
    strange: Mask
    judgement: Judgement
    spectra: tuple[Spectrum, ...]


class Judge:
    def __init__(self, model: Model) -> None:
        self.model, self.keeper = model, Keeper(model)
        self.names = model.outputs + model.twin.derived
        self._block, self._no_samples = model.block_samples, np.zeros((0, len(model.channels)))

    def start(self) -> MonitorState:
        model = self.model
        return MonitorState(
            model.fingerprint,
            None,
            self._no_samples,
            Runs.start(len(model.sensors.mean)),
            model.twin.start(),
            model.observer.start() if model.observer else None,
            model.rule.start() if model.rule else None,
            Persistence(OVERLOAD_BLOCKS),
            self.keeper.start(),
        )

    def advance(self, state: MonitorState, table: Floats, index: int) -> tuple[MonitorState, Report]:
        """Judges the blocks up to the first review of the sensors. There is one before any alarm."""
        assert state.roster
        model, block, before = self.model, self._block, state.roster
        table = table[: block * self.keeper.blocks_to_review(before)]
        done = self._judge(state, table, index)
        due = done.review_blocks
        for finding in done.report.findings:
            if finding.change == "raised" and before.lookout:
                due = min(due, (finding.index - index) // block)
        if due < len(done.report.ends):
            done = self._judge(state, table := table[: block * due], index)
        if due == len(done.report.ends):
            done = self._reviewed(state, table, done)
        after, report, _, known, prediction, blocks = done
        if not before.is_whole:
            known = known.copy()
            known[:, : len(before.dead)][:, ~before.trusted] = np.nan
        diagnosis, report = diagnose(
            model.diagnoser, state.diagnosis, model.twin, known, prediction, blocks, report
        )
        return replace(after, diagnosis=diagnosis), report

    def _reviewed(self, state: MonitorState, table: Floats, done: _Pass) -> _Pass:
        """`done` went from `state` through `table`. An alarm at its end is dropped if a sensor is blamed."""
        assert state.roster and done.state.roster
        model, end = self.model, int(done.report.ends[-1])
        alarms = [each for each in done.report.findings if each.change == "raised"]
        ages_s = [each.evidence[0].seconds if each.evidence else 0 for each in alarms]
        alarm_blocks = round(max(ages_s) * model.rate_hz / model.block_samples) if alarms else None
        is_troubled = bool(state.rule and state.rule.clearing_blocks) or state.overload.is_open
        roster = self.keeper.review(state.roster, done.state.roster, alarm_blocks, is_troubled=is_troubled)
        if roster.restarts and alarms:
            done = self._judge(state, table, end - len(table), spares_last=True)
        after = self._without_evidence(done.state) if roster.restarts else done.state
        if isinstance(model.twin, DynamicTwin) and (roster.trusted != state.roster.trusted).any():
            after = replace(after, pending=model.observer.start() if model.observer else None)
        findings = (*done.report.findings, *roster.findings(state.roster.named, model.channels, end))
        return done._replace(
            state=replace(after, roster=roster), report=replace(done.report, findings=findings)
        )

    def _without_evidence(self, state: MonitorState) -> MonitorState:
        """The evidence so far may be a faulty sensor's doing. Open alarms stay."""
        assert self.model.rule and state.rule
        fresh = replace(self.model.rule.start(), clearing_blocks=state.rule.clearing_blocks)
        overload = state.overload if state.overload.is_open else Persistence(OVERLOAD_BLOCKS)
        return replace(state, rule=fresh, overload=overload)

    def _judge(self, state: MonitorState, table: Floats, index: int, *, spares_last: bool = False) -> _Pass:
        assert state.roster
        model, block, stop = self.model, self._block, index + len(table)
        ends = np.arange(index + block, stop + 1, block)
        runs, screened, dead = model.sensors.screen(state.runs, table)
        twin, prediction, is_short = self.keeper.advance_twin(state.roster, state.twin, screened)
        if prediction.idle is not None:
            dead &= ~prediction.idle[:, None]
        if model.rule is None:  # Without a baseline the outputs are only for show.
            dead[:, len(model.inputs) :] = False
        roster, due = self.keeper.follow(state.roster, table, screened, dead, prediction)
        blocks = Blocks.of(prediction, block)
        if spares_last:
            blocks.valid_share[-1], blocks.levels[-1], dead[-1] = 0, NO_REACH, True
        pending, rule, judged, strange, judgement, spectra = self._verdicts(state, blocks, ends, is_short)
        watching = state.watch
        if isinstance(model.twin, LevelTwin):
            watch = model.twin.watch
            watching, judged, judgement = watch.judge(watching or watch.start(), screened, ends)
        broken = np.ones_like(dead) if is_short else dead
        overload, findings = overloads(model, state.overload, blocks, prediction, broken, strange, ends)
        pictures = _pictures(prediction, index, ends)
        if judgement.findings:
            placed = (_placed(each, pictures) for each in judgement.findings)
            findings = sorted([*placed, *findings], key=lambda finding: finding.index)
        values = (prediction.measured, prediction.mean, prediction.low, prediction.high)
        trace = Trace(self.names, *[part.reshape(len(ends), block, -1) for part in values])
        wear = tuple([flight.shifted(index) for flight in prediction.wear])
        report = Report(ends, judged, *judgement[:2], trace, spectra, tuple(findings), (), pictures, wear)
        after = MonitorState(
            state.fingerprint, stop, self._no_samples, runs, twin, pending, rule, overload, roster, watching
        )
        return _Pass(after, report, due, screened, prediction, blocks)

    def _verdicts(self, state: MonitorState, blocks: Blocks, ends: Integers, is_short: bool) -> _Verdicts:
        """Short of a sensor, only the score tests go on: they alone do not depend on the errors' size."""
        observer, rule = self.model.observer, self.keeper.widened_rule if is_short else self.model.rule
        if not (observer and rule and state.pending and state.rule):
            unknown, never = np.full(len(ends), np.nan), np.zeros(len(ends), bool)
            return _Verdicts(state.pending, state.rule, never, never, Judgement(unknown, unknown, []), ())
        pending, judged, tables = observer.observe(state.pending, blocks)
        if is_short:
            tables = {"scores": tables["scores"]}
        after, judgement = rule.judge(state.rule, judged, tables, ends)
        spectra: tuple[Spectrum, ...] = ()
        if cells := tables.get("KS STFT"):
            spectra = _spectra(cells, observer.spectral.frequencies_hz(self.model.rate_hz), ends)
        strange = observer.strange(tables["scores"], len(ends))
        if is_short and not self.model.inputs:
            # The load is read off the outputs, so that losing one changes its spectrum.
            strange = np.zeros_like(strange)
        return _Verdicts(pending, after, judged, strange, judgement, spectra)


def _spectra(cells: Table, frequencies_hz: Floats, ends: Integers) -> tuple[Spectrum, ...]:
    # SciPy's erfc would add a fifth of a second to every start.
    tails = map(math.erfc, (np.abs(cells.features) / math.sqrt(2)).ravel().tolist())
    p_values = np.fromiter(tails, float).reshape(len(cells.blocks), -1, len(frequencies_hz))
    return tuple(
        Spectrum(int(end), frequencies_hz, p) for end, p in zip(ends[cells.blocks], p_values, strict=True)
    )


def _pictures(prediction: Prediction, index: int, ends: Integers) -> tuple[Picture, ...]:
    if prediction.picture is None:
        return ()
    drawn = ((prediction.picture(end - 1 - index), end) for end in ends.tolist())
    return tuple(replace(picture, index=end) for picture, end in drawn if picture)


def _placed(finding: Finding, pictures: tuple[Picture, ...]) -> Finding:
    """A damage alarm, with the place that the twin suspects at that moment."""
    places = [each.place for each in pictures if each.index == finding.index and each.place]
    if finding.change == "cleared" or not places:
        return finding
    return replace(finding, message=f"{places[0]}: {finding.message}")

"""Follows a stream beside the detector: trends at fixed intervals, and a diagnosis while damage stands."""

from dataclasses import dataclass, replace

import numpy as np

from twin.detect.observation import Blocks
from twin.findings import Diagnosis, Finding, Reading, Report
from twin.models.diagnosis.absorbed import with_absorbed
from twin.models.diagnosis.afresh import change_of_modes
from twin.models.diagnosis.causes import Lineup
from twin.models.diagnosis.conclusion import conclude, shift
from twin.models.diagnosis.course import Course
from twin.models.diagnosis.descent import descend
from twin.models.diagnosis.floor import Floor, Weighed
from twin.models.diagnosis.ledger import BLOCKS, POWER, SURROUNDINGS, UNSIZED, Ledger, sample_weights
from twin.models.diagnosis.overview import NaturalMode
from twin.models.diagnosis.trends import Trends
from twin.models.diagnosis.trial import Trial
from twin.models.diagnosis.wording import duration
from twin.models.dynamic.network import Network
from twin.models.dynamic.twin import DynamicTwin
from twin.models.dynamic.variation import moved
from twin.signals import Floats, Prediction

KEPT_BLOCKS = 32
UPDATE_BLOCKS = (4, 12, 28)
"""After an alarm is raised. From then on, it is diagnosed with each reading."""
LOOK_BACK = 8
"""Times the window that raised the alarm: slow growth began well before its evidence did."""
MISFIT = 0.03
FIRST_STEPS, LATER_STEPS = 10, 1
LARGE_POWER = 1.3
AFRESH_SHARE = 0.3
"""Of the information in the samples: what is left for the modes when all else is identified with them."""
TREND_READINGS = 2
OFF_PEAK = 0.5
BUILDING_TIMES = 3
"""The slowest modes often tell the most, and an alarm may come early in their build-up."""


@dataclass(frozen=True)
class Case:
    """An open damage alarm, in sample indices."""

    raised: int
    earliest: int
    since: int


@dataclass(frozen=True)
class DiagnosisState:
    past: Ledger
    fresh: Ledger
    """The rows since the last reading."""
    waiting: Ledger
    """Newer ones, with the baseline's bias still in them."""
    samples: tuple[Floats, ...]
    """The latest blocks, standardised, then their weights; NaN where not judged."""
    point: Floats
    """The change that the last rows were linearised about."""
    case: Case | None = None


@dataclass(frozen=True)
class Diagnoser:
    modes: tuple[NaturalMode, ...]
    """Those that are trended."""
    trends: Trends
    lineup: Lineup
    floor: Floor
    acquisition: Floats
    tracked: Floats
    """For each sensitivity, the variance of a harmless change: in the recorder, and in the surroundings."""
    block_samples: int
    interval_samples: int
    building_samples: float
    """How long the residual takes to show all of a sudden change."""

    def advance(
        self,
        state: DiagnosisState | None,
        twin: DynamicTwin,
        table: Floats,
        prediction: Prediction,
        blocks: Blocks,
        report: Report,
    ) -> tuple[DiagnosisState, Report]:
        """The report of these blocks comes back with readings, diagnoses and its damage alarms explained."""
        block, scaling, judged, ends = self.block_samples, twin.stepper.scaling, report.judged, report.ends
        rows = Ledger.of(prediction, blocks, ends)
        standardised = (table[:, : len(scaling.scale)] - scaling.offset) / scaling.scale
        samples = np.concatenate([standardised, sample_weights(prediction)], axis=1, dtype=np.float32)
        samples = samples.reshape(len(ends), block, -1)
        samples[~judged] = np.nan
        state = state or DiagnosisState(rows[:0], rows[:0], rows[:0], (), np.zeros(len(self.tracked)))
        names = prediction.surroundings.names if prediction.surroundings else ()
        turns = {each.index: each for each in report.findings if each.kind == "damage"}
        readings, diagnoses, done = list[Reading](), list[Diagnosis](), 0
        for stop, end in enumerate(ends.tolist(), 1):
            turn, is_due = turns.get(end), end % self.interval_samples < block
            is_young = state.case is not None and (end - state.case.raised) // block in UPDATE_BLOCKS
            if not (turn or is_due or is_young or stop == len(ends)):
                continue
            new = rows[done + judged[done:stop].nonzero()[0]]
            waiting = Ledger.joined(state.waiting, new)
            kept, done = (*state.samples, *samples[done:stop])[-KEPT_BLOCKS:], stop
            state = DiagnosisState(state.past, state.fresh, waiting, kept, state.point, state.case)
            if not (turn or is_due or is_young):
                break
            fresh = Ledger.joined(state.fresh, self.floor.unbiased(waiting))
            state = replace(state, fresh=fresh, waiting=waiting[:0])
            if turn:
                state = replace(state, case=self._opened(state, turn) if turn.change == "raised" else None)
            if not len(fresh):
                continue
            state = self._sized(state, twin, end, len(names))
            if state.case:
                state, diagnosis = self._diagnose(state, state.case, end, twin)
                diagnoses += [diagnosis] if diagnosis else []
            if is_due:
                readings.append(self._read(state, twin, end, names))
                past = Ledger.joined(state.past, state.fresh).thinned(
                    block, state.case.since if state.case else end
                )
                state = replace(state, past=past, fresh=past[:0])
        if readings or diagnoses:
            findings = tuple(self._explained(each, diagnoses) for each in report.findings)
            report = replace(report, findings=findings, readings=tuple(readings), diagnoses=tuple(diagnoses))
        return state, report

    def _explained(self, alarm: Finding, diagnoses: list[Diagnosis]) -> Finding:
        diagnosis = next((each for each in diagnoses if each.index == alarm.index), None)
        if alarm.kind != "damage" or diagnosis is None:
            return alarm
        lead = duration((alarm.index - diagnosis.since) / self.trends.rate_hz)
        message = f"{diagnosis.message}; it began about {lead} before this alarm"
        return replace(alarm, channels=diagnosis.channels, message=message, diagnosis=diagnosis)

    def _weigh(self, ledger: Ledger, weather: Floats | float = 0.0) -> Weighed:
        return self.floor.weigh(ledger, MISFIT, self.acquisition + self.tracked + weather)

    def _opened(self, state: DiagnosisState, alarm: Finding) -> Case:
        rows = Ledger.joined(state.past, state.fresh)
        window_blocks = alarm.evidence[0].seconds * self.trends.rate_hz / self.block_samples
        newer_blocks = np.cumsum(rows.sums[::-1, BLOCKS])
        places = np.searchsorted(newer_blocks, [LOOK_BACK * window_blocks, window_blocks - 0.5])
        return Case(alarm.index, *map(int, rows.starts[::-1][np.minimum(places, len(rows) - 1)]))

    def _sized(self, state: DiagnosisState, twin: DynamicTwin, end: int, names: int) -> DiagnosisState:
        """If the fresh rows of a change are beyond one linear step, they give way to one from a refit."""
        case, tracker, inputs = state.case, twin.stepper.tracker, twin.stepper.scaling.inputs
        since = case.since if case and state.fresh.ends[-1] > case.since else 0
        rows = state.fresh.after(since)
        # Without inputs, the residual's size tells of the load alone.
        before = rows.means[POWER] if inputs else 1.0
        if not (self.trends.is_far(self._weigh(rows)) or (case and before > LARGE_POWER)):
            return replace(state, point=0 * state.point)
        row, point, is_rough = rows.grouped(np.zeros(1, int)), 0 * state.point, True
        trial = Trial.on(
            np.concatenate(state.samples)[-(end - rows.starts[0]) :], _tracked(twin, row, names), tracker
        )
        samples, is_ambient = len(trial.weights), _is_ambient(twin)
        if is_ambient and samples and (found := change_of_modes(trial, self.trends)) is not None:
            share = AFRESH_SHARE * samples / (row.blocks * self.block_samples)
            normals = share * np.column_stack([row.information, row.information @ found])
            row, point, is_rough = replace(row, normals=normals.astype(np.float32)[None]), found, False
        elif samples >= self.block_samples:
            is_new = not state.point.any() or (case and end - case.raised < self.interval_samples)
            steps, point = FIRST_STEPS if is_new else LATER_STEPS, state.point
            point, there, after = descend(trial, point, steps, row, self._weigh, self.lineup, self.trends)
            if np.isfinite(after):
                is_unexplained = before > LARGE_POWER and after > max(LARGE_POWER, (1 + before) / 2)
                row, is_rough = self.floor.unbiased(there), is_ambient or is_unexplained
        sums = row.sums.copy()
        sums[:, UNSIZED] = is_rough * sums[:, BLOCKS]
        fresh = Ledger.joined(state.fresh[state.fresh.ends <= since], replace(row, sums=sums))
        return replace(state, fresh=fresh, point=point)

    def _diagnose(
        self, state: DiagnosisState, case: Case, end: int, twin: DynamicTwin
    ) -> tuple[DiagnosisState, Diagnosis | None]:
        rows = Ledger.joined(state.past, state.fresh).after(case.earliest)
        since, line, weather = case.since, None, 0 * self.tracked
        if (variation := twin.stepper.tracker.variation) and self.modes and not self.lineup.regions:
            rows, weather = with_absorbed(rows, since, variation, self.trends)
        # The cause is estimated along the change's course, and the course from the cause.
        for is_last in (False, True):
            changed = rows.after(since)
            if not changed.sums[-1, UNSIZED]:
                changed = changed[changed.sums[:, UNSIZED] == 0]
            shaped = changed.scaled(line.shape(changed, end)) if line and line.is_sloping else changed
            if not (cause := self.lineup.explain(weighed := self._weigh(shaped, weather))):
                return state, None
            change = self.lineup.basis[:, cause.members] @ cause.sizes
            course = Course.of(rows, change, weighed, self.floor)
            onset, assumed = course.onset(), since
            since = since if is_last else onset.since
            line = course.line(since + self.building_samples, TREND_READINGS * self.interval_samples)
            if since == assumed and not (line and line.is_sloping):
                break
        assert cause
        # From outputs alone, a mode that has left its peak reads short, and its new shape reads as damping.
        short = min(1.0, self.trends.half_widths(change)) * _is_ambient(twin)
        diagnosis = conclude(
            self.lineup,
            self.lineup.without_damping(cause) if short > OFF_PEAK else cause,
            onset._replace(since=since),
            line,
            end,
            self.trends.rate_hz,
            (BUILDING_TIMES * self.building_samples + self.block_samples)
            / (changed.blocks * self.block_samples),
            short=short,
            rough=bool(changed.means[UNSIZED] > 0.5),
        )
        return replace(state, case=replace(case, since=since)), diagnosis

    def _read(self, state: DiagnosisState, twin: DynamicTwin, end: int, names: tuple[str, ...]) -> Reading:
        rows, tracker, trends = state.fresh, twin.stepper.tracker, self.trends
        change, tracked = tracker.directions @ state.point, _tracked(twin, rows, len(names))
        corrected = trends.values(moved(tracker.network, change)) if change.any() else trends.reference
        raw = corrected if tracked is tracker.network else trends.values(moved(tracked, change))
        modes = trends.read(self.floor.weigh(rows.less(state.point), 0, self.acquisition), raw, corrected)
        members, rough = self.lineup.in_regions, rows.means[UNSIZED]
        sizes, covariance = self._weigh(rows).estimate(self.lineup.basis[:, members])
        regions = tuple(
            shift(self.lineup.suspects[i], size, deviation, rough)
            for i, size, deviation in zip(members, sizes, np.sqrt(np.diag(covariance)), strict=True)
        )
        conditions = dict(zip(names, rows.means[SURROUNDINGS:].tolist(), strict=False))
        return Reading(end, rows.blocks * self.block_samples / trends.rate_hz, modes, regions, conditions)


def _is_ambient(twin: DynamicTwin) -> bool:
    return not (twin.stepper.scaling.inputs or twin.anatomy)


def _tracked(twin: DynamicTwin, rows: Ledger, names: int) -> Network:
    """The network as it was tuned to the surroundings during `rows`."""
    tracker = twin.stepper.tracker
    if tracker.variation is None:
        return tracker.network
    return tracker.variation.network_at(tracker.network, rows.means[SURROUNDINGS + names :])


def diagnose(
    diagnoser: Diagnoser | None,
    state: DiagnosisState | None,
    twin: object,
    table: Floats,
    prediction: Prediction,
    blocks: Blocks,
    report: Report,
) -> tuple[DiagnosisState | None, Report]:
    """Other kinds of twin, and older models, keep the detector's own account of an alarm."""
    if diagnoser is None or not isinstance(twin, DynamicTwin):
        return None, report
    return diagnoser.advance(state, twin, table, prediction, blocks, report)

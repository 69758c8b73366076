"""The detector for slow signals: a score for each sample, and when damage is declared and over."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from twin.compute.scientific import special
from twin.detect.rule import Judgement
from twin.findings import Evidence, Finding
from twin.models.levels import scan
from twin.models.levels.series import Series, with_conditions_held
from twin.models.levels.wander import OLDEST_BASELINES, REACH, Wander
from twin.signals import Floats, Integers, Mask

LEAST_SCATTER_SHIFT = 1 / 6
"""Of the usual scatter, as a deviation: scatter must about double to raise an alarm."""
HIGHEST_HEALTHY_SCORE = 0.8


@dataclass(frozen=True)
class WatchState:
    totals: Floats
    counts: Floats
    """Running sums of each series' values and of their number, for the last samples."""
    before: Floats
    held: Floats
    """For each series: its level before the open alarm if it has part in it, else NaN; that level's
    variance; and the shift that may be left over from earlier alarms."""
    counters: Integers
    samples: int = 0

    @property
    def is_open(self) -> bool:
        return not np.isnan(self.held[:, scan.HELD_LEVEL]).all()


@dataclass(frozen=True)
class Watch:
    series: Series
    wander: Wander
    rate_hz: float
    false_alarm_hours: float

    @classmethod
    def fit(
        cls, series: Series, tables: list[Floats], rate_hz: float, false_alarm_hours: float
    ) -> tuple["Watch", float]:
        """Also the highest score on the baseline. A series that would alarm there is widened until not."""
        watch = cls(series, Wander.fit([series.of(each) for each in tables]), rate_hz, false_alarm_hours)
        while True:
            rows = np.vstack([watch._advance(watch.start(), table)[1] for table in tables])
            rows = rows[rows[:, scan.WINDOW] >= scan.BRIEF_WINDOWS]
            loud = rows[rows[:, scan.SCORE] > HIGHEST_HEALTHY_SCORE]
            if not len(loud) or false_alarm_hours * 3600 * rate_hz < watch.wander.baseline_samples:
                return watch, float(rows[:, scan.SCORE].max(initial=0))
            wander, factors = watch.wander, np.ones((len(watch.wander.centres), 1))
            np.maximum.at(factors[:, 0], loud[:, scan.SERIES].astype(int), 2 * loud[:, scan.SCORE] ** 2 + 1)
            wander = replace(
                wander,
                step_variances=factors * wander.step_variances,
                level_variances=factors * wander.level_variances,
            )
            watch = replace(watch, wander=wander)

    @cached_property
    def thresholds(self) -> Floats:
        """For each window, as a squared normal deviate. All series, windows and references share a budget."""
        series, windows = self.wander.freedom.shape
        # A sliding mean gets about four chances in its own length.
        chances = 2 * series * windows * np.minimum(1, 4 / 2.0 ** np.arange(windows))
        samples = self.false_alarm_hours * 3600 * self.rate_hz
        return np.asarray(special.chdtri(1, np.clip(1 / (chances * samples), 1e-300, 0.01)))

    @cached_property
    def _laws(self) -> tuple[Floats, Floats]:
        wander = self.wander
        is_scatter = np.arange(len(wander.centres)) >= len(self.series.weights)
        least = LEAST_SCATTER_SHIFT * wander.centres * is_scatter
        return (
            np.stack([wander.step_variances, wander.level_variances, wander.freedom], axis=1),
            np.column_stack([wander.centres, wander.drifts, wander.certain_drifts, least]),
        )

    def smallest_steps(self) -> Floats:
        """For each output, the least lasting step that raises an alarm, in its own unit."""
        outputs, freedom = self.series.outputs, self.wander.freedom
        squares = self.wander.step_variances * freedom * np.expm1(self.thresholds / (freedom - 0.5))
        least = squares[:outputs, scan.BRIEF_WINDOWS :].min(axis=1)
        return np.asarray(np.sqrt(least) * self.series.deviation[:outputs])

    def start(self) -> WatchState:
        series, windows = self.wander.freedom.shape
        totals, counts = np.zeros((2, series, (REACH << windows - 1) + 1))
        before, held = np.full(len(self.series.channels), np.nan), np.tile([np.nan, 0, 0], (series, 1))
        return WatchState(totals, counts, before, held, np.zeros(2, np.int64))

    def judge(self, state: WatchState, table: Floats, ends: Integers) -> tuple[WatchState, Mask, Judgement]:
        """`table` is (samples, channels), and each sample is a block."""
        after, rows = self._advance(state, table)
        judged = ~np.isnan(rows[:, scan.SCORE])
        score = rows[:, scan.SCORE].copy()
        margin_nats = (score - 1) * self.thresholds[rows[:, scan.WINDOW].astype(int)] / 2
        turns = np.flatnonzero(np.diff(rows[:, scan.OPEN], prepend=state.is_open))
        findings = [self._finding(rows[turn], int(ends[turn])) for turn in turns]
        rarity_hours = self.false_alarm_hours * np.exp(np.minimum(margin_nats, 60))
        return after, judged, Judgement(score, rarity_hours, findings)

    def _advance(self, state: WatchState, table: Floats) -> tuple[WatchState, Floats]:
        filled = with_conditions_held(table, state.before, self.series.outputs)
        values, kept = self.series.of(filled).T, state.totals.shape[1]
        totals, counts = (
            np.hstack([past[:, :-1], np.cumsum(np.hstack([past[:, -1:], new]), axis=1)])
            for past, new in ((state.totals, np.nan_to_num(values)), (state.counts, ~np.isnan(values)))
        )
        # A stream is taken to begin where the baseline ended, half its length from its middle.
        length = self.wander.baseline_samples
        ages = np.minimum(length / 2 + state.samples + np.arange(len(table)), OLDEST_BASELINES * length)
        held, counters = state.held.copy(), state.counters.copy()
        rows = scan.scan(
            np.ascontiguousarray(totals),
            np.ascontiguousarray(counts),
            *self._laws,
            self.thresholds,
            ages,
            held,
            counters,
            len(self.series.weights),
        )
        rows[np.isnan(values).all(axis=0), scan.SCORE] = np.nan
        recent = (totals[:, -kept:].copy(), counts[:, -kept:].copy(), filled[-1].copy())
        return WatchState(*recent, held, counters, state.samples + len(table)), rows

    def _finding(self, row: Floats, index: int) -> Finding:
        if not row[scan.OPEN]:
            return Finding("damage", "cleared", index, message="the data looks healthy again")
        series, seconds = int(row[scan.SERIES]), float(2 ** row[scan.WINDOW] / self.rate_hz)
        channels, detail = self.series.channels_of(series), self.series.in_words(series, row[scan.SHIFT])
        evidence = Evidence("levels", float(row[scan.SCORE]), seconds, channels, detail)
        return Finding("damage", "raised", index, channels, f"{detail} (over {seconds:g} s)", (evidence,))

"""An open damage alarm: how far back to look, and what the rows since then amount to."""

from dataclasses import dataclass, replace

import numpy as np

from twin.findings import Diagnosis, Finding
from twin.models.diagnosis.absorbed import with_absorbed
from twin.models.diagnosis.conclusion import conclude
from twin.models.diagnosis.course import Course
from twin.models.diagnosis.diagnoser import Diagnoser, is_ambient
from twin.models.diagnosis.ledger import BLOCKS, UNSIZED, Ledger
from twin.models.dynamic.twin import DynamicTwin

LOOK_BACK = 8
"""Times the window that raised the alarm: slow growth began well before its evidence did."""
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

    @classmethod
    def opened(cls, diagnoser: Diagnoser, rows: Ledger, alarm: Finding) -> "Case":
        window_blocks = alarm.evidence[0].seconds * diagnoser.trends.rate_hz / diagnoser.block_samples
        newer_blocks = np.cumsum(rows.sums[::-1, BLOCKS])
        places = np.searchsorted(newer_blocks, [LOOK_BACK * window_blocks, window_blocks - 0.5])
        return cls(alarm.index, *map(int, rows.starts[::-1][np.minimum(places, len(rows) - 1)]))


def diagnosed(
    diagnoser: Diagnoser, case: Case, rows: Ledger, twin: DynamicTwin, end: int
) -> tuple[Case, Diagnosis | None]:
    """The case comes back with a better date for its onset."""
    lineup, trends, block = diagnoser.lineup, diagnoser.trends, diagnoser.block_samples
    rows = rows.after(case.earliest)
    since, line, weather = case.since, None, 0 * diagnoser.tracked
    if (variation := twin.stepper.tracker.variation) and diagnoser.modes and not lineup.regions:
        rows, weather = with_absorbed(rows, since, variation, trends)
    # The cause is estimated along the change's course, and the course from the cause.
    for is_last in (False, True):
        changed = rows.after(since)
        if not changed.sums[-1, UNSIZED]:
            changed = changed[changed.sums[:, UNSIZED] == 0]
        shaped = changed.scaled(line.shape(changed, end)) if line and line.is_sloping else changed
        if not (cause := lineup.explain(weighed := diagnoser.weigh(shaped, weather))):
            return case, None
        change = lineup.basis[:, cause.members] @ cause.sizes
        course = Course.of(rows, change, weighed, diagnoser.floor)
        onset, assumed = course.onset(), since
        since = since if is_last else onset.since
        line = course.line(since + diagnoser.building_samples, TREND_READINGS * diagnoser.interval_samples)
        if since == assumed and not (line and line.is_sloping):
            break
    assert cause
    # From outputs alone, a mode that has left its peak reads short, and its new shape reads as damping.
    short = min(1.0, trends.half_widths(change)) * is_ambient(twin)
    diagnosis = conclude(
        lineup,
        lineup.without_damping(cause) if short > OFF_PEAK else cause,
        onset._replace(since=since),
        line,
        end,
        trends.rate_hz,
        (BUILDING_TIMES * diagnoser.building_samples + block) / (changed.blocks * block),
        short=short,
        rough=bool(changed.means[UNSIZED] > 0.5),
    )
    return replace(case, since=since), diagnosis

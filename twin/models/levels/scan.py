"""Each series' present level against three references, sample by sample.

The references are the baseline's level, the recent past and, during an alarm, the level before the change.
Evidence is the square of the normal deviate that is as rare as the shift, over that of its threshold.
"""

import math

import numpy as np

from twin.compute.jit import compiled
from twin.models.levels.wander import REACH
from twin.signals import Floats, Integers

SCORE, WINDOW, SERIES, SHIFT, OPEN = range(5)
"""Columns of the result."""
STEP, LEVEL, FREEDOM = range(3)
CENTRE, DOUBT, DRIFT, LEAST_SHIFT = range(4)
HELD_LEVEL, HELD_DOUBT, AFTERMATH = range(3)
UNBROKEN, CALM = range(2)
BRIEF_WINDOWS, BRIEF_SCORE = 2, 0.9
"""One or two samples show in the score, but raise no alarm however far out they are."""
SCATTER_WINDOWS = 4
"""Scatter counts from 16 samples on: over fewer, any change of level looks like it."""
HALF_ALLOWANCE = 1.3
CALM_SCORE, CALM_SAMPLES = 0.35, 16
AFTERMATH_SHARE, AFTERMATH_FADING = 0.1, 0.999
"""A plant that has been far out comes back only to within a few per cent of the way, for a while."""


@compiled()
def _mean(totals: Floats, counts: Floats, start: int, stop: int) -> float:
    present = counts[stop] - counts[start]
    return (
        float((totals[stop] - totals[start]) / present) if 2 * present >= max(stop - start, 1) else math.nan
    )


@compiled()
def _lasting(means: Floats, older: float, which: int, reference: float, steps: Floats) -> float:
    """The shift that both halves of a window show; 0 if its last samples are plainly back."""
    shift = means[which] - reference
    if not which or math.isnan(shift):
        return 0.0 if math.isnan(shift) else float(shift)
    sign, size = math.copysign(1.0, shift), abs(shift)
    for shorter in range(which - 1):
        if sign * (means[shorter] - reference) < size / 2 - 2.5 * math.sqrt(steps[shorter]):
            return 0.0
    for half in (older, means[which - 1]):
        size = 0.0 if math.isnan(half) else min(size, HALF_ALLOWANCE * sign * (half - reference))
    return float(sign * max(size, 0.0))


@compiled()
def _score(square: float, freedom: float, threshold: float) -> float:
    """Student's tail is so long that a gross shift would score little over 1, so then its size counts."""
    score = (freedom - 0.5) * math.log1p(square / freedom) / threshold
    return (
        score
        if score < 1
        else max(score, math.sqrt(square / freedom / math.expm1(threshold / (freedom - 0.5))))
    )


@compiled()
def scan(
    totals: Floats,
    counts: Floats,
    laws: Floats,
    anchors: Floats,
    thresholds: Floats,
    ages: Floats,
    held: Floats,
    counters: Integers,
    levels: int,
) -> Floats:
    """`totals` and `counts` are running sums as (series, history then samples), `laws` is (series, 3,
    windows) and `anchors` (series, 4). `held` and `counters` change in place. The series from `levels` on
    count only when they rise."""
    result, means = np.zeros((len(ages), 5)), np.empty(len(thresholds))
    for row in range(len(ages)):
        last, best = totals.shape[1] - len(ages) + row, result[row]
        was_open, restless, unsure = not np.isnan(held[:, HELD_LEVEL]).all(), False, False
        counters[UNBROKEN] += 1
        for series in range(len(totals)):
            total, count, law, anchor = totals[series], counts[series], laws[series], anchors[series]
            is_held = not math.isnan(held[series, HELD_LEVEL])
            held[series, HELD_DOUBT] += anchor[DRIFT]
            held[series, AFTERMATH] *= AFTERMATH_FADING
            if count[last] == count[last - 1]:
                unsure |= is_held
                continue
            strongest, least = 1.0, min(best[SCORE], CALM_SCORE)
            for which in range(len(thresholds)):
                window = 1 << which
                if window > counters[UNBROKEN]:
                    break
                means[which] = _mean(total, count, last - window, last)
                older = _mean(total, count, last - window, last - window // 2)
                for against_baseline in (True, False):
                    if against_baseline:
                        reference, variance = anchor[CENTRE], law[LEVEL, which] + anchor[DOUBT] * ages[row]
                    elif is_held:
                        reference = held[series, HELD_LEVEL]
                        variance = law[STEP, which] + held[series, HELD_DOUBT]
                    elif was_open or REACH * window > counters[UNBROKEN]:
                        continue
                    else:
                        reference = _mean(total, count, last - REACH * window, last - REACH // 2 * window)
                        variance = law[STEP, which]
                    # Most shifts could not matter even with normal tails, and this spares their cost.
                    if (means[which] - reference) ** 2 < least * variance * thresholds[which]:
                        continue
                    shift = _lasting(means, older, which, reference, law[STEP])
                    if against_baseline or is_held:
                        if abs(shift) < held[series, AFTERMATH]:
                            variance += (held[series, AFTERMATH] / 4) ** 2
                    else:
                        # A step back to the baseline's level is a recovery.
                        shift = math.copysign(min(abs(shift), abs(means[which] - anchor[CENTRE])), shift)
                    if series >= levels and (shift <= 0 or which < SCATTER_WINDOWS):
                        continue
                    square = shift**2 / (variance + anchor[LEAST_SHIFT] ** 2)
                    score = _score(square, law[FREEDOM, which], thresholds[which])
                    if which < BRIEF_WINDOWS:
                        score = min(score, BRIEF_SCORE)
                    elif is_held:
                        restless |= score >= (1.0 if against_baseline else CALM_SCORE)
                        held[series, AFTERMATH] = max(held[series, AFTERMATH], AFTERMATH_SHARE * abs(shift))
                    elif score >= strongest:
                        strongest, restless = score, True
                        held[series, HELD_LEVEL] = reference
                        held[series, HELD_DOUBT] = max(0.0, variance - law[STEP, which])
                    if score > best[SCORE]:
                        best[SCORE], best[WINDOW], best[SERIES], best[SHIFT] = score, which, series, shift
        counters[CALM] = 0 if restless else counters[CALM] + (not unsure)
        if was_open and counters[CALM] >= CALM_SAMPLES:
            held[:, HELD_LEVEL], counters[UNBROKEN] = np.nan, CALM_SAMPLES
        best[OPEN] = not np.isnan(held[:, HELD_LEVEL]).all()
    return result

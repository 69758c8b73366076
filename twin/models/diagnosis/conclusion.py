"""From a cause and its course to a diagnosis, with intervals that allow for what the noise does not show."""

import math

from twin.findings import Diagnosis, Estimate, Shift, Trend
from twin.models.diagnosis.causes import Cause, Lineup, Suspect
from twin.models.diagnosis.course import Line, Onset
from twin.models.diagnosis.wording import sentence
from twin.signals.normal import DEVIATIONS_95

FORM_DOUBT = 0.15
"""Of a size, at 95 %: the matrices' own error, the modes left out, and a change unevenly spread."""
MOST_PRESLIDING = 0.5
"""A joint that sticks before it slips dissipates less than the sliding force that the twin assumes, so its
slip force may be this much above the estimate."""
ROUGH_DOUBT, SHORTFALL = 1.0, 1.5
STEADY_RISE = 0.8
"""Of a change: it is steady if it surely rose by less. One that grew from nothing rose by twice its mean."""
YOUNG = 0.4
"""While the residual still builds up by more than this share, every change looks like a ramp."""
MOST_SHIFTS = 4


def _interval(suspect: Suspect, size: float, deviation: float, less: float, more: float) -> Estimate:
    """`less` and `more` are the shares by which the truth may also be smaller, or larger."""
    noise, more = DEVIATIONS_95 * deviation, more + MOST_PRESLIDING * (suspect.quantity == "friction")
    inward = math.hypot(noise, (FORM_DOUBT + less) * size)
    outward = math.hypot(noise * (1 + more / 2), (FORM_DOUBT + more) * size)
    below, above = (inward, outward) if size > 0 else (outward, inward)
    return Estimate(float(size), float(size - below), float(size + above))


def shift(suspect: Suspect, size: float, deviation: float, rough: float, more: float = 0) -> Shift:
    """`rough` is the share of the data in which the change was too large to size."""
    interval = _interval(suspect, size, deviation, ROUGH_DOUBT / 2 * rough, more + ROUGH_DOUBT * rough)
    least = -100.0 if suspect.unit == "%" else -math.inf
    possible = Estimate(*(max(least, each) for each in (interval.value, interval.low, interval.high)))
    return Shift(suspect.place, suspect.quantity, suspect.unit, possible)


def _trend(line: Line | None) -> Trend:
    if line is None:
        return "too early to tell"
    (rise, deviation), size = line.rise, abs(line.mean[0])
    if line.is_sloping:
        return "growing" if rise > 0 else "shrinking"
    return "steady" if abs(rise) + DEVIATIONS_95 * deviation < STEADY_RISE * size else "too early to tell"


def conclude(
    lineup: Lineup,
    cause: Cause,
    onset: Onset,
    line: Line | None,
    index: int,
    rate_hz: float,
    building: float,
    *,
    short: float,
    rough: bool,
) -> Diagnosis:
    """`building` is the share by which the residual may still fall short of a change so young, and
    `short` how far, from 0 to 1, the change is into the range where it reads too small."""
    suspects, trend, per_hour = [lineup.suspects[i] for i in cause.members], _trend(line), None
    factor, deviation, more = 1.0, 0.0, building + SHORTFALL * short
    if line and trend != "too early to tell":
        factor, deviation = line.mean if trend == "steady" else line.now
        hourly = cause.sizes[0] * 3600 * rate_hz / line.samples
        per_hour = _interval(suspects[0], hourly * line.rise[0], abs(hourly) * line.rise[1], 0, 0)
    elif building < YOUNG:
        more += onset.highest - 1
    shifts = tuple(
        shift(suspect, factor * size, math.hypot(own, deviation * size), rough, more)
        for suspect, size, own in zip(suspects[:MOST_SHIFTS], cause.sizes, cause.deviations, strict=False)
    )
    message = sentence(shifts, trend, per_hour)
    if cause.rival is not None:
        rival = lineup.suspects[cause.rival]
        message += f"; {rival.place} {rival.quantity} fits almost as well"
    elif lineup.regions and not suspects[0].in_region:
        message += "; no region alone explains it"
        message += f", but {cause.likeliest} comes closest" if cause.likeliest else ""
    if rough:
        message += "; the twin cannot follow all of the change, so its size is rough"
    first = suspects[0]
    return Diagnosis(index, first.place, first.channels, shifts, onset.since, trend, per_hour, message)

"""Estimates in words."""

import math

from twin.findings import Estimate, Shift, Trend


def figures(estimate: Estimate, sign: int = 1) -> tuple[str, str, str]:
    """The value and its interval, times `sign`, to the digit that its narrower side earns."""
    sides = (estimate.value - estimate.low, estimate.high - estimate.value)
    narrower = min((side for side in sides if side > 0), default=1.0)
    decimals = max(0, 1 - math.floor(math.log10(narrower / 0.75)))
    low, high = sorted((sign * estimate.low, sign * estimate.high))
    return f"{sign * estimate.value:.{decimals}f}", f"{low:.{decimals}f}", f"{high:.{decimals}f}"


def unit_of(unit: str) -> str:
    return "N of slip" if unit == "N" else unit


def duration(seconds: float) -> str:
    units = (("days", 86400), ("h", 3600), ("min", 60))
    unit, size = next(((unit, size) for unit, size in units if seconds >= 2 * size), ("s", 1))
    return f"{float(f'{seconds / size:.3g}'):g} {unit}"


def _change(shift: Shift, with_place: bool) -> str:
    sign = 1 if shift.size.value > 0 else -1
    value, low, high = figures(shift.size, sign)
    what = f"{shift.place} {shift.quantity}" if with_place else shift.quantity
    return f"{what} {'up' if sign > 0 else 'down'} by {value} {unit_of(shift.unit)} (95 %: {low} to {high})"


def sentence(shifts: tuple[Shift, ...], trend: Trend, per_hour: Estimate | None) -> str:
    places = ["", *(shift.place for shift in shifts)]
    changes = ", ".join(
        _change(shift, shift.place != last) for shift, last in zip(shifts, places, strict=False)
    )
    course: str = "no clear trend yet" if per_hour is None else trend
    if per_hour and trend != "steady":
        value, low, high = figures(per_hour, 1 if per_hour.value > 0 else -1)
        course += f" by {value} {shifts[0].unit} an hour (95 %: {low} to {high})"
    return f"{changes}; {course}"

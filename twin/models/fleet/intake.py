"""Takes a fleet twin's channels from a recording, and says what its results cannot vouch for."""

from dataclasses import replace

import numpy as np

from twin.errors import InputError
from twin.models.fleet.airframe import Airframe
from twin.models.fleet.flown import Flown
from twin.models.fleet.twin import FleetTwin
from twin.signals import Recording
from twin.signals.resampling import resampled

GUST_RATE_HZ = 9.5
"""A small wing answers gusts up to a few Hz, and a cycle's peaks need several samples."""
NOTABLE_SHARE = 0.01


def _has(recording: Recording, name: str) -> bool:
    try:
        return bool(np.isfinite(recording.channels[recording.name_of(name)]).any())
    except InputError:
        return False


def flight_channels(recording: Recording, airframe: Airframe, *, needs_gauges: bool) -> Recording:
    """The conditions and the gauges at the airframe's rate. A gauge that may be absent is then NaN."""
    gauges = tuple(gauge.name for gauge in airframe.gauges)
    present = [name for name in airframe.channels + gauges if _has(recording, name)]
    if missing := [name for name in airframe.channels + gauges * needs_gauges if name not in present]:
        raise InputError(
            f"{recording.source}: the model needs {', '.join(missing)}, of which it has no values; "
            f"it has {', '.join(recording.channels)}"
        )
    chosen = recording.select(present, airframe.units)
    chosen = resampled(replace(chosen, rate_hz=chosen.rate_hz or airframe.rate_hz), airframe.rate_hz)
    absent = np.full(len(chosen), np.nan)
    return replace(chosen, channels=dict.fromkeys(gauges, absent) | dict(chosen.channels))


def flight_notes(recording: Recording, twin: FleetTwin) -> list[str]:
    """`recording` is from `flight_channels`."""
    airframe, population, notes = twin.airframe, twin.population, []
    flown = Flown.of(recording.matrix(airframe.channels), airframe, population)
    if not flown.flying.any():
        return ["There is no flight in it: the airspeed never comes near the model's range."]
    shares = flown.outside[flown.flying].mean(axis=0)
    for name, share, low, high in zip(
        airframe.channels, shares, population.low, population.high, strict=True
    ):
        if share >= NOTABLE_SHARE:
            notes.append(
                f"{name} is outside the trained range, {low:.3g} to {high:.3g}, for {100 * share:.3g} % of "
                "the flight; the stress there is extrapolated, and only a little way."
            )
    samples = np.flatnonzero(flown.flying)
    if (lost := 1 - len(samples) / np.sum(~flown.idle[samples[0] : samples[-1] + 1])) >= NOTABLE_SHARE:
        notes.append(f"Values are missing for {100 * lost:.3g} % of the flight; no cycles are counted there.")
    rates_hz = [recording.logged_rates_hz.get(name, airframe.rate_hz) for name in airframe.channels]
    if airframe.curve and (slowest_hz := min(airframe.rate_hz, *rates_hz)) < GUST_RATE_HZ:
        notes.append(
            f"The flight state is logged at {slowest_hz:.2g} Hz, too slowly to count gust cycles "
            f"({GUST_RATE_HZ:.0f} Hz is needed); the true damage is likely higher."
        )
    return notes

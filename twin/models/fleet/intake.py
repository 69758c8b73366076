"""Takes a fleet twin's channels from a recording, and says what its results cannot vouch for."""

from dataclasses import replace

import numpy as np

from twin.errors import InputError
from twin.models.fleet.airframe import LARGEST_IN_UNIT, Airframe
from twin.models.fleet.flown import Flown
from twin.models.fleet.spikes import spikes
from twin.models.fleet.twin import FleetTwin
from twin.signals import Floats, Recording
from twin.signals.resampling import resampled, series_of

GUST_RATE_HZ = 9.5
"""A small wing answers gusts up to a few Hz, and a cycle's peaks need several samples."""
NOTABLE_SHARE = 0.01
SPARSE_STEPS, LONGEST_STEP_S = 1.5, 2.0
FROZEN_S, FROZEN_SHARE = 20.0, 0.05
DEGREES_SHARE, SLOWER_SHARE, FEWEST_RUNS = 0.05, 0.7, 30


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
    _refuse_degrees(chosen, airframe)
    absent, rate_hz = np.full(len(chosen), np.nan), chosen.rate_hz or airframe.rate_hz
    channels = {name: chosen.channels.get(name, absent) for name in airframe.channels + gauges}
    # Before resampling, which would smear a spike.
    chosen = _despiked(replace(chosen, channels=channels, rate_hz=rate_hz), airframe, rate_hz)
    own_hz = {name: _own_hz(values, rate_hz) for name, values in channels.items()}
    chosen = _interpolated(resampled(chosen, airframe.rate_hz), airframe.rate_hz)
    rates_hz = {name: min(hz, chosen.logged_rates_hz.get(name, hz)) for name, hz in own_hz.items()}
    chosen = replace(chosen, logged_rates_hz=rates_hz)
    _refuse_slower(chosen, airframe)
    return chosen


def _refuse_degrees(recording: Recording, airframe: Airframe) -> None:
    for name, unit in airframe.units.items():
        largest = LARGEST_IN_UNIT.get(unit)
        if largest and np.mean(np.abs(recording.channels[name]) > largest) > DEGREES_SHARE:
            raise InputError(
                f"{recording.source}: {name} is too large to be in {unit}; if it is in degrees, say so, "
                f"as in the header '{name} [{unit.replace('rad', 'deg')}]'"
            )


def _refuse_slower(recording: Recording, airframe: Airframe) -> None:
    """Interpolation would change how the gauges seem to answer gusts, and raise an alarm."""
    for name, healthy_hz in airframe.healthy_rates_hz.items():
        rate_hz = recording.logged_rates_hz.get(name, airframe.rate_hz)
        if rate_hz < min(GUST_RATE_HZ, SLOWER_SHARE * healthy_hz):
            raise InputError(
                f"{recording.source}: {name} is logged at {rate_hz:.2g} Hz, and was at {healthy_hz:.3g} Hz "
                "in the healthy flights, so the gauges cannot be judged; the fleet's model still takes it"
            )


def _own_hz(values: Floats, rate_hz: float) -> float:
    """Below the table's rate for a channel whose every value is repeated until the next one comes."""
    runs = np.diff(np.flatnonzero(np.abs(np.diff(values)) > 0))
    if len(runs) < FEWEST_RUNS or not np.any(np.diff(values) == 0) or np.mean(runs == 1) > NOTABLE_SHARE:
        return rate_hz
    return rate_hz / float(np.median(runs))


def _despiked(recording: Recording, airframe: Airframe, rate_hz: float) -> Recording:
    table = recording.matrix(names := list(recording.channels))
    # Unlike a live stream, a recording also shows whether the value comes back.
    found = spikes(table, airframe, rate_hz) & spikes(table[::-1], airframe, rate_hz)[::-1]
    if not found.any():
        return recording
    table[found] = np.nan
    counts = [f"{count} in {name}" for name, count in zip(names, found.sum(axis=0), strict=True) if count]
    note = f"Spikes of one sample are left out: {', '.join(counts)}."
    channels = dict(zip(names, table.T, strict=True))
    return replace(recording, channels=channels, notes=(*recording.notes, note))


def _interpolated(recording: Recording, rate_hz: float) -> Recording:
    """A slow channel in a table of faster ones has a value only in some rows."""
    channels, rates_hz = dict(recording.channels), dict(recording.logged_rates_hz)
    for name in channels:
        if (
            series := series_of(recording, name)
        ) and SPARSE_STEPS / rate_hz < series.step_s <= LONGEST_STEP_S:
            channels[name] = series.at(np.arange(len(recording)) / (recording.rate_hz or rate_hz))
            rates_hz[name] = 1 / series.step_s
    return replace(recording, channels=channels, logged_rates_hz=rates_hz)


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
    for name in airframe.channels:
        runs = np.diff(
            np.flatnonzero(np.diff(recording.channels[name][samples], prepend=np.nan, append=np.nan))
        )
        if (share := runs[runs > FROZEN_S * airframe.rate_hz].sum() / len(samples)) >= FROZEN_SHARE:
            notes.append(
                f"{name} stays at one value for {100 * share:.3g} % of the flight; if its sensor is stuck, "
                "the stress there is wrong."
            )
    if (lost := 1 - len(samples) / np.sum(~flown.idle[samples[0] : samples[-1] + 1])) >= NOTABLE_SHARE:
        notes.append(f"Values are missing for {100 * lost:.3g} % of the flight; no cycles are counted there.")
    rates_hz = [recording.logged_rates_hz.get(name, airframe.rate_hz) for name in airframe.channels]
    if airframe.curve and (slowest_hz := min(airframe.rate_hz, *rates_hz)) < GUST_RATE_HZ:
        notes.append(
            f"The flight state is logged at {slowest_hz:.2g} Hz, too slowly to count gust cycles "
            f"({GUST_RATE_HZ:.0f} Hz is needed); the true damage is likely higher."
        )
    return notes

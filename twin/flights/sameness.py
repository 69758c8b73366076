"""Whether two files hold the same flight.

Names, sizes and even dates cannot tell: files are renamed and cut short, a fleet flies at the same hour,
and many logs have no date. What an airframe did in each second since its autopilot started can.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from twin.flights.flight import Flight, Print
from twin.flights.track import averaged
from twin.readers.flight.log import FlightLog
from twin.signals import Singles

NOISE = {"roll": 0.02, "accel_z": 0.5, "altitude": 0.5, "airspeed": 0.5, "yaw_rate": 0.02}
"""By how much two records of one flight may always differ, in each channel's unit."""
CLOCK_ERROR_S = 600
LONGEST_LAG_S = 20
SHORTEST_OVERLAP_S = 5


@dataclass(frozen=True)
class Sighting:
    flight: Flight
    print: Print
    serial: str
    airframe: str | None
    """Only where a mapping, a folder of its own or a serial number vouches for it."""


def print_of(log: FlightLog, first_s: float, last_s: float) -> Print:
    boot_s = max((each for each in log.boots_s if each <= first_s), default=0.0)
    seconds = np.arange(math.ceil(first_s - boot_s) + 1, math.floor(last_s - boot_s))
    traces = {
        name: averaged(log.channels[name], boot_s + seconds, 1.0).astype(np.float32)
        for name in NOISE
        if name in log.channels
    }
    return Print(int(seconds[0]), traces)


def overlap_s(one: Flight, other: Flight) -> float | None:
    """By the calendar; negative for a pause between them, and None unless both are dated."""
    if one.start_s is None or other.start_s is None:
        return None
    return min(one.start_s + one.seconds, other.start_s + other.seconds) - max(one.start_s, other.start_s)


def are_same(one: Sighting, other: Sighting) -> bool:
    if one.serial != other.serial and len(one.serial) == len(other.serial):
        return False
    shared_s = overlap_s(one.flight, other.flight)
    if shared_s is not None and shared_s < -CLOCK_ERROR_S:
        return False
    shift = other.print.first_second - one.print.first_second
    pairs = dict(_aligned(one.print, other.print, shift))
    if pairs and _are_copies(pairs):
        return True
    at_once = shared_s is not None and shared_s > SHORTEST_OVERLAP_S
    named_alike = one.airframe is not None and one.airframe == other.airframe
    if (
        at_once
        and named_alike
        and (one.serial == other.serial != "" or not one.print.traces.keys() & other.print.traces)
    ):
        return True
    if one.flight.format == other.flight.format and not (at_once and named_alike):
        return False
    if one.airframe and other.airframe and not named_alike:
        return _agree(pairs, at_once) and _share_gusts(pairs)
    if _agree(pairs, at_once):
        return True
    if not at_once or (one.flight.format == other.flight.format == "tlog"):
        return False
    shift = round((other.flight.start_s or 0) - (one.flight.start_s or 0))
    lags = range(shift - LONGEST_LAG_S, shift + LONGEST_LAG_S + 1)
    return (named_alike or "recording" in (one.flight.format, other.flight.format) or not pairs) and any(
        _agree(dict(_aligned(one.print, other.print, lag)), at_once) for lag in lags
    )


_Pairs = dict[str, tuple[Singles, Singles]]


def _aligned(one: Print, other: Print, shift: int) -> Iterator[tuple[str, tuple[Singles, Singles]]]:
    """The seconds that both have of each channel, if the other starts `shift` seconds later."""
    for name in one.traces.keys() & other.traces.keys():
        first, second = one.traces[name][max(0, shift) :], other.traces[name][max(0, -shift) :]
        first, second = first[: len(second)], second[: len(first)]
        if np.count_nonzero(known := np.isfinite(first + second)) >= SHORTEST_OVERLAP_S:
            yield name, (first[known], second[known])


def _are_copies(pairs: _Pairs) -> bool:
    """The very same samples, but for rounding and for the packets that one of them lost."""
    return all(np.mean(np.abs(a - b) < 1e-3 * NOISE[name]) > 0.3 for name, (a, b) in pairs.items())


def _agree(pairs: _Pairs, at_once: bool) -> bool:
    """Without dates, agreeing on a flight in which nothing happened proves nothing."""
    if not pairs or not (at_once or any(a.std() > 3 * NOISE[name] for name, (a, _) in pairs.items())):
        return False
    close = [(a - b).std() < max(0.35 * a.std(), NOISE[name]) for name, (a, b) in pairs.items()]
    return sum(close) >= 0.75 * len(close)


def _share_gusts(pairs: _Pairs) -> bool:
    """Two airframes may fly one mission side by side, but they meet different air."""
    if "accel_z" not in pairs:
        return False
    a, b = map(np.diff, pairs["accel_z"])
    return bool((a - b).std() < 0.7 * a.std())

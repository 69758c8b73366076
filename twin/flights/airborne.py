"""When a log's vehicle was in the air."""

import numpy as np

from twin.flights.track import RATE_HZ, Track, spans_of
from twin.readers.flight.log import FlightLog
from twin.signals import Floats, Mask
from twin.signals.resampling import Series

FLYING_SPEED_M_S, WALKING_M_S, CLEAR_HEIGHT_M, DRIFT_M = 7.0, 2.0, 2.0, 5.0
SHORTEST_FLIGHT_S, SHORTEST_STOP_S, LONGEST_SILENCE_S = 10, 5, 3600


def airborne_spans(log: FlightLog, track: Track) -> list[slice]:
    """Each flight, in samples of the track. A bounce or a lost link does not end one."""
    if log.vehicle == "surface":
        return []
    armed, told = _held(log.armed, track.times_s), _held(log.flying, track.times_s)
    moving = _moving(log, track, np.ones(len(track.times_s), bool) if armed is None else armed)
    if armed is None and told is None and log.armed and log.flying:
        return []  # disarmed and landed throughout: it was carried
    if told is not None and armed is not None and log.vehicle == "multicopter":
        told &= armed
    aloft = (moving if told is None else told) & track.heard
    for stop in spans_of(~aloft):
        ends_s = track.times_s[[stop.start, stop.stop - 1]]
        restarted = any(ends_s[0] < boot_s < ends_s[1] for boot_s in log.boots_s)
        on_ground_s = np.count_nonzero(track.heard[stop]) / RATE_HZ
        brief = on_ground_s < SHORTEST_STOP_S and np.ptp(ends_s) < LONGEST_SILENCE_S and not restarted
        aloft[stop] = brief and stop.start > 0 and stop.stop < len(aloft)
    spans = [span for span in spans_of(aloft) if span.stop - span.start >= SHORTEST_FLIGHT_S * RATE_HZ]
    if log.vehicle == "multicopter" or "altitude" not in log.channels:
        return spans
    return [span for span in spans if moving[span].any()]  # a plane may take a drifting GPS for flight


def _held(state: Series | None, times_s: Floats) -> Mask | None:
    """None for a state that is never on, which may as well be one that nobody sets."""
    if state is None or not state.values.any():
        return None
    held: Mask = state.values[(np.searchsorted(state.times_s, times_s, "right") - 1).clip(0)] > 0
    return held


def _moving(log: FlightLog, track: Track, armed: Mask) -> Mask:
    """Fast through the air and not merely standing in the wind, or clear of the ground."""
    if not log.channels.keys() & {"airspeed", "altitude", "ground_speed"}:
        return armed & (track.unrest > 1)
    winged = (track.airspeed > FLYING_SPEED_M_S) & ~(track.ground_speed < WALKING_M_S)
    senses_air = "airspeed" in log.channels and log.channels["airspeed"].values.any()
    if not senses_air and (log.armed is None or log.armed.values.any()):
        winged = track.ground_speed > FLYING_SPEED_M_S
    return armed & (winged | (track.altitude - _ground_m(track, armed) > CLEAR_HEIGHT_M))


def _ground_m(track: Track, armed: Mask) -> Floats:
    """The altitude of the ground, from wherever the vehicle rested: barometers drift, and fields differ.

    Between two rests it is the higher of them.
    """
    still = ~(track.ground_speed > 0.5) & (np.abs(track.climb_rate) < 0.3) & ~(track.unrest > 1)
    still &= ~((track.airspeed > FLYING_SPEED_M_S) & np.isnan(track.ground_speed))
    lowest_m, highest_m = np.fmin.reduce(track.altitude, initial=0), np.fmax.reduce(track.altitude)
    rests = np.where(armed, np.nan, track.altitude)
    for rest in (rest for rest in spans_of(still) if rest.stop - rest.start >= 2 * RATE_HZ):
        level_m = np.median(track.altitude[rest])
        at_an_end = rest.start < RATE_HZ or rest.stop > len(rests) - RATE_HZ
        if level_m < lowest_m + DRIFT_M or (at_an_end and level_m < highest_m - DRIFT_M):
            rests[rest] = track.altitude[rest]
    if not len(known := np.flatnonzero(np.isfinite(rests))):
        return np.zeros(len(rests))
    places = np.arange(len(rests))
    after, before = np.searchsorted(known, places), np.searchsorted(known, places, "right") - 1
    ground_m: Floats = np.maximum(rests[known[before.clip(0)]], rests[known[after.clip(max=len(known) - 1)]])
    return ground_m

"""The fleet twin against the simulator: gauges, detection and fatigue, on airframes that it has not seen.

python -m benchmarks.fleet_twin [SEED [GENERATOR]]
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

import twin
from simulators import uav
from twin.fleet import calibrate, fit, given_gauges
from twin.fleet.fitting import fleet_model
from twin.mechanics.fatigue import Tally
from twin.models import load_generator
from twin.models.fleet.airframe_file import read_airframe
from twin.signals import damage_interval

AIRFRAMES, HEALTHY_FLIGHTS, TEST_FLIGHTS, STATES = 40, 3, 5, 400
ONSET_S = 100.0
MANY_AIRFRAMES = 300


def model_of(generator, airframe=None):
    with tempfile.TemporaryDirectory() as folder:
        path = uav.write_airframe(Path(folder, "airframe.toml"), airframe)
        described = read_airframe(path, generator.names, generator.low, generator.high, generator.field_shape)
    return fleet_model(generator, described)


def gauges(fleet, seed):
    x, y, _ = uav.data_set(STATES, seed)
    airframe, random = fleet.twin.airframe, np.random.default_rng(seed)
    readings = np.array(
        [airframe.gauge_rows(row[-1]) @ field.ravel() for row, field in zip(x, y, strict=True)]
    )
    readings = readings * random.normal(1, 0.005, readings.shape) + random.normal(0, 2, readings.shape)
    rows = {}
    for name, given in (("before", np.full_like(readings, np.nan)), ("after", readings)):
        errors, covered = [], []
        for fields, truth in zip(given_gauges(fleet, x, given, 400, seed), y, strict=True):
            ordered = np.sort(fields, axis=0)
            errors.append(fields.mean(axis=0) - truth)
            covered.append(np.mean((ordered[9] <= truth) & (truth <= ordered[-10])))
        rows[name] = np.sqrt(np.mean(np.square(errors), axis=(0, 1, 2))), 100 * np.mean(covered)
    gains = rows["before"][0] / rows["after"][0]
    whole = np.linalg.norm(rows["before"][0][:3]) / np.linalg.norm(rows["after"][0][:3])
    print(f"error with four gauges, times smaller: displacements {whole:.1f}; by component {gains.round(1)};")
    print(f"  the six components' relative errors, averaged: {1 / np.mean(1 / gains):.1f}")
    print(f"95 % coverage before / after gauges: {rows['before'][1]:.1f} / {rows['after'][1]:.1f} %")


def true_damage(flight, fleet):
    """From the simulator's own stress, at the worst of the points near the tube's mounts."""
    points = uav.TUBE.surface_points()
    stress_pa = flight.stress_pa(points[(abs(points[:, 0]) < 0.14) & (abs(points[:, 1] - 180) <= 10)]).T
    curve, rest_pa = fleet.twin.airframe.curve, stress_pa[:, :1]
    return max(
        Tally.start(1, rest).after(history[None], curve).total(curve, rest)[0]
        for history, rest in zip(stress_pa, rest_pa[:, 0], strict=True)
    )


def many_tubes(fleet, seed):
    """An unknown tube decides a flight's error, so this takes many airframes and one flight of each."""
    inside = []
    for number in range(seed + AIRFRAMES, seed + AIRFRAMES + MANY_AIRFRAMES):
        flight = uav.Flight(uav.Airframe.draw(number), 100 * number)
        low, _, high = damage_interval(twin.replay(fleet, flight.record()).wear[0].damage)
        inside.append(low <= true_damage(flight, fleet) <= high)
    print(f"tube unknown, a flight each of {MANY_AIRFRAMES} airframes: {100 * np.mean(inside):.1f} % inside")


def flights(fleet, seed):
    ratios, scores, delays_s, coverage, alarms = {}, [], [], [], 0
    for number in range(AIRFRAMES):
        airframe, first = uav.Airframe.draw(seed + number), 100 * (seed + number)
        healthy = [uav.Flight(airframe, first + n).record() for n in range(HEALTHY_FLIGHTS)]
        known = model_of(fleet.twin.generator, airframe)
        own = calibrate(known, healthy)
        models = {"tube unknown": fleet, "tube measured": known, "tube measured, gauges": own}
        models["tube unknown, gauges"] = calibrate(fleet, healthy)
        later = [uav.Flight(airframe, first + 10 + n) for n in range(TEST_FLIGHTS)]
        recordings, truths = [each.record() for each in later], [true_damage(each, fleet) for each in later]
        for name, model in models.items():
            outcome = twin.replay(model, recordings)
            intervals = [damage_interval(each.damage) for each in outcome.wear]
            ratios.setdefault(name, []).extend(np.array(intervals) / np.array(truths)[:, None])
        alarms, scores = alarms + len(outcome.alarms), [*scores, outcome.score]
        columns = twin.predict(model, recordings[0])
        for name in model.outputs:
            flying, reading = np.isfinite(columns[name]), recordings[0].channels[name]
            inside = (columns[f"{name}_low"] <= reading) & (reading <= columns[f"{name}_high"])
            coverage.append(inside[flying].mean())
        softer = twin.replay(model, uav.Flight(airframe, first + 50, softening=0.1, onset_s=ONSET_S).record())
        raised = [each.raised.index / model.rate_hz for each in softer.alarms if each.raised.kind == "damage"]
        delays_s.append(min(raised, default=np.inf) - ONSET_S)
    print(f"alarms in {AIRFRAMES * TEST_FLIGHTS} healthy flights: {alarms}; highest score {max(scores):.2f}")
    print(
        f"tube 10 % softer: caught in {np.isfinite(delays_s).sum()} of {AIRFRAMES} flights, "
        f"after {np.median(delays_s):.0f} s (median), {max(delays_s):.0f} s at most"
    )
    print(f"gauges inside their 95 % intervals: {100 * np.mean(coverage):.1f} %")
    print("| fatigue | true damage inside the interval | median over truth | interval, high over low |")
    for name, rows in ratios.items():
        low, median, high = np.array(rows).T
        inside = 100 * np.mean((low <= 1) & (high >= 1))
        print(f"| {name} | {inside:.1f} % | {np.median(median):.3f} | {np.median(high / low):.2f} |")


if __name__ == "__main__":
    seed = int(sys.argv[1]) if len(sys.argv) > 1 else 7000
    generator = load_generator(sys.argv[2]) if len(sys.argv) > 2 else fit(*uav.data_set(2000, seed))
    fleet = model_of(generator)
    gauges(fleet, seed + 1)
    flights(fleet, seed)
    many_tubes(fleet, seed)

"""New loads, gross changes and a durability test on the rod, for each form of twin; and DROPBEAR."""

import tempfile
from collections import Counter
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
from scipy import ndimage

import twin
from benchmarks.rod_cases import fresh_seeds
from simulators.rod import Rod, RodRun
from simulators.rod.loads import DurabilityLoad, RandomLoad
from twin.signals.runs import runs

BASELINE_S, CASE_S, SWITCH_S, ENDURANCE_S = 420, 25, 4.06, 600
FITS, RUNS = 6, 3
ROLLER_V = (1.23, 1.65, 2.08, 2.50, 2.93, 3.37)


class Switched:
    """The usual load, and after `at_s` one that is `factor` times as strong, in another band."""

    def __init__(self, rod, step_s, random, factor=1.0, band_hz=None, at_s=SWITCH_S):
        rods = (rod, replace(rod, load_band_hz=band_hz or rod.load_band_hz))
        self.loads = [RandomLoad(each, step_s, own) for each, own in zip(rods, random.spawn(2), strict=True)]
        self.factor, self.steps_left = factor, round(at_s / step_s)

    def draw(self, steps):
        before, after = (load.draw(steps) for load in self.loads)
        self.steps_left -= steps
        return np.where(np.arange(-steps, 0) < self.steps_left, before, self.factor * after)


def softer(share):
    return {"stiffness": lambda times_s: np.full_like(times_s, 1 - share)}


NEW_LOADS = {
    f"{name}{when}": {"load": partial(Switched, at_s=at_s, **change)}
    for name, change in {
        "doubled": {"factor": 2},
        "halved": {"factor": 0.5},
        "100-700 Hz": {"band_hz": (100, 700)},
        "2-200 Hz": {"band_hz": (2, 200)},
        "60-140 Hz": {"band_hz": (60, 140)},
        "1-900 Hz": {"band_hz": (1, 900)},
    }.items()
    for when, at_s in (("", 0), (", midway", SWITCH_S))
}
GROSS_CHANGES = {
    "10 % softer": softer(0.1),
    "30 % softer": softer(0.3),
    "half the damping": {"damping_factor": 0.5},
    "a tenth of the damping": {"damping_factor": 0.1},
    "30 % more mass": {"added_mass_kg": {40: 0.3}},
}
LOOSENING = {
    "friction, to level 20": {"damage": 20, "growth_s": 120},
    "joint 10 % softer": {"softening": 0.1},
}


def three_forms(healthy):
    with tempfile.TemporaryDirectory() as folder:
        yield "matrices", twin.fit(healthy, structure=Rod().write_structure(Path(folder)))
    yield "inputs and outputs", twin.fit(healthy, inputs="force")
    yield "outputs alone", twin.fit(healthy, outputs=[name for name in healthy.channels if name != "force"])


def show(what, model, recording):
    line = twin.replay(model, recording).line()
    first = {alarm["kind"]: alarm["t"] for alarm in reversed(line["alarms"])}
    alarms = ", ".join(f"{kind} at {t:.1f} s" for kind, t in first.items()) or "no alarm"
    print(f"  {what}: {alarms}; top score {line['score'] or 0:.2f}", flush=True)


def without_inputs(seeds):
    """This form has the least margin, so each case is repeated on several fits."""

    def outputs(seconds, **case):
        channels = RodRun(seed=next(seeds), **case).record(seconds).channels
        return {name: values for name, values in channels.items() if name != "force"}

    alarms = Counter()
    for _ in range(FITS):
        model = twin.fit(outputs(BASELINE_S), rate_hz=Rod().rate_hz)
        for (name, case), _ in product((NEW_LOADS | GROSS_CHANGES).items(), range(RUNS)):
            alarms[name] += twin.replay(model, outputs(CASE_S, **case)).verdict == "damage"
    print(f"outputs alone, runs of {FITS * RUNS} that raise damage:")
    print(*(f"  {name}: {count}" for name, count in alarms.items()), sep="\n")


def plateaus(shared, run, volts):
    """The stretches of one DROPBEAR run with the roller at rest there."""
    table = np.loadtxt(shared / f"data/dropbear/steps10_test{run}.txt", skiprows=9, usecols=(0, 2))
    roller_v = ndimage.median_filter(table[:, 1], 101)
    return {
        level: [{"accel": table[a:b, 0]} for a, b in runs(np.abs(roller_v - level) < 0.05) if b - a > 2000]
        for level in volts
    }


def dropbear(shared):
    stretches = [plateaus(shared, run, ROLLER_V) for run in range(3)]
    for tested, by_level in enumerate(stretches):
        healthy = [each for other in stretches if other is not by_level for each in other[2.08]]
        model = twin.fit(healthy, rate_hz=5000)
        print(f"DROPBEAR, run {tested}, fitted on the other two at 2.08 V:")
        for level, pieces in by_level.items():
            print(f"  {level} V:", *(twin.replay(model, each).verdict for each in pieces))


def main():
    seeds = fresh_seeds(__doc__)

    def recorded(cases, seconds, **run):
        return {name: RodRun(seed=next(seeds), **run, **case).record(seconds) for name, case in cases.items()}

    shaken = {"load": DurabilityLoad}
    tests = {
        "random": recorded(NEW_LOADS | GROSS_CHANGES, CASE_S) | recorded({"sines and sweeps": shaken}, 60),
        "durability": recorded({"healthy": {}}, ENDURANCE_S, **shaken) | recorded(LOOSENING, 120, **shaken),
    }
    for (baseline, recordings), run in zip(tests.items(), ({}, shaken), strict=True):
        for form, model in three_forms(RodRun(seed=next(seeds), **run).record(BASELINE_S)):
            print(f"{baseline} baseline, {form}:")
            for name, recording in recordings.items():
                show(name, model, recording)
    without_inputs(seeds)
    dropbear(Path(__file__).resolve().parents[2] / "shared")


if __name__ == "__main__":
    main()

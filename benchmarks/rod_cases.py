"""Rods, fits and runs that the detection benchmarks share."""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

import twin
from simulators.rod import Rod, RodRun

BASELINE_S = 1200
ONSET_S = 8.0
OTHER_ROD = Rod(
    nodes=40,
    mass_kg=0.8,
    spring_n_per_m=250_000.0,
    joint=(22, 26),
    cubic_n_per_m3=8e11,
    unmeasured_node=12,
    sensor_rms=(2.1e-3, 2.3e-3, 0.40, 0.41),
)


def fresh_seeds(description):
    """Seeds that no earlier run used, unless --seed asks for one again."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--seed", type=int, default=int(np.random.default_rng().integers(1 << 31)))
    seed = parser.parse_args().seed
    print(f"--seed {seed}", flush=True)
    return iter(range(seed, seed + 1_000_000))


def fit_rod(seeds, rod=None, virtual=(), false_alarm_hours=720, **run):
    with tempfile.TemporaryDirectory() as folder:
        structure = (rod or Rod()).write_structure(Path(folder), virtual)
        healthy = RodRun(rod, seed=next(seeds), **run).record(BASELINE_S)
        return twin.fit(healthy, structure=structure, false_alarm_hours=false_alarm_hours)


def only_tests(model, wanted):
    """The model with just the tests whose names `wanted` accepts, at their usual thresholds."""
    tests = tuple(test for test in model.rule.tests if wanted(test.question.name))
    return replace(model, rule=replace(model.rule, tests=tests))


def raised(model, frames):
    monitor = twin.Monitor(model)
    for frame in frames:
        yield from (finding for finding in monitor.feed(frame).findings if finding.change == "raised")


def delays_s(model, seeds, runs, longest_s, rod=None, **change):
    """From the onset, which falls anywhere in a block, to the first alarm; infinite if there is none."""
    delays = []
    for _ in range(runs):
        seed = next(seeds)
        onset_s = ONSET_S + np.random.default_rng(seed).random()
        frames = RodRun(rod, seed=seed, onset_s=onset_s, **change).frames(onset_s + longest_s)
        first = next(raised(model, frames), None)
        delays.append(first.index / model.rate_hz - onset_s if first and first.kind == "damage" else np.inf)
    return np.array(delays)


def show(what, delays):
    low, median, high = np.quantile(delays, [0.1, 0.5, 0.9], method="nearest")
    early = f", {np.sum(delays < 0)} before the onset" if delays.min() < 0 else ""
    print(f"{what}: median {median:.3g} s (10-90 %: {low:.3g}-{high:.3g} s, {len(delays)} runs{early})")


def relative_errors(model, measured, truth, names):
    """The rms error of `predict` against the noise-free truth, over the truth's rms."""
    columns = twin.predict(model, measured)
    return np.array(
        [np.linalg.norm(columns[n] - truth.channels[n]) / np.linalg.norm(truth.channels[n]) for n in names]
    )


def without_deviatoric_force(model):
    stepper = model.twin.stepper
    ideal = stepper.tracker.ideal
    network = replace(ideal.network, coefficients=0 * ideal.network.coefficients, layers=())
    tracker = replace(stepper.tracker, ideal=replace(ideal, network=network))
    return replace(model, twin=replace(model.twin, stepper=replace(stepper, tracker=tracker)))

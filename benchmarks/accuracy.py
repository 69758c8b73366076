"""`twin fit` on 20 healthy minutes of the rod: its time and memory, and its errors on fresh data."""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import twin
from benchmarks.rod_cases import BASELINE_S, fresh_seeds, relative_errors, without_deviatoric_force
from simulators.rod import Rod, RodRun

EXTERIOR = (*range(1, 16), *range(23, 65))


def fit_by_command(seed, folder):
    command, healthy = Path(sys.executable).with_name("twin"), folder / "healthy.csv"
    simulate = ["simulate", "rod", "--seconds", str(BASELINE_S), "--seed", str(seed), "--out", healthy]
    subprocess.run([command, *simulate], check=True, capture_output=True)
    fit = [
        "fit",
        healthy,
        "--structure",
        Rod().write_structure(folder, EXTERIOR),
        "--out",
        folder / "rod.twin",
    ]
    start = time.perf_counter()
    subprocess.run([command, *fit], check=True, capture_output=True)
    peak_mb = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
    print(f"fit: {time.perf_counter() - start:.0f} s, {peak_mb:.0f} MB")
    return twin.load(folder / "rod.twin")


def main():
    seeds = fresh_seeds(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        model = fit_by_command(next(seeds), Path(folder))
    run = RodRun(seed=next(seeds), watched_nodes=EXTERIOR).record_with_truth(200)
    print("error in %:", *model.outputs, (100 * relative_errors(model, *run, model.outputs)).round(2))
    with_force, without = (
        relative_errors(each, *run, model.twin.virtual) for each in (model, without_deviatoric_force(model))
    )
    print(
        f"{len(with_force)} virtual sensors: {100 * with_force.min():.2f} to {100 * with_force.max():.2f} %"
    )
    worse = without / with_force
    print(f"without the deviatoric force: {worse.min():.1f} to {worse.max():.1f} times that")
    for level in (0.5, 1.5):
        measured = RodRun(Rod(envelope_range=(level, level)), seed=next(seeds)).record(120)
        columns, values = twin.predict(model, measured), measured.channels
        inside = [
            (columns[f"{n}_low"] <= values[n]) & (values[n] <= columns[f"{n}_high"]) for n in model.outputs
        ]
        print(f"coverage in % at {level} times the load:", (100 * np.mean(inside, axis=1)).round(2))


if __name__ == "__main__":
    main()

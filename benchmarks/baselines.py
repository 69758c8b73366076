"""A fit on ten times the usual data, and what an extension does to its verdicts and delays."""

import resource
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import twin
from benchmarks.interfaces import seconds_and_mb
from benchmarks.rod_cases import BASELINE_S, delays_s, fresh_seeds, show
from simulators.rod import Rod, RodRun
from twin.writers import write_frames

FILE_S, COLD_S, JUDGED_S = 60, 300, 300
COLD = partial(np.full_like, fill_value=1.02)


def measured(what, *arguments):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    _, peak_mb = seconds_and_mb(*arguments)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu_s = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    print(f"{what}: {cpu_s:.0f} CPU s, {peak_mb:.0f} MB", flush=True)


def fit_large(seeds, folder):
    for number in range(10 * BASELINE_S // FILE_S):
        frames = RodRun(seed=next(seeds)).frames(FILE_S, 65_536)
        write_frames(folder / "healthy" / f"{number}.parquet", frames, Rod().rate_hz)
    options = ["--structure", Rod().write_structure(folder), "--report", folder / "fit.html"]
    measured("fit", "fit", folder / "healthy", *options, "--out", folder / "rod.twin")
    print(f"model file: {(folder / 'rod.twin').stat().st_size / 1e6:.1f} MB")
    print(*twin.load(folder / "rod.twin").summary.origin, flush=True)


def extend(seeds, folder):
    frames = RodRun(seed=next(seeds), stiffness=COLD).frames(COLD_S, 65_536)
    write_frames(folder / "cold.parquet", frames, Rod().rate_hz)
    arguments = [folder / "rod.twin", folder / "cold.parquet", "--out", folder / "both.twin"]
    measured("extend", "baseline", "extend", *arguments)
    model = twin.load(folder / "both.twin")
    print(*model.summary.lines(), sep="\n")
    for name, stiffness in (("old", np.ones_like), ("new", COLD)):
        outcome = twin.replay(model, RodRun(seed=next(seeds), stiffness=stiffness).record(JUDGED_S))
        print(f"{name} period: {outcome.verdict}, highest score {outcome.score:.2f}")
        show(f"{name} period, level 10", delays_s(model, seeds, 9, 10, damage=10, stiffness=stiffness))
    show("old period, level 1", delays_s(model, seeds, 5, 400, damage=1))


def main():
    seeds = fresh_seeds(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        fit_large(seeds, Path(folder))
        extend(seeds, Path(folder))


if __name__ == "__main__":
    main()

"""A fit on ten times the usual data, and what an extension does to its verdicts and delays."""

import resource
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np

import twin
from benchmarks.commands import cpu_s_and_mb
from benchmarks.rod_cases import BASELINE_S, delays_s, fresh_seeds, show
from simulators.rod import Rod, RodRun
from twin.baselines.sample import LIMITS, Material
from twin.fitting.roles import Roles
from twin.writers import write_frames, write_pieces

FILE_S, COLD_S, JUDGED_S = 60, 300, 300
COLD = partial(np.full_like, fill_value=1.02)


def measured(what, *arguments):
    cpu_s, peak_mb = cpu_s_and_mb(*arguments)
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


def sample_year(seeds, folder, files):
    """60 million samples of noise with a temperature. The peak is that of this process so far."""
    random, samples = np.random.default_rng(next(seeds)), 60_000_000 // files
    noise = random.normal(size=(5, min(samples, 100_000))).astype(np.float32)
    for number in range(files):
        days = 365 * (number + np.arange(0, 1, noise.shape[1] / samples)) / files
        warmths = 10 * np.sin(2 * np.pi * days / 365) + 4 * np.sin(2 * np.pi * days)
        pieces = (
            {**dict(zip("abcde", noise, strict=True)), "warmth": 0 * noise[0] + each} for each in warmths
        )
        write_pieces(folder / f"{number}.parquet", pieces)
    start_s, roles = time.process_time(), Roles((), tuple("abcde"), ("warmth",))
    (material := Material(folder, 100.0)).begin(roles.conditions, LIMITS)
    sample = material.sample(roles, lambda piece: piece, lambda _: None)
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{files} files: {time.process_time() - start_s:.0f} CPU s, {peak_mb:.0f} MB.", *sample.remarks)


def main():
    seeds = fresh_seeds(__doc__)
    for files in (4000, 1):
        with tempfile.TemporaryDirectory() as folder:
            sample_year(seeds, Path(folder), files)
    with tempfile.TemporaryDirectory() as folder:
        fit_large(seeds, Path(folder))
        extend(seeds, Path(folder))


if __name__ == "__main__":
    main()

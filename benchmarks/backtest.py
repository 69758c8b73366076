"""The back-test's delays against those of the same changes simulated on the rod, and its time."""

import tempfile
import time
from pathlib import Path

import numpy as np

import twin
from benchmarks.commands import cpu_s_and_mb
from benchmarks.rod_cases import fit_rod, fresh_seeds, raised
from simulators.rod import Rod, RodRun, Weather
from twin.writers import write_table

HISTORY_S, BASELINE_S, RUNS = 600, 300, 11
SWING = 0.01
OUTPUTS = ["x16", "x22", "v16", "v22"]


def real_delay_s(model, seed, change, size, longest_s, swing):
    onset_s, weather = (10 if swing else 4) + np.random.default_rng(seed).random(), Weather(swing, seed)
    drop = size * (change == "frequency drop")
    run = RodRun(
        seed=seed,
        onset_s=onset_s,
        stiffness=lambda time_s: weather(time_s) * np.where(time_s < onset_s, 1, (1 - drop) ** 2),
        damping_factor=1 + size * (change == "added damping"),
        softening=size * (change == "stiffness loss in joint"),
    )
    first = next(
        (each for each in raised(model, run.frames(onset_s + longest_s)) if each.kind == "damage"), None
    )
    return first.index / model.rate_hz - onset_s if first else np.inf


def compare(form, model, seeds, swing=0.0):
    history = RodRun(seed=next(seeds), stiffness=Weather(swing, next(seeds))).record(HISTORY_S)
    for row in twin.backtest(model, history).injected:
        longest_s = 2 + 3 * row.delay_s if row.delay_s else row.within_s
        real = np.median(
            [real_delay_s(model, next(seeds), row.change, row.size, longest_s, swing) for _ in range(RUNS)]
        )
        found = f"injected {row.delay_s:.3g} s" if row.delay_s else f"injected over {row.within_s:.3g} s"
        true = f"{real:.3g} s" if real < np.inf else f"over {longest_s:.3g} s"
        ratio = f", ratio {row.delay_s / real:.2f}" if row.delay_s else ""
        print(f"{form}, {row.change} of {100 * row.size:g} %: {found}, real {true}{ratio}", flush=True)


def python_cost(function, *arguments):
    start = time.process_time()
    function(*arguments)
    return time.process_time() - start


def timings(model, seeds, lengths_s=(4, 60, 600)):
    with tempfile.TemporaryDirectory() as folder:
        model_file, file = Path(folder, "rod.twin"), Path(folder, "history.csv")
        model.save(model_file)
        for seconds in lengths_s:
            history = RodRun(seed=next(seeds)).record(seconds)
            write_table(file, {"time": np.arange(len(history)) / history.rate_hz, **history.channels})
            (back_s, back_mb), (replay_s, replay_mb) = (
                cpu_s_and_mb(name, model_file, file) for name in ("backtest", "replay")
            )
            inside = python_cost(twin.backtest, model, history) / python_cost(twin.replay, model, history)
            print(
                f"{seconds} s: the command takes {back_s:.1f} s and {back_mb:.0f} MB, "
                f"{back_s / replay_s:.2f} times a replay ({replay_mb:.0f} MB); in Python {inside:.2f} times",
                flush=True,
            )


def main():
    seeds = fresh_seeds(__doc__)
    healthy = RodRun(seed=next(seeds)).record(BASELINE_S)
    compare("outputs alone", twin.fit(healthy, outputs=OUTPUTS), seeds)
    with tempfile.TemporaryDirectory() as folder:
        model = twin.fit(healthy, structure=Rod().write_structure(Path(folder)))
    compare("matrices", model, seeds)
    timings(model, seeds)
    compare("inputs and outputs", twin.fit(healthy, inputs="force"), seeds)
    compare("matrices, in weather", fit_rod(seeds, stiffness=Weather(SWING, next(seeds))), seeds, SWING)


if __name__ == "__main__":
    main()

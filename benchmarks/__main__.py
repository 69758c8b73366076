"""Times each feature, with its peak memory, its growth at ten times the input and its ratio to a peer."""

import argparse
import json
import sys
import time
from functools import cache
from pathlib import Path

from platformdirs import user_cache_path

from benchmarks.suite.cases import CASES
from benchmarks.suite.running import Failure, run

SIZES = ("small", "usual", "tenfold")
MOST_TIME_GROWTH, MOST_MEMORY_GROWTH = 11, 1.25
REPEATS, REPEAT_FOR_S = 3, 2.0
COLUMNS = ("case", "through", "input", "s", "peak MB", "growth", "times the peer", "notes")
once = cache(run)


def quickest(line, folder, one_core):
    """A short job is repeated."""
    runs, started_s = [], time.monotonic()
    while len(runs) < REPEATS and time.monotonic() - started_s < REPEAT_FOR_S:
        runs.append(run(line, folder, one_core))
    return min(runs, key=lambda figures: figures["seconds"])


def figure(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def row(case, size, folder):
    n = case.sizes[SIZES.index(size)]
    ours, growth, ratio, missed = quickest(case.line.format(n=n), folder, case.one_core), "", "", []
    notes, usual_file = [ours.get("note")], folder / f"usual {case.name} {case.through}.json"
    if size == "usual":
        usual_file.write_text(json.dumps(ours))
    if size == "tenfold":
        if not usual_file.exists():
            row(case._replace(peer=None), "usual", folder)
        slower, larger = (
            ours[key] / json.loads(usual_file.read_text())[key] for key in ("seconds", "peak_mb")
        )
        growth = f"{slower:.1f} in time, {larger:.2f} in memory"
        missed += [f"{MOST_TIME_GROWTH} times the time"] * (slower > MOST_TIME_GROWTH)
        missed += ["flat memory"] * (case.is_flat and larger > MOST_MEMORY_GROWTH)
    if size == "small" and case.most_s and ours["seconds"] > case.most_s:
        missed.append(f"{case.most_s} s")
    if case.peer:
        theirs = once(case.peer[1].format(n=n), folder, case.one_core)
        peers = {case.peer[0]: theirs["seconds"], **theirs.get("others", {})}
        ratio = "; ".join(f"{figure(took_s / ours['seconds'])} ({name})" for name, took_s in peers.items())
        notes.append(theirs.get("note"))
        if size != "small" and theirs["seconds"] < (case.least_ratio or 0) * ours["seconds"]:
            missed.append(f"{case.least_ratio} times the peer")
    notes += [f"**misses {target}**" for target in missed]
    measured = figure(ours["seconds"]), f"{ours['peak_mb']:,.0f}", growth, ratio
    return (
        case.name,
        case.through,
        f"{n:,} {case.unit}" * bool(case.unit),
        *measured,
        "; ".join(filter(None, notes)),
    )


def main():
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", help="the cases with one of these in their name or interface")
    parser.add_argument("--size", nargs="+", choices=SIZES, default=SIZES[:2])
    parser.add_argument(
        "--folder",
        type=Path,
        default=user_cache_path("twin", appauthor=False) / "benchmarks",
        help="keeps the data and the fitted models between runs (%(default)s)",
    )
    options = parser.parse_args()
    names = options.names or [""]
    cases = [case for case in CASES if any(name in f"{case.name} {case.through}" for name in names)]
    if not cases:
        parser.error(f"the cases are {', '.join(dict.fromkeys(case.name for case in CASES))}")
    folder, failures = options.folder / "files", 0
    folder.mkdir(parents=True, exist_ok=True)
    print(f"| {' | '.join(COLUMNS)} |\n{'|---' * len(COLUMNS)}|", flush=True)
    for case in cases:
        for size, n in zip(SIZES, case.sizes, strict=True):
            try:
                if n and size in options.size:
                    print(f"| {' | '.join(row(case, size, folder))} |", flush=True)
            except Failure as failure:
                print(f"{case.name} failed: {failure}", file=sys.stderr)
                failures += 1
    sys.exit(bool(failures))


if __name__ == "__main__":
    main()

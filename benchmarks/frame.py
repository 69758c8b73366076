"""A bolted frame from CalculiX, through `twin fit --structure` and `twin replay`."""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.rod_cases import fresh_seeds
from simulators.frame import JOINTS, RATE_HZ, Rig
from twin.writers import write_frames

TWIN = str(Path(sys.executable).with_name("twin"))
BASELINE_S, HEALTHY_S, HEALTHY_RUNS, ONSET_S, LOOSENINGS = 90, 120, 5, 6, (0.1, 0.3, 0.6)


def run(*arguments):
    return subprocess.run([TWIN, *map(str, arguments)], check=True, capture_output=True, text=True).stdout


def row(excitation, folder, seeds):
    rig, model = Rig(excitation), folder / "frame.twin"

    def recorded(seconds, *damage):
        path = folder / f"{(seed := next(seeds))}.parquet"
        write_frames(path, rig.record(seconds, seed, *damage).frames(1 << 16), RATE_HZ)
        return path

    baseline, structure = recorded(BASELINE_S), rig.write_structure(folder)
    run("fit", baseline, "--structure", structure, "--out", model)
    cases = [(joint, share) for share in LOOSENINGS for joint in JOINTS]
    files = [recorded(HEALTHY_S) for _ in range(HEALTHY_RUNS)] + [
        recorded(40, *each, ONSET_S) for each in cases
    ]
    alarms = [json.loads(line)["alarms"] for line in run("replay", model, *files, "--json").splitlines()]
    firsts = [found[0] if found else {"t": np.inf, "message": ""} for found in alarms[HEALTHY_RUNS:]]
    delays_s = np.reshape([first["t"] - ONSET_S for first in firsts], (len(LOOSENINGS), -1))
    named = sum(
        re.findall("|".join(JOINTS), first["message"])[:1] == [joint]
        for first, (joint, _) in zip(firsts, cases, strict=True)
    )
    delays = " | ".join(f"{each.min():.1f} to {each.max():.1f} s" for each in delays_s)
    false_alarms = sum(map(len, alarms[:HEALTHY_RUNS]))
    return f"| {excitation} | {false_alarms} | {delays} | {named} of {len(cases)} |"


if __name__ == "__main__":
    seeds = fresh_seeds(__doc__)
    minutes = HEALTHY_RUNS * HEALTHY_S // 60
    shares = " | ".join(f"delay at {share * 100:.0f} %" for share in LOOSENINGS)
    print(f"| load | alarms in {minutes} healthy minutes | {shares} | joint named first |")
    print("|---" * (3 + len(LOOSENINGS)) + "|")
    for excitation in ("shaker", "base", "ambient"):
        with tempfile.TemporaryDirectory() as folder:
            print(row(excitation, Path(folder), seeds), flush=True)

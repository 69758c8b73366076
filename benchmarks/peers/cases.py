"""The data: a baseline, healthy streams and changed streams, once to tune on and once to be scored on."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.loads import ROLLER_V, plateaus
from benchmarks.real_data import qugs
from benchmarks.rod_cases import BASELINE_S, ONSET_S
from benchmarks.skab import FAULTS, split
from simulators.rod import Rod, RodRun

SHARED = Path(__file__).resolve().parents[3] / "shared"
ROD_RUNS = {1: (720, 3, 9), 10: (60, 5, 15), 20: (60, 5, 15)}
"""For each level: the seconds after the onset, the runs to tune on, and those that are scored."""
ROD_TUNING_S, ROD_HEALTHY_S, ROD_PIECE_S = 1200, 3600, 600
HEALTHY_PIN_V = 2.08


@dataclass
class Trial:
    """Tables are (samples, channels). `changed` has a list of (table, onset sample) for each change."""

    baseline: list
    healthy: list
    changed: dict


@dataclass
class Case:
    name: str
    rate_hz: float
    channels: tuple
    inputs: int
    stretch_s: float
    """False alarms are counted at most once in this time."""
    steps: tuple
    """The numbers of samples that a peer may compute each set of features from."""
    tuning: list
    scored: list


def rod(seed, cache):
    seeds, names = iter(range(seed, seed + 1000)), tuple(Rod().units)

    def run(seconds, **change):
        path = cache / f"rod-{(own := next(seeds))}.npy"
        if not path.exists():
            np.save(path, RodRun(seed=own, **change).record(seconds).matrix(names).astype(np.float32))
        return np.load(path, mmap_mode="r")

    def trial(healthy_s, which):
        changed = {}
        for level, (seconds, *runs) in ROD_RUNS.items():
            onsets_s = ONSET_S + np.random.default_rng([seed, level, which]).random(runs[which])
            changed[f"rod, level {level}"] = [
                (run(onset_s + seconds, damage=level, onset_s=onset_s), round(onset_s * Rod().rate_hz))
                for onset_s in onsets_s
            ]
        return [Trial(baseline, [run(ROD_PIECE_S) for _ in range(healthy_s // ROD_PIECE_S)], changed)]

    baseline = [run(BASELINE_S)]
    return Case(
        "rod", Rod().rate_hz, names, 1, 30, (512, 4096), trial(ROD_TUNING_S, 0), trial(ROD_HEALTHY_S, 1)
    )


def grandstand():
    """The states are separate recordings, so each changed stream is changed from its first sample."""

    def trial(baseline, healthy, starts):
        changed = [(qugs(SHARED, "damaged", range(start, start + 3))[:, None], 0) for start in starts]
        tables = ([qugs(SHARED, "healthy", seconds)[:, None]] for seconds in (baseline, healthy))
        return [Trial(*tables, {"grandstand": changed})]

    tuning, scored = trial(range(10), range(10, 14), range(5)), trial(range(14), range(14, 21), range(7, 19))
    return Case("grandstand", 1024, ("acceleration",), 0, 1, (64, 128, 256, 512), tuning, scored)


def _plateaus(number):
    """The ring-down on each rest of the roller: those at the healthy place, and the others."""
    rests = plateaus(SHARED, number, ROLLER_V)
    tables = {volts: [rest["accel"][:, None] for rest in rests[volts]] for volts in rests}
    healthy = tables.pop(HEALTHY_PIN_V)
    # Before the roller's first move the beam is silent.
    return healthy, [table for each in tables.values() for table in each if table[:1000].std() > 0.01]


def dropbear():
    (first, _), (second, moved), (third, moved_again) = map(_plateaus, range(3))
    tuning = Trial(first, second, {"DROPBEAR": [(table, 0) for table in moved]})
    scored = Trial(first + second, third, {"DROPBEAR": [(table, 0) for table in moved_again]})
    return Case("dropbear", 5000, ("Low G Accel",), 0, 0.25, (64, 128, 256, 512), [tuning], [scored])


def skab():
    """The peers are tuned on the very files that are scored, since `twin`'s constants were set on them."""
    trials = []
    for name in ("anomaly-free", *FAULTS):
        names, baseline, rest, labels = split(SHARED, name)
        faulty = np.flatnonzero(labels == 1)
        if len(faulty):
            trials.append(Trial([baseline], [rest[: faulty[0]]], {"SKAB": [(rest[: faulty[-1]], faulty[0])]}))
        else:
            trials.append(Trial([baseline], [rest], {}))
    return Case("skab", 1, names, 0, 60, (4, 16, 32), trials, trials)

"""Each fault on each channel of the rod: is it named, and is damage still told from it?"""

from collections import Counter
from dataclasses import replace
from itertools import combinations

import numpy as np

import twin
from benchmarks.rod_cases import BASELINE_S, fit_rod, fresh_seeds, raised, show
from simulators.faults import Fault
from simulators.rod import Rod, RodRun

SIZES = {
    "stuck": (0, 0.7),
    "clipped": (1, 1.5, 2),
    "flipped": (None,),
    "gain": (0.5, 0.8, 0.9, 1.1, 1.2, 2),
    "drift": (0.02, 0.05, 0.3),
    "spikes": (5, 10, 30),
    "hum": (0.2, 0.5, 1),
    "swapped": (None,),
}
ONSET_S, WITHIN_S = 3.0, 10.0
RMS = dict(zip(Rod().units, (Rod().load_n, *Rod().sensor_rms), strict=True))
DAMAGES = {
    "level 20": {"damage": 20},
    "joint 10 % softer": {"softening": 0.1},
    "10 % of the mass added": {"added_mass_kg": {40: 0.1}},
    "damping doubled": {"damping_factor": 2},
}


def drawn_faults(kind, names, seeds):
    """One for each channel or pair, of a random size. Every third is there from the first sample."""
    for number, channels in enumerate(combinations(names, 2 if kind == "swapped" else 1)):
        random = np.random.default_rng(seed := next(seeds))
        start_s = (ONSET_S + random.random()) * bool((number + seed) % 3)
        size, hz = random.choice(SIZES[kind]), random.choice([50, 60]) + random.uniform(-0.05, 0.05)
        yield Fault(kind, channels, start_s, size=size, hz=hz, seed=seed, every_s=random.choice([1, 3]))


def alarms(model, fault, seconds, rod=None, **run):
    frames = RodRun(rod, seed=fault.seed, **run).frames(seconds)
    return list(raised(model, fault.stream(frames, model.rate_hz, RMS)))


def naming(model, seeds, rounds):
    for kind in SIZES:
        delays, wrong = [], Counter()
        for fault in (each for _ in range(rounds) for each in drawn_faults(kind, model.channels, seeds)):
            found = alarms(model, fault, fault.start_s + WITHIN_S)
            right = [f for f in found if (f.kind, f.channels) == ("sensor-fault", fault.channels)]
            delays.append(right[0].index / model.rate_hz - fault.start_s if right else np.inf)
            wrong.update(each.kind for each in found if each not in right)
            if not right or len(found) > len(right):
                print(f"    {fault}: {[(each.kind, each.index, each.message) for each in found]}")
        named = np.array([each for each in delays if each < np.inf] or [np.nan])
        print(
            f"  {kind}: {np.isfinite(delays).sum()} of {len(delays)} named, median {np.median(named):.1f} s,"
            f" at most {named.max():.1f} s; other alarms: {dict(wrong)}"
        )


def level_20(model, seeds, lead_s):
    """The fault begins `lead_s` before the damage, on each output in turn."""
    delays, named = [], 0
    for kind in SIZES:
        for fault in list(drawn_faults(kind, model.outputs, seeds))[:4]:
            onset_s = ONSET_S + max(0, lead_s) + np.random.default_rng(fault.seed).random()
            fault = replace(fault, start_s=onset_s - lead_s)
            found = alarms(model, fault, max(onset_s, fault.start_s) + WITHIN_S, damage=20, onset_s=onset_s)
            first = next((each.index for each in found if each.kind == "damage"), np.inf)
            delays.append(first / model.rate_hz - onset_s)
            named += {each.channels for each in found if each.kind == "sensor-fault"} == {fault.channels}
    show(f"  level 20, {lead_s:+g} s after the fault", np.array(delays))
    print(f"    at most {max(delays):.2g} s; the fault was named in {named}")


def damage_alone(model, seeds, runs):
    for name, change in DAMAGES.items():
        frames = (RodRun(seed=next(seeds), onset_s=ONSET_S, **change).frames(20) for _ in range(runs))
        kinds = Counter(" and ".join(sorted({f.kind for f in raised(model, each)})) for each in frames)
        print(f"  {name}: {dict(kinds)}")


def healthy_without(model, seeds, seconds):
    for name in model.outputs:
        found = alarms(model, Fault("stuck", (name,), seed=next(seeds)), seconds)
        print(f"  {seconds} healthy seconds without {name}: {[each.kind for each in found]}")


def main():
    seeds = fresh_seeds(__doc__)
    healthy = RodRun(seed=next(seeds)).record(BASELINE_S)
    models = {
        "from matrices": lambda: fit_rod(seeds),
        "from inputs and outputs": lambda: twin.fit(healthy, inputs="force"),
        "from outputs alone": lambda: twin.fit(healthy, outputs=list(RMS)[1:]),
    }
    for form, fit in models.items():
        print(form)
        naming(model := fit(), seeds, rounds=2)
        damage_alone(model, seeds, runs=3)
        healthy_without(model, seeds, 600)
        for lead_s in (5, 0, -3) if model.inputs else ():
            level_20(model, seeds, lead_s)


if __name__ == "__main__":
    main()

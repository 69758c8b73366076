"""False alarms and delays where weather moves every frequency: the rod with no thermometer, and a bridge."""

import tempfile
from pathlib import Path

import numpy as np

import twin
from benchmarks.rod_cases import delays_s, fresh_seeds, show
from simulators.bridge import BridgeYears
from simulators.rod import Rod, RodRun, Weather

SWING, MATRIX_ERROR = 0.01, 0.04
RECORDING_S, BRIDGE_EVERY_H = 600, 29


def weathered(seed, seconds):
    run = RodRun(seed=seed, stiffness=Weather(SWING, seed))
    run.record(5)
    return run.record(seconds)


def count(what, outcomes):
    kinds = [alarm.raised.kind for each in outcomes for alarm in each.alarms]
    hours = sum(each.samples / each.rate_hz for each in outcomes) / 3600
    others = ", ".join(f"{kinds.count(kind)} {kind}" for kind in sorted({*kinds} - {"damage"})) or "no other"
    top = np.nanmax([each.score for each in outcomes])
    print(
        f"{what}, {hours:.3g} h: {kinds.count('damage')} damage alarms, {others}; top score {top:.2f}",
        flush=True,
    )


def rod(seeds):
    with tempfile.TemporaryDirectory() as folder:
        structure = Rod().write_structure(Path(folder), error=MATRIX_ERROR)
        model = twin.fit([weathered(next(seeds), 200) for _ in range(6)], structure=structure)
    print(*model.summary.lines(), sep="\n")
    for level in (1, 10):
        runs = [
            delays_s(model, seeds, 1, 300, damage=level, stiffness=Weather(SWING, next(seeds)))
            for _ in range(31)
        ]
        show(f"rod, level {level}", np.concatenate(runs))
    count("healthy rod", [twin.replay(model, weathered(next(seeds), RECORDING_S)) for _ in range(60)])


def bridge(seeds):
    years = BridgeYears(seed=next(seeds))
    days, loss = np.arange(0, 365, BRIDGE_EVERY_H / 24), years.deck.loss_for(0.01)
    model = twin.fit([years.record(day) for day in days], conditions="temperature")
    print(*model.summary.lines(), sep="\n")
    count(
        "the bridge's second year, joined", [twin.replay(model, [years.record(365.3 + day) for day in days])]
    )
    delays = []
    for day in np.linspace(365, 730, 24):
        outcome = twin.replay(model, [years.record(day + hour / 24, loss=loss) for hour in range(0, 24, 4)])
        raised = [
            each.raised.index / model.rate_hz for each in outcome.alarms if each.raised.kind == "damage"
        ]
        delays.append(min(raised, default=np.inf))
    show("one frequency 1 % lower, in recorded time", np.array(delays))
    print(f"caught within a day of six recordings: {np.isfinite(delays).sum()} of {len(delays)}")


if __name__ == "__main__":
    fresh = fresh_seeds(__doc__)
    bridge(fresh)
    rod(fresh)

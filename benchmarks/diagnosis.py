"""What damage alarms say, against the simulator's truth: place, size, onset, trend, and the stated limits."""

import numpy as np

import twin
from benchmarks.rod_cases import ONSET_S, delays_s, fit_rod, fresh_seeds, raised
from simulators.rod import Rod, RodRun

THREE_JOINTS = Rod(other_joints=((34, 40), (50, 56)))
CHANGES = [
    *(({"softening": share}, "stiffness", -100 * share) for share in (0.005, 0.05, 0.3)),
    *(({"damage": level}, "friction", level * Rod().slip_n) for level in (3, 10, 50)),
    *(({"damping_factor": factor}, "damping", 100 * (factor - 1)) for factor in (1.1, 3.0)),
]


def places(model, seeds, runs):
    """For each joint at level 10, the alarms that name it, on its own sensors alone."""
    for number, (left, right) in enumerate(THREE_JOINTS.joints):
        right_ones, own = 0, {f"{letter}{node}" for letter in "xv" for node in (left, right)}
        for _ in range(runs):
            onset_s = 2 + np.random.default_rng(seed := next(seeds)).random()
            run = RodRun(THREE_JOINTS, seed=seed, damage=10, onset_s=onset_s, damaged_joint=number)
            alarm = next(raised(model, run.frames(60)))
            right_ones += alarm.message.startswith(f"joint-{number + 1} ") and set(alarm.channels) == own
        print(f"joint-{number + 1} at level 10: named in {right_ones} of {runs} alarms")


def sizes(model, seeds, runs, seconds=60):
    for change, quantity, truth in CHANGES:
        alarms = [
            twin.replay(model, RodRun(seed=next(seeds), onset_s=ONSET_S, **change).record(seconds)).alarms[0]
            for _ in range(runs)
        ]
        for when, found in (
            ("in the alarm", [alarm.raised.diagnosis for alarm in alarms]),
            (f"after {seconds} s", [alarm.diagnosis for alarm in alarms]),
        ):
            right = [each.shifts[0].size for each in found if each and each.shifts[0].quantity == quantity]
            value, low, high = np.median(
                [(each.value, each.low, each.high) for each in right] or [[np.nan] * 3], axis=0
            )
            late_s = np.median([abs(each.since / model.rate_hz - ONSET_S) for each in found if each])
            print(
                f"{change} {when}: {quantity} in {len(right)} of {runs}, "
                f"{sum(each.low <= truth <= each.high for each in right)} cover {truth:.3g}; "
                f"median {value:.3g} ({low:.3g} to {high:.3g}), onset off by {late_s:.2g} s, "
                f"{sum(each.trend == 'steady' for each in found if each)} steady"
            )


def growth(model, seeds, runs, seconds=1080):
    """Level 10 in two hours is 0.25 N an hour, and reaches level 1.5 after 1,080 s."""
    for _ in range(runs):
        recording = RodRun(seed=next(seeds), damage=10, growth_s=7200).record(seconds)
        alarms = twin.replay(model, recording).alarms
        level = alarms[0].raised.index / model.rate_hz / 720
        print(f"slow growth: {len(alarms)} alarm, at level {level:.2f}; then {alarms[-1].diagnosis.message}")


def limits(model, seeds, runs, seconds=60):
    """The stated smallest changes, and half of each."""
    for each in model.summary.overview.visible:
        name = {"stiffness": "softening", "friction": "damage"}.get(each.quantity)
        for share in (1, 0.5) if name else ():
            stated = each.in_a_minute if seconds == 60 else each.in_an_hour
            size = share * stated / (100 if name == "softening" else Rod().slip_n)
            delays = delays_s(model, seeds, runs, seconds, **{name: size})
            print(
                f"{share:g} x {stated:.2g} {each.unit} of {each.quantity}: caught within {seconds} s in "
                f"{np.sum(delays <= seconds)} of {runs}, median {np.median(delays):.3g} s"
            )


def main():
    seeds = fresh_seeds(__doc__)
    model = fit_rod(seeds)
    print("\n".join(model.summary.overview.lines()))
    sizes(model, seeds, 20)
    growth(model, seeds, 3)
    limits(model, seeds, 20)
    limits(model, seeds, 5, 3600)
    places(fit_rod(seeds, THREE_JOINTS), seeds, 40)


if __name__ == "__main__":
    main()

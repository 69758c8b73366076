"""Delays to an alarm on the rod, for fits on 20 healthy minutes with default settings."""

from benchmarks.rod_cases import OTHER_ROD, delays_s, fit_rod, fresh_seeds, only_tests, raised, show
from simulators.rod import RodRun


def main():
    seeds = fresh_seeds(__doc__)
    model = fit_rod(seeds)
    for level in (1, 10, 20):
        show(f"level {level}", delays_s(model, seeds, 61, 300, damage=level))
    papers = only_tests(model, lambda name: not name.startswith("score"))
    show("level 20, the paper's tests alone", delays_s(papers, seeds, 21, 300, damage=20))
    show("1 % of the mass added at node 40", delays_s(model, seeds, 21, 300, added_mass_kg={40: 0.01}))

    model = fit_rod(seeds, noise=0.2)
    for level in (1, 10):
        show(f"20 % noise, level {level}", delays_s(model, seeds, 41, 900, damage=level, noise=0.2))

    model = fit_rod(seeds, OTHER_ROD, unmeasured_load=True)
    show("another rod, level 10", delays_s(model, seeds, 41, 300, OTHER_ROD, damage=10, unmeasured_load=True))
    healthy = RodRun(OTHER_ROD, seed=next(seeds), unmeasured_load=True).frames(1800)
    print(f"another rod, 30 healthy minutes: {len(list(raised(model, healthy)))} alarms")


if __name__ == "__main__":
    main()

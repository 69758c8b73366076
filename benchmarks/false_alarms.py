"""Alarms of any kind in 10 healthy hours of the rod, as 60 recordings that each start in motion."""

import numpy as np

import twin
from benchmarks.rod_cases import fit_rod, fresh_seeds
from simulators.rod import RodRun

RECORDINGS, RECORDING_S = 60, 600


def main():
    seeds = fresh_seeds(__doc__)
    for false_alarm_hours in (720, 0.1):
        model, outcomes = fit_rod(seeds, false_alarm_hours=false_alarm_hours), []
        for _ in range(RECORDINGS):
            run = RodRun(seed=next(seeds))
            run.record(5)
            outcomes.append(twin.replay(model, run.record(RECORDING_S)))
        count, promised = (
            sum(len(each.alarms) for each in outcomes),
            RECORDINGS * RECORDING_S / 3600 / false_alarm_hours,
        )
        highest = np.max([each.score for each in outcomes])
        print(
            f"one in {false_alarm_hours} h: {count} alarms, {promised:.3g} promised; top score {highest:.2f}"
        )


if __name__ == "__main__":
    main()

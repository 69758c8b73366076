"""Public data from beside the checkout: Silverbox and the Qatar University grandstand or, by name, the
harder structures: `python -m benchmarks.real_data f16 emps`."""

import sys
import time
from pathlib import Path

import numpy as np
from scipy.io import loadmat

import twin

SILVERBOX_TRAINING = slice(40650, 105712)
SILVERBOX_TESTS = {
    "multisine": slice(105712, 127400),
    "arrow": slice(100, 40575),
    "no extrapolation": slice(100, 32100),
}


def silverbox(shared, rows):
    channels = twin.read(shared / "data/silverbox/SNLS80mV.mat").channels
    return {name: channels[name][rows] for name in ("V1", "V2")}


def silverbox_model(shared):
    return twin.fit(silverbox(shared, SILVERBOX_TRAINING), inputs="V1", rate_hz=610.35)


def silverbox_errors_mv(model, shared):
    tests = [silverbox(shared, rows) for rows in SILVERBOX_TESTS.values()]
    errors = [(twin.predict(model, test, free_run=True)["V2"] - test["V2"])[50:] for test in tests]
    return np.array([1000 * np.sqrt(np.mean(error**2)) for error in errors])


def qugs(shared, state, seconds):
    return np.concatenate([np.loadtxt(shared / f"data/qugs/{state}/{second:02}.csv") for second in seconds])


def first_alarm_s(model, data):
    return min((alarm["t"] for alarm in twin.replay(model, data).line()["alarms"]), default=np.inf)


def f16(shared, levels, outputs):
    names = ["Force", *(f"Acceleration_{number + 1}" for number in range(outputs))]
    files = (next((shared / "data/f16").glob(f"*Level{level}*")) for level in levels)
    return [{name: twin.read(file).channels[name] for name in names} for file in files]


def emps(shared, name):
    channels = twin.read(shared / f"data/emps/{name}.mat").channels
    return [{name: channels[name] for name in ("vir", "qm")}]


def bouc_wen(shared, load):
    files = {name: shared / f"data/boucwen/{name}val_{load}.mat" for name in "uy"}
    return [{name: loadmat(file)[file.stem][0] for name, file in files.items()}]


def harder_cases(shared):
    """Name, recordings to fit and to run (the input first), their rate in Hz, and rows left unscored."""
    for name, outputs in (("f16", 3), ("f16-first", 1)):
        yield name, f16(shared, (1, 3, 5, 7), outputs), f16(shared, (2, 4, 6), outputs), 400, 8192
    yield "emps", emps(shared, "DATA_EMPS"), emps(shared, "DATA_EMPS_PULSES"), 1000, 50
    multisine, sweep = (bouc_wen(shared, load) for load in ("multisine", "sinesweep"))
    yield "bouc-wen", multisine, sweep, 750, 50
    yield "bouc-wen-sweep", sweep, multisine, 750, 50


def report_harder(name, healthy, unseen, rate_hz, unscored):
    (load, *outputs), began_s = healthy[0], time.process_time()
    model = twin.fit(healthy, inputs=load, rate_hz=rate_hz)
    print(f"{name}: fitted in {time.process_time() - began_s:.0f} CPU s")
    for data in unseen:
        predicted = twin.predict(model, data, free_run=True)
        errors = (np.sqrt(np.mean((predicted[each] - data[each])[unscored:] ** 2)) for each in outputs)
        alarms = sorted({alarm["kind"] for alarm in twin.replay(model, data).line()["alarms"]})
        print(f"  free-run RMSE {' / '.join(f'{error:.3g}' for error in errors)}, alarms: {alarms}")


def main():
    shared = Path(__file__).resolve().parents[2] / "shared"
    if names := sys.argv[1:]:
        for case in harder_cases(shared):
            if case[0] in names:
                report_harder(*case)
        return
    errors_mv = silverbox_errors_mv(silverbox_model(shared), shared)
    for name, error_mv in zip(SILVERBOX_TESTS, errors_mv, strict=True):
        print(f"Silverbox free run, {name}: {error_mv:.3f} mV")
    damaged = qugs(shared, "damaged", range(21))
    for length in (14, 5):
        false_alarms, delays_s = [], []
        for start in range(22 - length):
            model = twin.fit(qugs(shared, "healthy", range(start, start + length)), rate_hz=1024)
            unseen = [
                qugs(shared, "healthy", part) for part in (range(start), range(start + length, 21)) if part
            ]
            if any(first_alarm_s(model, factor * part) < np.inf for part in unseen for factor in (1, 1.3)):
                false_alarms.append(start)
            delays_s.append(first_alarm_s(model, damaged))
        print(f"grandstand, each of the {len(delays_s)} baselines of {length} s:")
        print(f"  alarms on unseen healthy seconds, or on them 30 % louder: those from {false_alarms} s")
        print(
            f"  loosened bolts: {delays_s[0]} s for the first, {min(delays_s)} to {max(delays_s)} s for all"
        )


if __name__ == "__main__":
    main()

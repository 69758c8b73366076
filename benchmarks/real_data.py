"""Silverbox and the Qatar University grandstand, from the public data beside the checkout."""

from pathlib import Path

import numpy as np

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


def main():
    shared = Path(__file__).resolve().parents[2] / "shared"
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

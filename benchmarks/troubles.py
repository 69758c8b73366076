"""What a rod in trouble costs its monitor: the steady CPU time for a message, and the longest single one."""

import argparse
import time
from dataclasses import replace
from itertools import count

import numpy as np

import twin
from benchmarks.rod_cases import fit_rod
from benchmarks.sensor_faults import RMS
from simulators.faults import Fault
from simulators.rod import Rod, RodRun

MESSAGE_SAMPLES, ONSET_S, SETTLED_S = 512, 4.0, 20.0
TROUBLES = {
    "healthy": {},
    "damage 1": {"damage": 1},
    "damage 20": {"damage": 20},
    "softer": {"softening": 0.1},
    "overloaded": {"load_n": 40},
    "noisy": {"noise": 1.0},
    "stuck": {"fault": "stuck:x22"},
    "gain": {"fault": "gain:v16:1.5"},
    "input gain": {"fault": "gain:force:1.5"},
    "hum": {"fault": "hum:v22"},
    "spikes": {"fault": "spikes:x16"},
    "clipped": {"fault": "clipped:x22"},
    "swapped": {"fault": "swapped:x16,x22"},
    "gain and damage": {"fault": "gain:v16:1.5", "damage": 20},
}


def recorded(seed, seconds, fault=None, noise=0.0, load_n=None, **damage):
    """`noise` is added to one sensor, in units of its rms."""
    recording = RodRun(Rod(load_n=load_n) if load_n else None, seed=seed, onset_s=ONSET_S, **damage).record(
        seconds
    )
    late = np.arange(len(recording.channels["v16"])) >= ONSET_S * recording.rate_hz
    channels = {name: values.copy() for name, values in recording.channels.items()}
    channels["v16"] += late * noise * RMS["v16"] * np.random.default_rng(seed).standard_normal(len(late))
    recording = replace(recording, channels=channels)
    return Fault.parse(fault, ONSET_S).apply(recording, RMS) if fault else recording


def costs_s(model, recording):
    """Of each message, and the alarms that were raised."""
    monitor, costs, raised = twin.Monitor(model), [], []
    for frame in recording.frames(MESSAGE_SAMPLES):
        started = time.thread_time()
        report = monitor.feed(frame)
        costs.append(time.thread_time() - started)
        raised += [each.kind for each in report.findings if each.change == "raised"]
    return np.array(costs), raised


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("troubles", nargs="*", default=list(TROUBLES)[1:])
    parser.add_argument("--model", help="of the default rod; without it, one is fitted")
    parser.add_argument("--seconds", type=float, default=120)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    model = twin.load(options.model) if options.model else fit_rod(count(options.seed + 1))
    costs_s(model, recorded(options.seed, 12, damage=20))  # Compiles what an alarm needs.
    healthy_s = None
    for name in ["healthy", *options.troubles]:
        costs, raised = costs_s(model, recorded(options.seed, options.seconds, **TROUBLES[name]))
        steady_s = costs[round(SETTLED_S * model.rate_hz / MESSAGE_SAMPLES) :].mean()
        healthy_s = healthy_s or steady_s
        print(
            f"{name:16} {1e6 * steady_s:6.0f} us a message, {steady_s / healthy_s:4.1f} times healthy;"
            f" longest {1e3 * costs.max():4.0f} ms, {np.sum(costs > 0.03):2} over 30 ms; {', '.join(raised)}",
            flush=True,
        )


if __name__ == "__main__":
    main()

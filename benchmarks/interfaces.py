"""Replay and predict through the command and through Python, on short and long rod recordings.

The peer is eager PyTorch's bare step for one stream, with no intervals and no tests.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import torch

import twin
from benchmarks.kernel import SAMPLES, microseconds_per_step, run_torch, torch_step
from simulators.rod import Rod, RodRun
from tests.dynamic.networks import random_network
from twin.models.dynamic.physical.force_training import HIDDEN_WIDTHS
from twin.writers import write_table


def seconds_and_mb(*arguments):
    """The command runs below a small process, so that the peak is its own and not a copy of this one's."""
    watcher = (
        "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], check=True, capture_output=True); "
    )
    watcher += "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
    command = [
        sys.executable,
        "-c",
        watcher,
        Path(sys.executable).with_name("twin"),
        *map(os.fspath, arguments),
    ]
    start = time.perf_counter()
    peak_kb = int(subprocess.run(command, check=True, capture_output=True).stdout)
    return time.perf_counter() - start, peak_kb / 1024


def main():
    torch.set_num_threads(1)
    network = random_network(0, hidden=HIDDEN_WIDTHS, exponents=(1,))
    signals = torch.randn(SAMPLES, 1, 1), torch.randn(SAMPLES, 1, 4)
    peer_s = microseconds_per_step(run_torch, torch_step(network), network.states, *signals) / 1e6
    print(f"twin --help: {seconds_and_mb('--help')[0]:.2f} s")
    with tempfile.TemporaryDirectory() as name:
        model_file, data, out = (Path(name) / each for each in ("rod.twin", "rod.csv", "predicted.csv"))
        model = twin.fit(RodRun(seed=0).record(60), structure=Rod().write_structure(Path(name)))
        model.save(model_file)
        for seconds in (4, 120, 1200):
            recording = RodRun(seed=1).record(seconds)
            write_table(data, recording.channels)
            for arguments in (("replay", model_file, data), ("predict", model_file, data, "--out", out)):
                took_s, peak_mb = seconds_and_mb(*arguments)
                ratio = peer_s * len(recording) / took_s
                print(f"{arguments[0]} {seconds} s: {took_s:.2f} s, {peak_mb:.0f} MB, {ratio:.1f} x the peer")
    for samples in (256, 8192):
        monitor, frames = twin.Monitor(model), list(RodRun(seed=2).frames(120, samples))
        start = time.perf_counter()
        for frame in frames:
            monitor.feed(frame)
        took_s = time.perf_counter() - start
        ratio = peer_s * 120 * model.rate_hz / took_s
        print(f"Monitor.feed by {samples}: {120 / took_s:.0f} times real time, {ratio:.1f} x the peer")


if __name__ == "__main__":
    main()

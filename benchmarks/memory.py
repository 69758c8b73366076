"""The memory of one more live rod's monitor, with a shared model and with its own, and what a start takes."""

import argparse
import gc
import os
import tempfile
import time
import tracemalloc
from itertools import count
from pathlib import Path

import twin
from benchmarks.rod_cases import fit_rod
from simulators.rod import RodRun

ASSETS, FULLEST_S = 40, 29.75
"""A state is largest just before a reading of the trends."""


def resident_bytes():
    gc.collect()
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def least_ms(work):
    def once():
        started = time.thread_time()
        work()
        return time.thread_time() - started

    return 1e3 * min(once() for _ in range(9))


def report(path):
    model, frames = twin.load(path), list(RodRun(seed=1).record(FULLEST_S).frames(512))
    first, kept = twin.Monitor(model), []
    for frame in frames[:-20]:
        first.feed(frame)
    checkpoint = first.checkpoint()

    def monitors(model_of):
        for _ in range(ASSETS):
            kept.append(monitor := twin.Monitor(model_of(), checkpoint))
            for frame in frames[-20:]:
                monitor.feed(frame)

    for name, model_of in (("a shared model", lambda: model), ("its own model", lambda: twin.load(path))):
        before = resident_bytes()
        monitors(model_of)
        resident = resident_bytes() - before
        tracemalloc.start()
        monitors(model_of)
        gc.collect()
        traced = tracemalloc.get_traced_memory()[0]
        tracemalloc.stop()
        print(
            f"with {name}: {traced / ASSETS / 1e6:.2f} MB traced, {resident / ASSETS / 1e6:.2f} MB resident"
        )
    fullest, start_ms = kept[0], least_ms(lambda: twin.Monitor(twin.load(path), checkpoint))
    print(f"a checkpoint: {len(fullest.checkpoint()) / 1e3:.0f} kB in {least_ms(fullest.checkpoint):.1f} ms")
    print(f"loading a model of {path.stat().st_size / 1e6:.1f} MB and resuming: {start_ms:.0f} ms")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=Path, help="of the default rod; without it, one is fitted")
    with tempfile.TemporaryDirectory() as folder:
        if not (path := parser.parse_args().model):
            fit_rod(count(2)).save(path := Path(folder) / "rod.twin")
        report(path)


if __name__ == "__main__":
    main()

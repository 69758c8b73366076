"""Delay against measured false alarms, for `twin` and its tuned peers. Needs `pip install pyOMA_2`."""

import argparse
import json
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np

from benchmarks.peers import cases
from benchmarks.peers.curves import Curve
from benchmarks.peers.ours import ours
from benchmarks.peers.showing import plot, print_tables
from benchmarks.peers.tuning import settings, tuned
from twin.errors import DataWarning

REAL = {"grandstand": cases.grandstand, "dropbear": cases.dropbear, "skab": cases.skab}


def _kept(path, compute):
    """Curves by method and change, from `path` if an earlier run left them there."""
    if not path.exists():
        started_s = time.process_time()
        path.write_text(
            json.dumps(compute(), default=lambda o: vars(o) if isinstance(o, Curve) else o.tolist())
        )
        print(f"{path.stem}: {time.process_time() - started_s:.0f} s", flush=True)
    return json.loads(
        path.read_text(),
        object_hook=lambda o: (
            Curve(o["healthy_s"], np.array(o["delays_s"]), o["setting"]) if "setting" in o else o
        ),
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=["rod", *REAL], help=f"of rod, {', '.join(REAL)}")
    parser.add_argument("--seed", type=int, default=int(np.random.default_rng().integers(1 << 31)))
    parser.add_argument(
        "--cache", type=Path, help="keeps the runs and results; delete *-twin.json to redo ours"
    )
    parser.add_argument("--peers-only", action="store_true")
    parser.add_argument("--plot", type=Path, help="a PNG file to write")
    options, results = parser.parse_args(), {}
    print(f"--seed {options.seed}", flush=True)
    warnings.simplefilter("ignore", DataWarning)
    with tempfile.TemporaryDirectory() as scratch:
        (cache := (options.cache or Path(scratch)) / str(options.seed)).mkdir(parents=True, exist_ok=True)
        for name in options.sets:
            case = cases.rod(options.seed, cache) if name == "rod" else REAL[name]()
            found = {} if options.peers_only else _kept(cache / f"{name}-twin.json", lambda c=case: ours(c))
            for peer in settings(case):
                found |= _kept(cache / f"{name}-{peer}.json", lambda c=case, p=peer: {p: tuned(c, p)})
            for method, curves in found.items():
                for change, curve in curves.items():
                    results.setdefault(change, {})[method] = curve
    print_tables(results)
    if options.plot:
        plot(results, options.plot)


if __name__ == "__main__":
    main()

"""What is timed, and how its inputs are made.

A line that begins with `twin` is that command; any other is a function of `benchmarks` with its arguments.
`{n}` is the size. What a case writes is named `out...`, and is removed after each run.
"""

from typing import NamedTuple


class Case(NamedTuple):
    name: str
    through: str
    line: str
    sizes: tuple[int | None, int | None, int | None] = (None, 1, None)
    """Small, usual and ten times that."""
    unit: str = ""
    peer: tuple[str, str] | None = None
    """Its name and its line."""
    is_flat: bool = False
    """It streams, so its memory must not grow."""
    one_core: bool = False
    most_s: float | None = None
    """The target at the smallest size."""
    least_ratio: float | None = None
    """The target beyond the small size."""


ROD_S, FIELDS, FLIGHT_S = (4, 300, 3000), (100, 1000, 10_000), (60, 360, 3600)
SIX = " ".join(f"rod-{{n}}-{seed}.csv" for seed in range(1, 7))
SIX_PARQUET = SIX.replace(".csv", ".parquet")
BARE = "eager PyTorch's bare step"
ONE_STEP = BARE, "stack.bare_step rod.twin rod-8-1.csv 1 {n}"

INPUTS = {
    r"rod-(\d+)-(\d+)\.\w+": "twin simulate rod --out {0} --seconds {1} --seed {2}",
    r"rod/structure\.toml": "twin simulate rod --structure rod --out out.csv --seconds 1",
    r"rod\.twin": "twin fit rod-1200-0.parquet --structure rod/structure.toml --out {0}",
    r"fields-(\d+)\.npz": "twin simulate uav --out {0} --samples {1} --seed 0",
    r"states-(\d+)\.npz": "twin simulate uav --out {0} --fixed-states {1} --draws 100 --seed 1",
    r"airframe\.toml": "twin simulate uav --airframe-file {0}",
    r"fleet\.twin": "twin fleet fit fields-1000.npz --airframe airframe.toml --out {0}",
    r"paper\.twin": "twin fleet fit fields-100.npz --form paper --epochs 1 --out {0}",
    r"x\.npy": "suite.jobs.write_conditions fields-100.npz {0}",
    r"flight-(\d+)-(\d+)\.csv": "twin simulate uav --out {0} --seconds {1} --seed {2}",
    r"uav\.twin": "twin fleet calibrate fleet.twin flight-600-11.csv flight-600-12.csv --out {0}",
    r"log-(\d+)\.ulg": "suite.jobs.write_log {0} {1}",
    r"a-(\d+)\.npy": "twin multiscale field --out {0} --size {1}",
    r"panel\.toml": "twin simulate panel --panel-file {0} --out out.csv --seconds 10",
    r"panel-(\d+)\.csv": "twin simulate panel --out {0} --seconds {1} --seed 1",
    r"panel\.twin": "twin multiscale panel panel.toml panel-7200.csv --out {0}",
}
"""By the pattern of a file's name. `{0}` is that name, and the others are the pattern's groups."""

# fmt: off
CASES = (
    Case("help", "command", "twin --help", (1, None, None), most_s=0.3),
    Case("simulate rod", "command", "twin simulate rod --out out.csv --seconds {n} --seed 1",
         (4, 120, 1200), "s", is_flat=True),
    Case("inspect", "command", "twin inspect rod-{n}-1.csv", ROD_S, "s",
         ("pandas", "suite.peers.by_pandas rod-{n}-1.csv"), is_flat=True),
    Case("fit matrices", "command", "twin fit rod-{n}-0.parquet --structure rod/structure.toml --out out",
         (20, 120, 1200), "s"),
    Case("fit inputs", "command", "twin fit rod-{n}-0.parquet --inputs force --out out",
         (None, 30, 300), "s"),
    Case("fit outputs", "command", "twin fit rod-{n}-0.parquet --outputs x16,x22,v16,v22 --out out",
         (20, 120, 1200), "s"),
    Case("predict", "command", "twin predict rod.twin rod-{n}-1.csv --out out.csv", ROD_S, "s", ONE_STEP,
         is_flat=True),
    Case("replay", "command", "twin replay rod.twin rod-{n}-1.csv", ROD_S, "s", ONE_STEP, is_flat=True,
         most_s=2),
    Case("replay six CSV", "command", f"twin replay rod.twin {SIX}", (4, 600, None), "s each",
         (BARE, "stack.bare_step rod.twin rod-8-1.csv 6 {n}"), one_core=True, least_ratio=25),
    Case("replay six Parquet", "command", f"twin replay rod.twin {SIX_PARQUET}", (None, 600, None), "s each",
         (BARE, "stack.bare_step rod.twin rod-8-1.csv 6 {n}"), one_core=True, least_ratio=25),
    Case("two workers", "command", f"twin replay rod.twin {SIX} {SIX_PARQUET} --workers 2", (None, 600, None),
         "s each", ("one worker", f"twin replay rod.twin {SIX} {SIX_PARQUET} --workers 1"), least_ratio=1.8),
    Case("replay report", "command", "twin replay rod.twin rod-{n}-1.csv --report out.html", ROD_S, "s",
         is_flat=True),
    Case("backtest", "command", "twin backtest rod.twin rod-{n}-1.csv", (60, 300, 3000), "s", is_flat=True),
    Case("demo", "command", "twin demo --seconds {n} --speed 0 --seed 1 --port 0", (None, 30, 300), "s",
         is_flat=True),
    Case("study", "command", "twin study --out out"),
    Case("read", "Python", "suite.jobs.read rod-{n}-1.csv", ROD_S, "s",
         ("pandas", "suite.peers.by_pandas rod-{n}-1.csv")),
    Case("predict", "Python", "suite.jobs.predict rod.twin rod-{n}-1.csv", ROD_S, "s", ONE_STEP),
    Case("monitor one", "Python", "suite.jobs.monitor rod.twin 1 {n}", (None, 60, 600), "s",
         ("the paper's stack", "stack.whole rod.twin rod-8-1.csv 1 {n}"), one_core=True, least_ratio=100),
    Case("monitor many", "Python", "suite.jobs.monitor rod.twin {n} 16", (None, 48, 480), "rods",
         ("the paper's stack", "stack.whole rod.twin rod-8-1.csv {n} 16"), one_core=True, least_ratio=100),
    Case("publish", "MQTT", "suite.jobs.publish rod-{n}-1.csv", (4, 30, 300), "s", is_flat=True),
    Case("run", "MQTT", "suite.jobs.run rod.twin {n} 8", (2, 50, 500), "rods",
         (BARE, "stack.bare_step rod.twin rod-8-1.csv {n} 8")),
    Case("two workers", "MQTT", "suite.jobs.drain rod.twin {n} 2", (None, 200, None), "rods",
         ("one worker", "suite.jobs.drain rod.twin {n} 1"), least_ratio=1.8),
    Case("first view", "dashboard", "suite.jobs.first_view rod.twin {n}", (2, 50, 500), "rods"),
    Case("simulate uav", "command", "twin simulate uav --out out.npz --samples {n} --seed 0",
         FIELDS, "fields"),
    Case("fleet fit", "command", "twin fleet fit fields-{n}.npz --out out", (None, *FIELDS[1:]), "fields"),
    Case("fleet sample", "command", "twin fleet sample fleet.twin x.npy --draws {n} --out out.npy",
         (10, 20_000, 200_000), "fields",
         ("the paper's form", "twin fleet sample paper.twin x.npy --draws {n} --out out.npy"), is_flat=True),
    Case("fleet judge", "command", "twin fleet judge fleet.twin states-{n}.npz", (2, 10, 100), "states"),
    Case("fleet calibrate", "command", "twin fleet calibrate fleet.twin flight-{n}-11.csv --out out",
         (None, 600, 6000), "s"),
    Case("fleet replay", "command", "twin replay uav.twin flight-{n}-1.csv", FLIGHT_S, "s"),
    Case("fleet export", "command", "twin fleet export fleet.twin flight-{n}-1.csv --out out", FLIGHT_S, "s"),
    Case("flights", "command", "twin flights log-{n}.ulg", FLIGHT_S, "s",
         ("pyulog's reading alone", "suite.peers.by_pyulog log-{n}.ulg")),
    Case("multiscale solve", "command", "twin multiscale solve a-{n}.npy --out out.npy", (32, 512, 1619),
         "a side", ("PyAMG's solve alone", "suite.peers.by_pyamg a-{n}.npy")),
    Case("multiscale solve", "Python", "suite.jobs.solve a-{n}.npy", (32, 512, 1619), "a side",
         ("PyAMG's solve alone", "suite.peers.by_pyamg a-{n}.npy")),
    Case("multiscale propagate", "command", "twin multiscale propagate --budget {n}", (100, 2000, 20_000),
         "solves"),
    Case("multiscale train", "command", "twin multiscale train --steps {n} --out out",
         (None, 100, 1000), "steps"),
    Case("multiscale panel", "command", "twin multiscale panel panel.toml panel-{n}.csv --out out",
         (None, 7200, 72_000), "s"),
    Case("panel replay", "command", "twin replay panel.twin panel-{n}.csv", (600, 7200, 72_000), "s",
         is_flat=True),
)
# fmt: on

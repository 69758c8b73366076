"""Time and peak memory of reading and writing 20 minutes of the rod, beside pyarrow and pandas.

Each figure is the best of three fresh processes, after the imports.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from simulators.rod import RodRun
from twin.writers import write_table

PROBE = """
import re, time
import pandas, pyarrow.csv, pyarrow.parquet, twin.readers.delimited, twin.readers.parquet, twin.writers
peak = lambda: int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) / 1024
{prepare}
before, start = peak(), time.perf_counter()
{statement}
print(time.perf_counter() - start, peak() - before)
"""
LOADED = "table = pandas.read_parquet('rod.parquet')"
CASES = {
    "read CSV": {
        "twin": "twin.readers.read('rod.csv')",
        "pyarrow": "[column.to_numpy() for column in pyarrow.csv.read_csv('rod.csv').columns]",
        "pandas": "pandas.read_csv('rod.csv')",
    },
    "read Parquet": {
        "twin": "twin.readers.read('rod.parquet')",
        "pandas": "pandas.read_parquet('rod.parquet')",
    },
    "write CSV": {
        "twin": "twin.writers.write_table('out.csv', dict(table))",
        "pyarrow": "pyarrow.csv.write_csv(pyarrow.table(dict(table)), 'out.csv')",
    },
}


def measure(statement: str, prepare: str, folder: str) -> tuple[float, float]:
    command = [sys.executable, "-c", PROBE.format(statement=statement, prepare=prepare)]
    runs = [subprocess.check_output(command, cwd=folder).split() for _ in range(3)]
    return min((float(seconds), float(megabytes)) for seconds, megabytes in runs)


def main() -> None:
    recording = RodRun().record(1200)
    columns = {"time": np.arange(len(recording)) / 2048, **recording.channels}
    with tempfile.TemporaryDirectory() as folder:
        for name in ("rod.csv", "rod.parquet"):
            write_table(Path(folder, name), columns)
            print(f"{name}: {len(recording):,} rows, {Path(folder, name).stat().st_size / 1e6:.0f} MB")
        for job, tools in CASES.items():
            prepare = LOADED if job.startswith("write") else ""
            results = {tool: measure(statement, prepare, folder) for tool, statement in tools.items()}
            for tool, (seconds, megabytes) in results.items():
                ratio = seconds / results["twin"][0]
                print(f"{job:13}{tool:8}{seconds:6.2f} s ({ratio:.1f} times twin's){megabytes:6.0f} MB")


if __name__ == "__main__":
    main()

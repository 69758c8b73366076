"""Reading an hour's flight log, beside the autopilots' own libraries. Give a folder to keep the logs."""

import subprocess
import sys
import tempfile
from pathlib import Path

from tests.flights.logs import write
from tests.flights.made_up import Sortie

CASES = {
    "ULog, IMU at 250 Hz": ("hour.ulg", {"imu_hz": 250, "clutter": 60}),
    "DataFlash, two IMUs at 400 Hz": ("hour.bin", {"imu_hz": 400, "clutter": 30}),
    "tlog, IMU at 50 Hz": ("hour.tlog", {"imu_hz": 50, "clutter": 20}),
}
MEASURED = """
import sys, time, warnings
warnings.simplefilter("ignore")
path = sys.argv[1]
{job}
peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM"))
print(f"{{time.process_time():.1f}} s, {{int(peak.split()[1]) / 1024:.0f}} MB")
"""
JOBS = {
    "read at 20 Hz": "from twin.readers import read; read(path, 20)",
    "read at the IMU's rate": "from twin.readers import read; read(path)",
    "`twin flights`": "from twin.flights.review import Path, review; review([Path(path)])",
}
PYULOG = "from pyulog import ULog; from twin.readers.flight.px4 import FIELDS; ULog(path, list(FIELDS))"
PYMAVLINK = """
from pymavlink import mavutil
log = mavutil.mavlink_connection(path)
while log.recv_match(type=["IMU", "ATT", "ARSP", "AOA", "RAW_IMU", "ATTITUDE", "VFR_HUD"]): pass
"""


def measured(job, path):
    script = MEASURED.format(job=job)
    return subprocess.run(
        [sys.executable, "-c", script, path], capture_output=True, text=True, check=True
    ).stdout.strip()


def main(folder):
    print(f"| one hour | size | {' | '.join(JOBS)} | pyulog or pymavlink alone |\n{'|---' * 6}|")
    for case, (name, options) in CASES.items():
        measured(JOBS["read at 20 Hz"], write(folder / name, Sortie(seconds=30), **options))  # compiles
        path = write(folder / name, Sortie(seconds=3550), **options)
        jobs = [*JOBS.values(), PYULOG if name.endswith("ulg") else PYMAVLINK]
        figures = " | ".join(measured(job, path) for job in jobs)
        print(f"| {case} | {path.stat().st_size / 1e6:.0f} MB | {figures} |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if sys.argv[1:] else scratch))

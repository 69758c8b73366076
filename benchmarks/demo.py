"""Seconds from starting `twin demo` to its first alarm, with an empty and with a filled Numba cache."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def first_alarm_s(cache: str) -> float:
    command = [str(Path(sys.executable).with_name("twin")), "demo"]
    environment = os.environ | {"NUMBA_CACHE_DIR": cache}
    start_s = time.perf_counter()
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as demo:
        assert demo.stdout
        next(line for line in demo.stdout if "damage alarm firing" in line)
        elapsed_s = time.perf_counter() - start_s
        demo.terminate()
        demo.communicate()
    return elapsed_s


def main() -> None:
    with tempfile.TemporaryDirectory() as cache:
        for state in ("empty", "filled"):
            print(f"{state} cache: first alarm after {first_alarm_s(cache):.0f} s")


if __name__ == "__main__":
    main()

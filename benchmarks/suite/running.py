"""Runs a case's line in a process of its own.

This module imports nothing large, since a child's peak memory starts at its parent's.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.suite.cases import INPUTS

CALL = """
import importlib, json, sys
module, _, function = sys.argv[1].rpartition(".")
arguments = (int(word) if word.isdigit() else word for word in sys.argv[2:])
print(json.dumps(getattr(importlib.import_module(f"benchmarks.{module}"), function)(*arguments) or {}))
"""
CHECKOUT = Path(__file__).parents[2]


class Failure(Exception):
    pass


def run(line, folder, one_core=False, making=None):
    """Its `seconds` and `peak_mb`, and whatever a function reports beside them or in their place."""
    words = line.split()
    for word in words:
        if word != making:
            _make(word, folder)
    is_command = words[0] == "twin"
    start = [Path(sys.executable).with_name("twin")] if is_command else [sys.executable, "-c", CALL]
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        started_s = time.perf_counter()
        process = subprocess.Popen(
            start + words[is_command:],
            cwd=folder,
            env={**os.environ, "PYTHONPATH": str(CHECKOUT)},
            stdout=output,
            stderr=errors,
            preexec_fn=_keep_to_one_core if one_core else None,
        )
        _, process.returncode, usage = os.wait4(process.pid, 0)
        figures = {"seconds": time.perf_counter() - started_s, "peak_mb": usage.ru_maxrss / 1024}
        for path in folder.glob("out*"):
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        output.seek(0), errors.seek(0)
        if process.returncode:
            raise Failure(f"{line}\n{errors.read()[-2000:]}")
        return figures if is_command else figures | json.loads(output.readlines()[-1])


def _keep_to_one_core():
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])


def _make(name, folder):
    for pattern, recipe in INPUTS.items():
        if (found := re.fullmatch(pattern, name)) and not (folder / name).exists():
            print(f"making {name}", file=sys.stderr)
            run(recipe.format(name, *found.groups()), folder, making=name)

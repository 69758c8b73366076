"""Helpers for all tests."""

import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

TWIN = str(Path(sys.executable).with_name("twin"))


def require(condition, reason):
    """Skip where something outside the project is missing, except in CI, which must have it."""
    if not condition:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


def run_twin(*arguments, status=0, **options):
    """Run the installed command and check its exit status, and that it printed no traceback."""
    result = subprocess.run([TWIN, *map(str, arguments)], capture_output=True, text=True, **options)
    assert "Traceback" not in result.stderr, result.stderr
    assert result.returncode == status, result.stderr
    return result


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_until(condition, timeout_s=60):
    deadline = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)
    return result

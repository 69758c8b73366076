"""Helpers for all tests."""

import os
import subprocess
import sys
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

"""What a `twin` command costs."""

import subprocess
import sys
from pathlib import Path

WATCHER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, capture_output=True)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
"""


def cpu_s_and_mb(*arguments):
    """The command runs below a small process, so that the peak is its own and not a copy of this one's."""
    command = [sys.executable, "-c", WATCHER, Path(sys.executable).with_name("twin"), *arguments]
    return tuple(map(float, subprocess.run(command, check=True, capture_output=True).stdout.split()))

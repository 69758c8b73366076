import os
import signal
import subprocess
import sys
import time
import warnings

import psutil
import pytest
from typer.testing import CliRunner

from tests.support import free_port, wait_until
from twin.cli import build_app
from twin.compute.pool import Pool, cores
from twin.errors import DataWarning, InputError

WAITING = """
import os, signal, sys, time
from twin.compute.pool import Pool, WorkerError

signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job inherits it as ignored.

def job(_):
    os.write(1, b"%d\\n" % os.getpid())
    time.sleep(100)

try:
    list(Pool(2).map(job, range(9)))
except (KeyboardInterrupt, WorkerError) as error:
    sys.exit(type(error).__name__)
"""


def test_results_warnings_and_the_first_error_come_in_order():
    def job(number):
        time.sleep(0.05 * (number == 0))
        warnings.warn(f"about {number}", DataWarning, stacklevel=1)
        if number >= 3:
            raise InputError(f"no {number}")
        return number, os.getpid()

    found = []
    with pytest.warns(DataWarning) as warned, pytest.raises(InputError, match="no 3"):
        found.extend(Pool(2).map(job, range(9)))
    assert [number for number, _ in found] == [0, 1, 2] and os.getpid() not in dict(found).values()
    told = [str(each.message) for each in warned if each.category is DataWarning]
    assert told == [f"about {number}" for number in range(4)]


@pytest.mark.parametrize(("items", "cost_s", "workers"), [(99, 0.1, 1), (1, 99, 1), (999, 999, cores())])
def test_only_a_large_job_gets_all_cores(items, cost_s, workers):
    with Pool().sized(items, cost_s) as pool:
        assert pool.workers == workers


@pytest.mark.parametrize(
    ("victim", "number", "said"),
    [
        ("parent", signal.SIGINT, "KeyboardInterrupt\n"),
        ("parent", signal.SIGKILL, ""),
        ("worker", signal.SIGKILL, "WorkerError\n"),
    ],
)
def test_no_worker_is_left_behind(victim, number, said):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", WAITING], **pipes) as parent:
        workers = [psutil.Process(int(parent.stdout.readline())) for _ in range(2)]
        (parent if victim == "parent" else workers[0]).send_signal(number)
        assert parent.communicate(timeout=60)[1] == said
    wait_until(lambda: not any(each.is_running() and each.status() != "zombie" for each in workers))


def test_a_cluster_that_cannot_be_reached_is_named(monkeypatch):
    for address, cause in (("head", "looks like HOST"), (f"127.0.0.1:{free_port()}", "cannot join")):
        with pytest.raises(InputError, match=cause):
            list(Pool(ray=address).map(abs, [1]))
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(InputError, match=r"twin\[ray\]"):
        list(Pool(ray="auto").map(abs, [1]))


def test_simulated_flights_do_not_depend_on_the_workers(tmp_path):
    for workers in "12":
        options = f"--flights 3 --seconds 20 --softening 0.2 --onset 30 --seed 1 --workers {workers}".split()
        words = ["simulate", "uav", "--out", str(tmp_path / f"{workers}.csv"), *options]
        assert CliRunner().invoke(build_app(words), words, catch_exceptions=False).exit_code == 0
    assert (tmp_path / "1.csv").read_bytes() == (tmp_path / "2.csv").read_bytes()

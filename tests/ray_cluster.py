"""A Ray cluster of several nodes on this machine, which talks to nothing beyond loopback."""

import tempfile
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

import pytest

from tests.support import require

STORE_BYTES = 80 << 20
QUICK_TO_MISS_A_NODE = {
    "health_check_initial_delay_ms": 0,
    "health_check_period_ms": 500,
    "health_check_failure_threshold": 4,
}


@contextmanager
def local_cluster(nodes=2, cpus=1):
    """A head that runs no job, and `nodes` more. Commands started within inherit the settings."""
    require(find_spec("ray"), "Ray is not installed")
    with tempfile.TemporaryDirectory() as home, pytest.MonkeyPatch.context() as patch:
        # Without this file the head asks the clouds' metadata services where it runs, statistics or not.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        patch.setenv("HOME", home)
        patch.setenv("RAY_TMPDIR", home)
        patch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        patch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # on any system: the nodes take loopback
        patch.setenv("RAY_enable_worker_prestart", "0")
        from ray._private import ray_constants
        from ray.cluster_utils import Cluster

        patch.setattr(ray_constants, "ENABLE_RAY_CLUSTER", False)
        cluster = Cluster(shutdown_at_exit=False)
        node = {"node_ip_address": "127.0.0.1", "object_store_memory": STORE_BYTES}
        try:
            cluster.add_node(num_cpus=0, include_dashboard=False, _system_config=QUICK_TO_MISS_A_NODE, **node)
            for _ in range(nodes):
                cluster.add_node(num_cpus=cpus, **node)
            yield cluster
        finally:
            cluster.shutdown()

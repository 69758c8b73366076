import os
from functools import partial
from importlib.util import find_spec

import pytest

from tests.support import require
from twin.compute import devices
from twin.compute.together import together
from twin.models.dynamic.network import Network

if devices.missing():
    # Triton reads this once, when it is imported.
    os.environ["TRITON_INTERPRET"] = "1"


@pytest.fixture
def gpu():
    """The GPU's module: on a GPU where there is one, and else under Triton's interpreter."""
    require(find_spec("triton"), "Triton is not installed")
    from twin.models.dynamic.kernels import gpu

    return gpu


@pytest.fixture(params=["cpu", "gpu block", "gpu stream"])
def run(request, monkeypatch):
    """`Network.run` by each kernel, and on the GPU by each way of multiplying."""
    if request.param == "cpu":
        return Network.run
    gpu = request.getfixturevalue("gpu")
    if request.param == "gpu stream":
        monkeypatch.setattr(gpu, "MOST_BLOCK_WEIGHTS", 0)

    def on_gpu(*given, **options):
        (outcome,) = together([partial(Network.run, *given, **options)], "cuda")
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    return on_gpu

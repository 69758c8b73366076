from pathlib import Path

import pytest

from simulators.rod import Rod, RodRun
from tests.support import require


@pytest.fixture(scope="session")
def shared():
    folder = Path(__file__).resolve().parents[2] / "shared"
    require(folder.is_dir(), "the public data is not beside the checkout")
    return folder


@pytest.fixture(scope="session")
def rod_model(tmp_path_factory):
    from twin.fitting import fit

    structure = Rod().write_structure(tmp_path_factory.mktemp("rod"), virtual_nodes=(8, 40, 64))
    return fit([RodRun(seed=100).record(180)], structure=structure)


@pytest.fixture(scope="session")
def rod_model_path(rod_model, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "rod.twin"
    rod_model.save(path)
    return path

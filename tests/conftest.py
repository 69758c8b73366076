import shutil
from pathlib import Path

import pytest

from simulators import uav
from simulators.rod import Rod, RodRun
from tests.support import require
from tests.views.influxd import Influxd


@pytest.fixture(scope="session")
def shared():
    folder = Path(__file__).resolve().parents[2] / "shared"
    require(folder.is_dir(), "the public data is not beside the checkout")
    return folder


@pytest.fixture(scope="session")
def influxd(tmp_path_factory):
    require(shutil.which("influxd"), "influxd is not installed")
    with Influxd(tmp_path_factory.mktemp("influxd")) as server:
        yield server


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


@pytest.fixture(scope="session")
def uav_fleet(tmp_path_factory):
    from twin.fleet import fit

    airframe = uav.write_airframe(tmp_path_factory.mktemp("uav") / "airframe.toml")
    return fit(*uav.data_set(600, seed=100), airframe=airframe, form="cubic")


@pytest.fixture(scope="session")
def uav_model(uav_fleet):
    """Airframe 1, calibrated."""
    from twin.fleet import calibrate

    return calibrate(uav_fleet, [uav.Flight(uav.Airframe.draw(1), 1000 + n).record() for n in range(3)])


@pytest.fixture(scope="session")
def uav_fleet_path(uav_fleet, tmp_path_factory):
    uav_fleet.save(path := tmp_path_factory.mktemp("model") / "fleet.twin")
    return path


@pytest.fixture(scope="session")
def uav_model_path(uav_model, tmp_path_factory):
    uav_model.save(path := tmp_path_factory.mktemp("model") / "uav-1.twin")
    return path

import os
import shutil
from pathlib import Path

import pytest
from filelock import FileLock

import twin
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
def saved_once(tmp_path_factory):
    """Gives a model's file. Of the parallel workers, only the first to ask makes it."""
    folder = tmp_path_factory.getbasetemp()
    folder = folder.parent if "PYTEST_XDIST_WORKER" in os.environ else folder

    def saved(name, make):
        with FileLock(folder / f"{name}.lock"):
            if not (folder / name).exists():
                make().save(folder / name)
        return folder / name

    return saved


@pytest.fixture(scope="session")
def rod_model_path(saved_once, tmp_path_factory):
    from twin.fitting import fit

    structure = Rod().write_structure(tmp_path_factory.mktemp("rod"), virtual_nodes=(8, 40, 64))
    return saved_once("rod.twin", lambda: fit([RodRun(seed=100).record(180)], structure=structure))


@pytest.fixture(scope="session")
def uav_fleet_path(saved_once, tmp_path_factory):
    from twin.fleet import fit

    airframe = uav.write_airframe(tmp_path_factory.mktemp("uav") / "airframe.toml")
    return saved_once(
        "fleet.twin", lambda: fit(*uav.data_set(600, seed=100), airframe=airframe, form="cubic")
    )


@pytest.fixture(scope="session")
def uav_model_path(saved_once, uav_fleet):
    """Airframe 1, calibrated."""
    from twin.fleet import calibrate

    flights = (uav.Flight(uav.Airframe.draw(1), 1000 + n).record() for n in range(3))
    return saved_once("uav-1.twin", lambda: calibrate(uav_fleet, list(flights)))


@pytest.fixture(scope="session")
def rod_model(rod_model_path):
    return twin.load(rod_model_path)


@pytest.fixture(scope="session")
def uav_fleet(uav_fleet_path):
    return twin.load(uav_fleet_path)


@pytest.fixture(scope="session")
def uav_model(uav_model_path):
    return twin.load(uav_model_path)

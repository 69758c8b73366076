import pytest

from tests.generator.laws import LAWS
from twin.models import save
from twin.models.fleet.generator import train

NAMES = ("speed", "alpha", "beta", "p", "q", "r", "modulus", "wall")


@pytest.fixture(scope="session")
def wing():
    return train(*LAWS["wing"].pairs(1, 1500), NAMES)


@pytest.fixture(scope="session")
def noisy():
    return train(*LAWS["noisy"].pairs(1, 600), form="cubic")


@pytest.fixture(scope="session")
def paper():
    return train(*LAWS["wing"].pairs(1, 100), form="paper", epochs=2)


@pytest.fixture(scope="session")
def wing_path(wing, tmp_path_factory):
    save(wing, path := tmp_path_factory.mktemp("generator") / "wing.twin")
    return path

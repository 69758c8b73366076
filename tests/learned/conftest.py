import numpy as np
import pytest


@pytest.fixture(scope="session")
def model():
    """The default form, trained for a few seconds."""
    from twin.models.multiscale.bases.training import train_convolutional

    return train_convolutional(200, np.random.default_rng(0), lambda stage: None)


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """Where the default model goes, in a home of this test's own."""
    from twin.multiscale.learned import cache_path

    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return cache_path()

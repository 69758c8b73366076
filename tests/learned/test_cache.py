import json
import os
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests.support import run_twin
from twin import storage
from twin.errors import DataWarning, InputError
from twin.mechanics.diffusion.msfem import solve_msfem
from twin.models.multiscale.bases import training
from twin.models.multiscale.bases.examples import PAPER
from twin.models.multiscale.bases.model import FORMAT, VERSION, BasisModel
from twin.multiscale.learned import default_model, solve_learned


@pytest.fixture
def trainings(model, monkeypatch):
    """Counts the trainings, each of which gives the model that is already there."""
    calls = []
    monkeypatch.setattr(training, "train_convolutional", lambda *arguments: calls.append(arguments) or model)
    return calls


def test_the_first_use_trains_and_the_second_loads(model, cache, trainings):
    default_model()
    assert storage.checksum(default_model()) == storage.checksum(model)
    assert len(trainings) == 1


@pytest.mark.parametrize("fault", ["empty", "cut", "flipped", "newer"])
def test_an_unusable_cache_is_trained_again(model, cache, trainings, fault):
    whole = storage.encode(model, FORMAT, VERSION)
    faults = {
        "empty": b"",
        "cut": whole[:-9],
        "flipped": whole[:-1] + bytes([whole[-1] ^ 1]),
        "newer": storage.encode(model, FORMAT, VERSION + 1),
    }
    cache.parent.mkdir(parents=True)
    cache.write_bytes(faults[fault])
    with pytest.raises(InputError, match=cache.name):
        BasisModel.load(cache)
    default_model()
    assert len(trainings) == 1
    assert BasisModel.load(cache).spread == model.spread


def test_of_two_runs_at_once_one_trains(model, cache, monkeypatch):
    waiting, calls = threading.Event(), []

    def train(*_):
        calls.append(waiting.wait(60))
        return model

    def tell(stage):
        if stage.startswith("Waiting"):
            waiting.set()

    monkeypatch.setattr(training, "train_convolutional", train)
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(default_model, [tell, tell])
    assert calls == [True]
    assert first.spread == second.spread


def test_a_cache_that_cannot_be_written_only_warns(model, cache, trainings):
    cache.parent.parent.mkdir(parents=True)
    cache.parent.write_text("a file where the folder should be")
    with pytest.warns(DataWarning, match="cannot be kept"):
        assert default_model() is model
    assert len(trainings) == 1


def test_a_bad_field_is_refused_before_training(cache, trainings):
    with pytest.raises(InputError):
        solve_learned(np.zeros((64, 64)))
    assert not trainings


def test_the_command_uses_the_cache_and_no_torch(model, cache, tmp_path):
    model.save(cache)
    field, file, out = PAPER.sample((100, 100), 1, 0)[0], tmp_path / "a.npy", tmp_path / "u.npy"
    np.save(file, field)
    listing_imports = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    arguments = "multiscale", "solve", file, "--out", out, "--method", "learned", "--json"
    result = run_twin(*arguments, env=listing_imports)
    assert json.loads(result.stdout)["method"] == "learned"
    assert "numpy" in result.stderr
    assert "torch" not in result.stderr
    exact = solve_msfem(field, cell=100 // 8)
    assert 0 < np.linalg.norm(np.load(out) - exact) < 0.005 * np.linalg.norm(exact)

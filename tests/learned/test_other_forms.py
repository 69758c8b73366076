import json

import numpy as np
import pytest
from typer.testing import CliRunner

from twin.cli import build_app
from twin.errors import InputError
from twin.mechanics.diffusion.fields import TwoPhase
from twin.models.multiscale.bases import per_pixel
from twin.models.multiscale.bases.examples import PAPER
from twin.models.multiscale.bases.model import BasisModel
from twin.multiscale import learned_figures, learned_training


def train(*arguments):
    words = ["multiscale", "train", "--json", *map(str, arguments)]
    return json.loads(CliRunner().invoke(build_app(), words, catch_exceptions=False).stdout)


@pytest.fixture(autouse=True)
def small_test(monkeypatch):
    monkeypatch.setattr(learned_training, "TEST_CELLS", 100)
    monkeypatch.setattr(learned_figures, "CASES", learned_figures.CASES[:1])


def test_the_joint_form_learns_and_is_checked_where_it_does_not_apply(cache, tmp_path):
    (figures,) = train("--form", "joint", "--steps", 250, "--out", tmp_path / "joint")["cases"]
    assert figures["mse"] < 0.02 * figures["mse_without_network"]
    assert figures["rank_correlation"] > 0.9
    assert not cache.exists()
    joint = BasisModel.load(tmp_path / "joint")
    for field, edges in ((TwoPhase(), "linear"), (PAPER, "oscillatory")):
        assert learned_figures.coupled_error(joint, field.sample((80, 80), 1, 0)[0], 32, edges) < 0.005


def test_only_a_full_run_of_the_default_form_goes_to_the_cache(model, cache, monkeypatch):
    monkeypatch.setitem(learned_training.TRAINERS, "convolutional", (lambda *_: model, 20))
    assert train("--steps", 20)["model"] is None
    assert not cache.exists()
    assert train()["model"] == str(cache)
    assert BasisModel.load(cache).spread == model.spread


def test_the_baselines_widths_shrink_geometrically():
    assert per_pixel.Design(depth=3, last_width=2).widths(1024) == [1024, 128, 16, 2, 1]


def test_the_baseline_learns_and_its_search_avoids_a_crippling_decay(monkeypatch):
    monkeypatch.setattr(per_pixel, "CHOICES", {"depth": (2,), "decay": (1e3, 1e-6)})
    monkeypatch.setattr(per_pixel, "SEARCH_SHARE", 0.3)
    monkeypatch.setattr(per_pixel, "TRAINING_CELLS", 500)
    monkeypatch.setattr(per_pixel, "VALIDATION_CELLS", 100)
    monkeypatch.setattr(per_pixel, "pixels", lambda: ((12, 4), (20, 12)))
    figures = train("--form", "per-pixel", "--steps", 900)
    cells = learned_training.solved_paper_cells(200, np.random.default_rng(0))[1]
    assert figures["decay"] == 1e-6
    assert figures["mse"] < 0.2 * per_pixel.at(per_pixel.pixels(), cells).var(axis=0).mean()


def test_the_baseline_writes_no_model(tmp_path):
    with pytest.raises(InputError, match="writes no model"):
        train("--form", "per-pixel", "--out", tmp_path / "model")

"""The choice of device, and the PyTorch models on a GPU: a real one, or else one that is pretended."""

import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from typer.testing import CliRunner

from tests.generator.laws import LAWS
from tests.pretended_gpu import some_gpu
from twin.cli import build_app
from twin.compute import devices
from twin.errors import InputError
from twin.mechanics.diffusion import upscaled
from twin.mechanics.diffusion.fields import LogGaussian
from twin.models.dynamic.physical.force_training import train_force
from twin.models.fleet.generator import scatter_training, train
from twin.models.multiscale.bases import per_pixel, training
from twin.multiscale import propagate
from twin.multiscale.learned import solve_learned

COMMANDS = [
    "fit a.csv --out m",
    "study --out d",
    "fleet fit a.npz --out m",
    "fleet sample m x.npy --out y.npy",
    "fleet judge m a.npz",
    "multiscale solve a.npy --out u.npy",
    "multiscale train",
    "multiscale propagate",
]


@pytest.mark.parametrize(
    "command", [*(f"{each} --device cuda" for each in COMMANDS), f"{COMMANDS[-1]} --gpu"]
)
def test_cuda_without_a_gpu_is_refused_before_any_work(command, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(devices, "missing", lambda: "a GPU")
    error = CliRunner().invoke(build_app(), command).exception
    assert isinstance(error, InputError) and "cuda needs a GPU" in str(error)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("triton", "build", "named"),
    [(None, "13.0", r"twin\[gpu\]"), (True, None, "CUDA build"), (True, "13.0", "finds none")],
)
def test_the_message_names_what_is_missing(triton, build, named, monkeypatch):
    monkeypatch.setattr(devices, "ctypes", SimpleNamespace(CDLL=str))
    monkeypatch.setattr(devices, "find_spec", lambda _: triton)
    monkeypatch.setattr(devices, "missing", devices.missing.__wrapped__)
    monkeypatch.setattr(torch.version, "cuda", build)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(InputError, match=named):
        devices.choose("cuda")
    assert devices.choose("auto", saving_s=1e3) == "cpu"


def test_auto_takes_a_gpu_only_where_it_saves_more_than_its_start(monkeypatch):
    monkeypatch.setattr(devices, "missing", lambda: None)
    assert [devices.choose("auto", saving_s) for saving_s in (1, 60)] == ["cpu", "cuda"]
    with devices.using("cpu"):
        assert devices.choose(saving_s=60) == "cpu"
    assert devices.choose(saving_s=60) == "cuda"
    with pytest.raises(InputError, match="auto, cpu or cuda"):
        devices.choose("gpu")


def test_a_small_job_is_decided_without_torch():
    script = (
        "import ctypes, sys; ctypes.CDLL = str; from twin.compute.devices import choose; choose('auto', 1)"
    )
    subprocess.run([sys.executable, "-c", f"{script}; assert 'torch' not in sys.modules"], check=True)


@pytest.mark.parametrize(
    "mistake", [lambda there: there + torch.ones(2), np.asarray, lambda there: torch.ones(2)[there.long()]]
)
def test_the_pretended_gpu_is_as_strict_as_a_real_one(mistake):
    with some_gpu(), pytest.raises((TypeError, RuntimeError)):
        mistake(torch.zeros(2, device="cuda").exp())


def test_the_deviatoric_force_trains_alike(monkeypatch):
    monkeypatch.setattr("twin.models.dynamic.physical.force_training.STEPS", 10)
    features = np.random.default_rng(0).normal(size=(600, 4))
    with some_gpu(), devices.using("cuda"):
        slopes, _ = train_force(features, np.sin(features[:, :2]))
    np.testing.assert_allclose(slopes, train_force(features, np.sin(features[:, :2]))[0], atol=1e-6)


@pytest.mark.parametrize("options", [{"form": "cubic"}, {"form": "paper", "epochs": 1}])
def test_a_generator_trains_there_and_draws_the_same_fields(options, monkeypatch):
    monkeypatch.setattr(scatter_training, "_STEPS", 4)
    x, y = LAWS["noisy"].pairs(1, 100)
    with some_gpu():
        generator = train(x, y, device="cuda", **options)
    with some_gpu():
        drawn = generator.sample(x[:2], 5, device="cuda")
    np.testing.assert_allclose(drawn, generator.sample(x[:2], 5), atol=1e-4 * abs(y).max())


def test_the_bases_train_there_and_solve_alike(monkeypatch):
    monkeypatch.setattr(training, "CALIBRATION_CELLS", 4)
    conductivity = LogGaussian().sample((32, 32), 1, 0)[0]
    with some_gpu(), devices.using("cuda"):
        model = training.train_convolutional(2, np.random.default_rng(0), print)
    with some_gpu():
        found, details = solve_learned(conductivity, cell=8, model=model, device="cuda")
    assert details["fallback_share"] < 1
    np.testing.assert_allclose(found, solve_learned(conductivity, cell=8, model=model)[0], atol=1e-6)


def test_the_per_pixel_networks_learn_there():
    random = np.random.default_rng(0)
    cells, values = LogGaussian().sample((32, 32), 8, 0), random.normal(size=(8, 2))
    with some_gpu(), devices.using("cuda"):
        networks = per_pixel.PixelNetworks(per_pixel.Design(), values, random)
        before = networks.predict(cells)
        networks.fit(cells, values, 6, random, print)
        assert np.square(networks.predict(cells) - values).sum() < np.square(before - values).sum()
        assert per_pixel.pixels() == per_pixel.ALL_PIXELS and (networks.sigma > 0).all()


def test_propagation_agrees_within_its_error_bars(monkeypatch):
    monkeypatch.setitem(upscaled.BATCH_NODES, True, 1 << 16)
    material = LogGaussian(cell=8)
    with some_gpu():
        found = propagate(material, (16, 16), budget=100, device="cuda").mean
    expected = propagate(material, (16, 16), budget=100).mean
    assert abs(found.value - expected.value) < 4 * np.hypot(found.standard_error, expected.standard_error)

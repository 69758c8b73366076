import numpy as np
import pytest
import torch

from tests.generator.laws import LAWS
from twin import storage
from twin.models.fleet.generator import Generator, train

DEVICES = [
    "cpu",
    pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")),
]


@pytest.fixture(params=["wing", "noisy", "paper"])
def generator(request):
    return request.getfixturevalue(request.param)


def some_rows(generator, count):
    return np.random.default_rng(0).uniform(generator.low, generator.high, (count, len(generator.names)))


def assert_same_law(a, b):
    """Both are (rows, 4000 draws, nodes)."""
    np.testing.assert_allclose((a.mean(axis=1) - b.mean(axis=1)) / b.std(axis=1), 0, atol=0.12)
    np.testing.assert_allclose(a.std(axis=1), b.std(axis=1), rtol=0.12)


def test_saved_generator_draws_the_same_fields(generator):
    x, loaded = some_rows(generator, 3), storage.decode(Generator, storage.encode(generator, "g", 1), "g", 1)
    drawn = generator.sample(x, 5, seed=1)
    assert drawn.shape == (3, 5, *generator.field_shape)
    np.testing.assert_array_equal(loaded.sample(x, 5, seed=1), drawn)
    assert not np.array_equal(generator.sample(x, 5, seed=2), drawn)


@pytest.mark.parametrize(("rows", "draws"), [(5000, 1), (2, 5000)])
def test_stream_gives_the_values_of_sample(wing, rows, draws):
    x = some_rows(wing, rows)
    streamed = np.concatenate([block.copy() for block in wing.stream(x, draws, 3)])
    np.testing.assert_array_equal(streamed.ravel(), wing.sample(x, draws, 3).ravel())
    assert len(np.unique(streamed[:, :2], axis=0)) == rows * draws


def test_projection_has_the_law_of_the_samples_less_their_noise(generator):
    x, random, nodes = some_rows(generator, 1), np.random.default_rng(1), slice(None, None, 50)
    rows = np.eye(len(generator.node_noise))[nodes]
    projected = generator.project(x, random.standard_normal((4000, generator.latent_size)), rows)
    projected += generator.node_noise[nodes] * random.standard_normal(projected.shape)
    assert_same_law(projected, generator.sample(x, 4000).reshape(1, 4000, -1)[..., nodes].astype(float))


@pytest.mark.parametrize("device", DEVICES)
def test_torch_draws_from_the_same_law(generator, device):
    x = some_rows(generator, 1)
    drawn = generator.sample_on(device, x, 4000)
    assert drawn.device.type == device
    assert_same_law(
        *(
            np.reshape(part, (1, 4000, -1)).astype(float)
            for part in (drawn.cpu().numpy(), generator.sample(x, 4000))
        )
    )


def test_wild_conditions_give_finite_fields(wing):
    assert np.isfinite(wing.sample(np.full(8, 1e300), 3)).all()


@pytest.mark.parametrize("shape", [(), (7,), (5, 2), (2, 3, 5, 2)])
def test_paper_form_takes_any_field(shape):
    random = np.random.default_rng(0)
    x, y = random.random((30, 2)), random.random((30, *shape))
    assert train(x, y, form="paper", epochs=1).sample(x[:2], 3).shape == (2, 3, *shape)


def test_paper_form_learns():
    x, y = LAWS["few"].pairs(0, 400)
    guess = train(x, y, form="paper", beta=1, epochs=40).sample(x, 5).mean(axis=1)
    assert np.std(guess - y) < 0.7 * np.std(y)

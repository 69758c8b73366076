import numpy as np
import pytest

from twin.errors import InputError
from twin.multiscale import LogGaussian, TwoPhase, layered


@pytest.mark.parametrize("length", [0.0, 0.01, 0.049, 0.051, 0.1, 1.0, 100.0, np.inf])
def test_the_covariance_is_the_squared_exponential(length):
    factor = LogGaussian((length, 1)).factors((70, 1))[0]
    distances = np.abs(np.subtract.outer(np.arange(70), np.arange(70))) / 32
    expected = np.exp(-0.5 * (distances / length) ** 2) if length else np.eye(70)
    np.testing.assert_allclose(factor @ factor.T, expected, atol=2e-5)


def test_samples_have_that_covariance_along_each_axis():
    logs = np.log(LogGaussian((0.1, 1.0), 0.5, 3.0).sample((8, 33), 4000, 0) / 3) / 0.5
    found = [
        logs.mean(),
        logs.var(),
        np.mean(logs[:, 3:] * logs[:, :-3]),
        np.mean(logs[..., 0] * logs[..., 32]),
    ]
    np.testing.assert_allclose(found, [0, 1, np.exp(-0.5 * (3 / 3.2) ** 2), np.exp(-0.5)], atol=0.05)


def test_two_phases_take_their_values_and_shares():
    fields = TwoPhase(contrast=1000, fraction=0.2, low=0.5).sample((64, 64), 50, 0)
    assert set(np.unique(fields)) == {0.5, 500}
    assert np.mean(fields == 500) == pytest.approx(0.2, abs=0.02)


def test_layers_are_uniform_and_as_thick_as_asked():
    fields = layered(0.25, axis=1).sample((3, 2048), 20, 0)
    assert (fields == fields[:, :1]).all()
    assert 1 / np.mean(np.diff(fields) != 0) == pytest.approx(8, rel=0.06)


def test_a_seed_gives_one_field():
    first, again, other = (LogGaussian().sample((9, 9), 2, seed) for seed in (1, 1, 2))
    assert (first == again).all() and (first != other).all()


@pytest.mark.parametrize(
    "attempt",
    [
        lambda: LogGaussian((-1, 1)),
        lambda: LogGaussian((np.nan, 1)),
        lambda: LogGaussian(deviation=50),
        lambda: TwoPhase(contrast=0),
        lambda: TwoPhase(fraction=1),
        lambda: LogGaussian().sample((5000, 2), 1),
        lambda: LogGaussian().sample((4096, 4096), 1000),
    ],
)
def test_impossible_fields_are_refused(attempt):
    with pytest.raises(InputError):
        attempt()

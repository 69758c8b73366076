import numpy as np
import pytest

from tests.generator.laws import LAWS, waves
from twin.errors import InputError
from twin.fleet.judging import judge
from twin.models.fleet.generator import train
from twin.models.fleet.generator.basis import decompose
from twin.models.fleet.generator.folds import FoldedMean
from twin.models.fleet.generator.legendre import Polynomial
from twin.models.fleet.generator.sparse import fit_sparse

pytestmark = pytest.mark.filterwarnings("ignore::twin.errors.DataWarning")


def test_default_form_meets_its_targets(wing):
    scores = judge(wing, *LAWS["wing"].states(2, 20)).scores
    assert scores["conditional_mean_error"] < 0.15
    assert scores["spread_error"] < 0.12
    assert max(scores["shape_spread_errors"]) < 0.25
    assert 0.93 < scores["coverage"] < 0.97
    assert not wing.node_noise.any()


def test_a_held_latent_is_one_stiffness_through_a_change_of_sign(wing):
    x = np.zeros((3, 8))
    x[:, 1] = -1, 0.6, 1  # the lift changes sign between the first two
    fourth_load = np.linalg.pinv((waves(5, 4, 12, 3) * [1, 0, 0]).reshape(5, -1)).T[3:4]
    latents = np.random.default_rng(0).standard_normal((2000, wing.latent_size))
    same_airframes = [LAWS["wing"].draw(np.tile(row, (2000, 1)), np.random.default_rng(0)) for row in x]
    truth = np.corrcoef(np.reshape(same_airframes, (3, 2000, -1)) @ fourth_load[0])
    assert truth[0, 2] < 0.1 < 0.95 < truth[1, 2]
    np.testing.assert_allclose(np.corrcoef(wing.project(x, latents, fourth_load)[..., 0]), truth, atol=0.3)


def test_noise_on_every_node_is_measured_and_covered(noisy):
    np.testing.assert_allclose(noisy.node_noise, np.linspace(0.03, 0.3, 300), rtol=0.15)
    scores = judge(noisy, *LAWS["noisy"].states(2, 10, 300)).scores
    assert 0.93 < scores["coverage"] < 0.97
    assert scores["spread_error"] < 0.12


def test_extreme_scales_and_constants_survive():
    random = np.random.default_rng(0)
    x = np.column_stack([random.integers(0, 10, 150), np.full(150, 3)])
    noise = random.standard_normal((2, 150))
    y = np.column_stack([1e12 + 10 * x[:, 0] + noise[0], 1e-9 * (x[:, 0] + 0.1 * noise[1]), np.full(150, 7)])
    drawn = train(x, y, form="cubic").sample([4, 3], 4000)[0]
    np.testing.assert_allclose((drawn[:, :2].mean(axis=0) - [1e12 + 40, 4e-9]) / [1, 1e-10], 0, atol=0.3)
    np.testing.assert_allclose(drawn[:, :2].std(axis=0), [1, 1e-10], rtol=0.3)
    assert (drawn[:, 2] == 7).all()


def test_deterministic_scalar_gets_no_scatter():
    x = np.linspace(0, 2, 100)
    drawn = train(x, x**3, form="cubic").sample([0.5, 1.5], 50)
    assert drawn.shape == (2, 50)
    np.testing.assert_allclose(drawn, np.tile([[0.125], [3.375]], 50), atol=1e-5)


def test_low_rank_fields_are_kept_to_round_off():
    random = np.random.default_rng(0)
    fields = (random.standard_normal((300, 5)) * 0.1 ** np.arange(5)) @ waves(5, 400)
    parts = decompose(fields, random)
    assert len(parts.shapes) == 5
    np.testing.assert_allclose(parts.centre + parts.coefficients @ parts.shapes, fields, atol=1e-10)


def test_sparse_fit_finds_a_product_among_thirty_conditions_and_nothing_in_noise():
    random = np.random.default_rng(0)
    x, noise = random.uniform(-1, 1, (400, 30)), 0.05 * random.standard_normal((400, 1))
    target = x[:, 3:4] * (1 + x[:, 7:8] * (1 + x[:, 20:21]))
    fit = fit_sparse(x, target + noise, np.ones(400), 12)
    assert set(fit) == {(), (3,), (3, 7), (3, 7, 20)}
    np.testing.assert_allclose(Polynomial.of(fit, 30)(x), target, atol=0.03)
    assert set(fit_sparse(x, noise, np.ones(400), 12)) == {()}


def test_networks_learn_what_a_polynomial_cannot():
    random = np.random.default_rng(0)
    x = random.uniform(-1, 1, (600, 3))
    target = np.tanh(8 * x.sum(axis=1, keepdims=True))
    folded = FoldedMean(x, target + 0.05 * random.standard_normal((600, 1)), np.ones(600), 12)
    before = np.std(folded.average()(x) - target)
    folded.add_networks(random)
    assert np.std(folded.average()(x) - target) < min(0.03, before / 3)


X, Y = np.arange(80.0).reshape(40, 2), np.arange(240.0).reshape(40, 2, 3)


@pytest.mark.parametrize(
    ("x", "y", "options", "message"),
    [
        (X[:39], Y, {}, "x has 39 samples .* y has 40"),
        (X, np.where(Y == 22, np.nan, Y), {}, r"y\[3, 1, 1\] is NaN"),
        (np.where(X == 5, np.inf, X), Y, {}, r"x\[2, 1\] is infinite"),
        (X[:5], Y[:5], {}, "at least 30"),
        (Y, Y, {}, r"must be \(samples, conditions\)"),
        (X.astype(str), Y, {}, "real numbers"),
        (X, 0 * Y, {}, "the same in every sample"),
        (np.zeros((40, 101)), Y, {}, "the limit is 100"),
        (X, Y, {"names": ["a"]}, "1 names for the 2 conditions"),
        (X, Y, {"names": ["a", "a"]}, "both named 'a'"),
        (X, Y, {"form": "gan"}, "no form 'gan'"),
        (X, Y, {"beta": 1}, "belong to the paper form"),
    ],
)
def test_bad_input_is_named(x, y, options, message):
    with pytest.raises(InputError, match=message):
        train(x, y, **options)

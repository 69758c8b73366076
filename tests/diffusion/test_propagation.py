import numpy as np
import pytest
from scipy.stats import kstest, norm

from twin.errors import InputError
from twin.mechanics.diffusion.fine import solve_fine
from twin.mechanics.diffusion.upscaled import Upscaled
from twin.multiscale import Cooled, Fixed, Flux, LogGaussian, Problem, TwoPhase, propagate
from twin.multiscale.estimates import Calibration, Moments, exceedance, mean_and_variance
from twin.multiscale.sampling import Sampler, split_budget

PROBLEMS = {
    "unit square": Problem(),
    "warm edge": Problem(sides=(Fixed(300.0),) * 4),
    "through flow": Problem(0.0, (Fixed(20.0), Fixed(25.0), Flux(), Flux())),
    "cooled": Problem(1.0, (Flux(2.0), Cooled(10.0, 290.0), Flux(), Flux())),
}


@pytest.mark.parametrize("name", PROBLEMS)
def test_the_cheap_model_follows_the_exact_one(name):
    field, shape = LogGaussian((0.2, 1.0), median=40.0), (97, 70)
    sampler, model = (
        Sampler(field, shape, PROBLEMS[name], (0.4, 0.3)),
        Upscaled(field, shape, PROBLEMS[name], 32),
    )
    noise = sampler.noise(24, np.random.default_rng(0))
    exact, cheap = sampler.exact(noise, [model.lines])[0][0], sampler.cheap(noise, model)[0]
    assert np.corrcoef(exact, cheap)[0, 1] > 0.99
    assert cheap.std() == pytest.approx(exact.std(), rel=0.1)
    np.testing.assert_allclose(sampler.cheap(noise[..., 5:8], model)[0], cheap[5:8], rtol=1e-5)


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_torch_runs_the_same_cheap_model(device):
    import torch

    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs a GPU")
    for field in LogGaussian(cell=8), TwoPhase(cell=8):
        plain, other = (Upscaled(field, (24, 24), PROBLEMS["through flow"], 8, on) for on in (None, device))
        sampler = Sampler(field, (24, 24), PROBLEMS["through flow"], "mean")
        noise = sampler.noise(20, np.random.default_rng(0))
        np.testing.assert_allclose(sampler.cheap(noise, other), sampler.cheap(noise, plain), atol=2e-3)


def test_the_noise_is_white_and_normal():
    noise = Sampler(LogGaussian((0, 0)), (5, 5), Problem(), "peak").noise(4001, np.random.default_rng(0))
    assert kstest(noise.ravel(), "norm").pvalue > 0.01
    np.testing.assert_allclose(np.cov(noise.reshape(25, -1)), np.eye(25), atol=0.08)


def test_estimates_are_unbiased_and_their_error_bars_cover_with_a_distorted_cheap_model():
    rng, scores = np.random.default_rng(0), []

    def draw(count):
        exact = rng.normal(2, 0.5, (1, count))
        return exact, 5 + np.exp(0.3 * exact + rng.normal(0, 0.02, count))

    for _ in range(500):
        line, (exact, paired), added, bulk = Calibration(*draw(32)), draw(200), Moments(), Moments()
        exact, paired, cheap = exact - line.centre, line.predict(paired), line.predict(draw(4000)[1])
        added.add(exact - paired, exact**2 - paired**2)
        bulk.add(cheap, cheap**2)
        chance = exceedance(2.8 - line.centre[0], exact[0], paired[0], cheap[0], line.scatter[0])
        estimates = zip(
            [*mean_and_variance(line.centre[0], [added, bulk]), chance], [2, 0.25, norm.sf(1.6)], strict=True
        )
        scores.append([(each.value[0] - truth, each.standard_error[0]) for each, truth in estimates])
    errors, standard_errors = np.transpose(scores)
    assert (np.abs(errors.mean(1)) < 3 * errors.std(1) / np.sqrt(500)).all()
    assert (np.mean(np.abs(errors) < 1.96 * standard_errors, axis=1) > 0.92).all()
    assert (standard_errors.mean(1) < 1.3 * errors.std(1)).all()


def test_a_uniform_log_normal_material_gives_its_closed_form():
    """u is that of a unit conductivity over a, so it is log-normal too."""
    deviation, unit = 0.3, solve_fine(np.ones((48, 48)))
    field = LogGaussian((np.inf, np.inf), deviation)
    result = propagate(field, (48, 48), quantity="mean", thresholds=[0.05], budget=300)
    area_mean, mean, variance = (
        unit.sum() / 48**2,
        np.exp(deviation**2 / 2),
        np.expm1(deviation**2) * np.exp(deviation**2),
    )
    at_lines = unit[np.ix_(np.rint(result.x * 48).astype(int), np.rint(result.y * 48).astype(int))]
    for estimate, truth in [
        (result.mean, area_mean * mean),
        (result.variance, area_mean**2 * variance),
        (result.exceedance, norm.sf(np.log(0.05 / area_mean) / deviation)),
        (result.mean_map, at_lines * mean),
        (result.variance_map, at_lines**2 * variance),
    ]:
        assert np.all(np.abs(estimate.value - truth) <= 3.5 * estimate.standard_error)
    assert result.mean.standard_error < area_mean * np.sqrt(variance / 300) / 3


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("shape", [(1, 1), (12, 7)])
def test_a_material_without_scatter_gives_the_one_solution(shape):
    result = propagate(LogGaussian(deviation=0), shape, thresholds=[-1, 1], budget=100)
    assert result.mean.value == pytest.approx(solve_fine(np.ones(shape)).max(), rel=1e-4)
    assert result.variance.value < 1e-20
    assert result.exceedance.value.tolist() == [1, 0]


def test_the_budget_is_split_for_the_least_variance():
    exact, cheap, relative = split_budget(0.02, 0.01, 10_000)
    assert exact * 1.02 + cheap * 0.02 == pytest.approx(10_000, abs=1)
    counts = np.arange(100, 9000)
    assert relative == pytest.approx(
        np.min(1e4 * (0.01 / counts + 0.99 * 0.02 / (1e4 - 1.02 * counts))), rel=1e-3
    )
    assert split_budget(0.5, 0.5, 1000) == (1000, 0, 1.0)


@pytest.mark.parametrize(
    "options", [{"budget": 5}, {"quantity": (0.5, 1.5)}, {"quantity": "median"}, {"thresholds": [np.nan]}]
)
def test_refusals(options):
    with pytest.raises(InputError):
        propagate(LogGaussian(), (8, 8), **options)

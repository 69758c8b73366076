import numpy as np
import pytest
from mapie.regression import CrossConformalRegressor
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold

from twin.detect.intervals import WINDOWS, Jackknife, conformal_rank
from twin.errors import InputError


@pytest.mark.parametrize(("samples", "miss_rate"), [(57, 0.1), (400, 0.05), (2003, 0.05)])
def test_intervals_equal_mapies_with_one_window_left_out_at_a_time(samples, miss_rate):
    random = np.random.default_rng(samples)
    features, new = random.normal(size=(samples, 3)), 3 * random.normal(size=(50, 3))
    target = features @ [1.0, -2.0, 0.5] + random.standard_t(4, samples)
    peer = CrossConformalRegressor(
        LinearRegression(fit_intercept=False),
        confidence_level=1 - miss_rate,
        method="plus",
        cv=KFold(WINDOWS),
    )
    expected = peer.fit_conformalize(features, target).predict_interval(new)[1][:, :, 0]
    found = np.column_stack(Jackknife.fit(features, target, miss_rate).bounds(new))
    np.testing.assert_allclose(found, expected, atol=1e-10)


def test_thinned_scores_keep_the_coverage():
    random = np.random.default_rng(0)
    errors, fresh = random.laplace(size=(2, 300_000))
    low, high = Jackknife.fit(np.ones((len(errors), 1)), errors).bounds(np.ones((len(fresh), 1)))
    assert np.mean((low <= fresh) & (fresh <= high)) == pytest.approx(0.95, abs=0.002)


def test_the_bound_has_the_finite_sample_correction():
    assert conformal_rank(19, 0.1) == 18
    with pytest.raises(InputError, match="at least 9"):
        conformal_rank(6, 0.1)

from dataclasses import dataclass

import numpy as np
import pytest
from scipy.stats import norm

from twin.errors import InputError
from twin.fleet.figures import picture
from twin.fleet.judging import judge

UNITS = np.array([1e3, 1e-3])


@dataclass
class Normal:
    """Six nodes of two components, which move together or apart, with a deviation of one unit."""

    shift: float = 0
    width: float = 1
    together: bool = True
    names = ("a",)
    field_shape = (6, 2)

    def outside(self, x):
        return np.zeros(x.shape, bool)

    def sample(self, x, draws, seed):
        z = np.random.default_rng(seed).standard_normal((len(x), draws, 1 if self.together else 6, 2))
        return (30 * x[:, :, None, None] + self.shift + self.width * z) * np.ones((6, 1)) * UNITS


X = np.linspace(-1, 1, 12)[:, None]
STATES = Normal().sample(X, 2000, 999)


def test_scores_match_their_closed_forms():
    scores = judge(Normal(shift=0.5, width=0.8), X, STATES).scores
    assert scores["conditional_mean_error"] == pytest.approx(0.5, abs=0.02)
    assert scores["spread_error"] == pytest.approx(0.2, abs=0.02)
    assert scores["shape_spread_errors"] == pytest.approx([0.2, 0.2], abs=0.03)
    assert scores["coverage"] == pytest.approx(norm.cdf(0.5 + 1.568) - norm.cdf(0.5 - 1.568), abs=0.01)
    # Half the mean distance between two normal points of a plane, in units of the deviation over all flights.
    assert scores["ideal_energy_score"] == pytest.approx(np.sqrt(np.pi / 2) / 2 / (30 * X.std()), rel=0.04)
    assert scores["energy_score"] > 1.05 * scores["ideal_energy_score"]


def test_a_model_without_scatter_passes_only_the_papers_test():
    scores = judge(Normal(width=0), X, STATES).scores
    assert max(scores["overall_mean_error"], scores["overall_spread_error"]) < 0.01
    assert scores["spread_error"] == pytest.approx(1)
    assert scores["coverage"] < 0.01


def test_nodes_that_move_apart_show_only_along_the_shapes():
    scores = judge(Normal(together=False), X, STATES).scores
    assert scores["spread_error"] < 0.04
    assert scores["shape_spread_errors"][0] == pytest.approx(1 - 6**-0.5, abs=0.03)


def test_pairs_give_coverage_and_no_conditional_scores():
    x = np.linspace(-1, 1, 500)[:, None]
    scores = judge(Normal(), x, Normal().sample(x, 1, 999)[:, 0]).scores
    assert scores["coverage"] == pytest.approx(0.95, abs=0.02)
    assert scores["conditional_mean_error"] is None


def test_fields_of_another_shape_are_refused():
    with pytest.raises(InputError, match=r"must be \(12, 6, 2\), or \(12, draws, 6, 2\)"):
        judge(Normal(), X, STATES[:, :5, :4])


@pytest.mark.parametrize("shape", [(), (1, 20), (3, 20)])
def test_any_field_can_be_plotted_even_a_constant_one(shape):
    assert picture(np.zeros((2, *shape)), "title").startswith(b"\x89PNG")

import numpy as np
import pytest

from twin.mechanics.diffusion.fields import LogGaussian, TwoPhase, layered
from twin.mechanics.diffusion.msfem import solve_msfem
from twin.models.multiscale.bases.examples import PAPER
from twin.multiscale.learned import solve_learned
from twin.multiscale.learned_figures import coupled_error

ROWS, COLUMNS = np.indices((70, 64))
FIELDS = {
    "uniform": np.full((64, 64), 3.0),
    "rough": LogGaussian((0.05, 0.05), 2.5).sample((64, 64), 1, 0)[0],
    "white": LogGaussian((0, 0), 1.5).sample((64, 64), 1, 0)[0],
    "contrast 30": TwoPhase(contrast=30).sample((97, 65), 1, 0)[0],
    "contrast 1e6": TwoPhase(contrast=1e6).sample((64, 64), 1, 0)[0],
    "layers": layered(contrast=1000).sample((64, 64), 1, 0)[0],
    "chessboard": np.where((ROWS // 5 + COLUMNS // 5) % 2, 100.0, 1.0),
    "crack": np.where((ROWS == 20) & (COLUMNS < 50), 1e-9, 1.0),
    "wire": np.where(ROWS == COLUMNS + 9, 1e9, 1.0),
}


@pytest.mark.parametrize("edges", ["linear", "oscillatory"])
@pytest.mark.parametrize("name", FIELDS)
def test_any_field_is_within_half_a_percent_of_exact_msfem(model, name, edges):
    assert coupled_error(model, FIELDS[name], 32, edges) < 0.005


def test_without_the_check_it_would_not_be(model):
    field = FIELDS["contrast 1e6"]
    exact, unchecked = solve_msfem(field), solve_msfem(field, bases=model.unchecked)
    assert np.linalg.norm(unchecked - exact) > 0.05 * np.linalg.norm(exact)


def test_most_cells_of_the_papers_fields_pass_after_even_a_short_training(model):
    shares = [solve_learned(a, model=model)[1]["fallback_share"] for a in PAPER.sample((256, 256), 4, 1)]
    assert 0 < np.mean(shares) < 0.15

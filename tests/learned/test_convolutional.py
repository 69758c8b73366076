import numpy as np
import pytest
import torch
from scipy.stats import spearmanr

from twin.mechanics.diffusion.cells import coarse_matrices, edge_data, solve_cells
from twin.mechanics.diffusion.fields import LogGaussian, TwoPhase
from twin.models.multiscale.bases.checking import ENERGY_LIMIT, check
from twin.models.multiscale.bases.examples import PAPER, varied_cells
from twin.models.multiscale.bases.gradients import ODD, Waves, slopes_of
from twin.models.multiscale.bases.model import squared_errors

no_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


def test_slopes_carry_the_finite_element_energy():
    rng = np.random.default_rng(0)
    cells, nodal = rng.uniform(1, 9, (1, 5, 8)), rng.normal(size=(1, 4, 6, 9))
    energies = (cells * slopes_of(nodal) ** 2).sum(axis=(0, 3, 4))
    np.testing.assert_allclose(energies[0], np.diag(coarse_matrices(cells, nodal)[0]))


def test_the_waves_solve_laplaces_equation():
    cells, nodal = np.ones((1, 5, 8)), np.random.default_rng(0).normal(size=(1, 4, 6, 9))
    waves = Waves(cells)
    harmonic = nodal - waves.nodal(waves.nearest(slopes_of(nodal)))
    np.testing.assert_allclose(harmonic, solve_cells(cells, nodal), atol=1e-10)


@pytest.mark.parametrize(
    ("field", "edges", "shape", "limit"),
    [
        (PAPER, "linear", (32, 32), 1e-7),
        (PAPER, "oscillatory", (32, 32), 1e-7),
        (LogGaussian((0.1, 0.1)), "linear", (45, 27), 1e-5),
        (TwoPhase(), "oscillatory", (32, 32), 1e-5),
    ],
)
def test_the_network_beats_its_steps_alone_and_the_residual_ranks_its_errors(
    model, field, edges, shape, limit
):
    cells = field.sample(shape, 100, 1)
    boundary = edge_data(cells, edges)
    predicted, exact = model.predict(cells, boundary), solve_cells(cells, boundary)
    errors = squared_errors(predicted.bases, exact)
    classical = squared_errors(model.without_network().unchecked(cells, boundary), exact)
    assert errors.mean() < limit
    assert np.median(errors / classical) < 0.85
    assert spearmanr(predicted.error, errors).statistic > 0.9


def test_the_interval_is_calibrated(model):
    cells, boundary = varied_cells(400, 32, np.random.default_rng(2))
    predicted = model.predict(cells, boundary)
    errors = np.sqrt(squared_errors(predicted.bases, solve_cells(cells, boundary)))
    assert np.mean((predicted.low <= errors) & (errors <= predicted.high)) == pytest.approx(0.9, abs=0.07)


@pytest.mark.parametrize("shape", [(32, 32), (2, 3), (1, 7), (9, 70)])
def test_bases_keep_their_edge_sum_to_one_and_ignore_the_unit(model, shape):
    cells = PAPER.sample(shape, 3, 3).astype(float)
    boundary, edge = edge_data(cells, "oscillatory"), np.ones(np.add(shape, 1), bool)
    edge[1:-1, 1:-1] = False
    bases = model.unchecked(cells, boundary)
    np.testing.assert_allclose(bases[..., edge], boundary[..., edge], atol=1e-14)
    np.testing.assert_allclose(bases.sum(axis=1), 1)
    np.testing.assert_allclose(model.unchecked(cells * 1e-90, boundary), bases, atol=1e-5)


def test_no_cell_passes_that_is_too_stiff_in_any_direction():
    rng = np.random.default_rng(4)
    cells = TwoPhase((0.3, 0.3), contrast=100).sample((12, 12), 200, rng).astype(float)
    exact = solve_cells(cells, edge_data(cells))
    noise = rng.normal(size=(200, 4, 11, 11)) * np.geomspace(1e-6, 1e-2, 200)[:, None, None, None]
    bases = exact.copy()
    bases[..., 1:-1, 1:-1] += noise - noise.mean(axis=1, keepdims=True)
    right, found = (ODD @ coarse_matrices(cells, functions) @ ODD.T for functions in (exact, bases))
    excess = 1 - np.linalg.eigvals(np.linalg.solve(found, right)).real.min(axis=1)
    passed = check(cells, bases).passed
    assert passed[:50].all()
    assert excess[passed].max() < ENERGY_LIMIT < excess.max()


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=no_gpu)])
def test_torch_agrees_with_numpy(model, device):
    cells = PAPER.sample((21, 34), 5, 5)
    boundary = edge_data(cells, "oscillatory")
    expected = model.predict(cells, boundary)
    found = model.predict(torch.tensor(cells, device=device), torch.tensor(boundary, device=device))
    np.testing.assert_allclose(found.bases.cpu(), expected.bases, atol=1e-5)
    np.testing.assert_allclose(found.error.cpu(), expected.error, rtol=0.05, atol=1e-6)
    assert found.passed.tolist() == expected.passed.tolist()

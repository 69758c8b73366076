import numpy as np
import pytest
import skfem

from tests.diffusion.references import relative_error, scikit_fem_system
from twin.errors import DataWarning, InputError
from twin.mechanics.diffusion.cells import coarse_matrices, edge_data, solve_cells
from twin.mechanics.diffusion.fine import solve_fine
from twin.mechanics.diffusion.msfem import solve_msfem
from twin.mechanics.diffusion.stiffness import apply_stiffness
from twin.multiscale import Cooled, Fixed, Flux, LogGaussian, Problem, layered, solve

MIXED = Problem(2.0, (Fixed(1.0), Flux(2.0), Cooled(3.0, 1.0), Flux()), loss=0.5, length=2.0)


@pytest.mark.parametrize("edges", ["linear", "oscillatory"])
@pytest.mark.parametrize("shape", [(32, 32), (5, 2), (2, 3), (3, 9)])
def test_cells_agree_with_scikit_fem(shape, edges):
    cells = LogGaussian().sample(shape, 10, 0)
    boundary = edge_data(cells, edges)
    bases = solve_cells(cells, boundary)
    np.testing.assert_allclose(bases.sum(1), 1, atol=1e-10)
    for number in 0, 9:
        basis, matrix, numbers = scikit_fem_system(cells[number])
        expected = np.zeros((4, numbers.size))
        expected[:, numbers] = boundary[number]
        expected = np.array([skfem.solve(*skfem.condense(matrix, x=x, D=basis.get_dofs())) for x in expected])
        np.testing.assert_allclose(bases[number], expected[:, numbers], atol=1e-10)
        np.testing.assert_allclose(
            coarse_matrices(cells, bases)[number], expected @ matrix @ expected.T, atol=1e-9
        )


def test_cells_of_one_element_give_the_fine_solution():
    conductivity = LogGaussian().sample((11, 14), 1, 0)[0]
    assert relative_error(solve_msfem(conductivity, MIXED, cell=1), solve_fine(conductivity, MIXED)) < 1e-8


def test_oscillatory_data_is_exact_for_flow_across_layers():
    conductivity = layered(contrast=1000).sample((45, 21), 1, 0)[0]
    problem = Problem(0.0, (Fixed(0.0), Fixed(1.0), Flux(), Flux()))
    resistance = np.cumsum(np.append(0, 1 / conductivity[:, 0].astype(float)))
    expected = np.outer(resistance / resistance[-1], np.ones(22))
    assert relative_error(solve_msfem(conductivity, problem, cell=16), expected) < 1e-8
    assert relative_error(solve_msfem(conductivity, problem, cell=16, edges="linear"), expected) > 0.01


def test_the_error_falls_with_the_square_of_the_cell_on_a_smooth_field():
    conductivity = LogGaussian((4.0, 4.0)).sample((128, 128), 1, 0)[0]
    exact = solve_fine(conductivity)
    errors = [relative_error(solve_msfem(conductivity, cell=cell), exact) for cell in (32, 16, 8)]
    np.testing.assert_allclose(-np.diff(np.log2(errors)), 2, atol=0.2)


def test_any_bases_give_the_galerkin_solution_on_a_ragged_grid():
    conductivity, shapes = LogGaussian().sample((37, 20), 1, 0)[0], []

    def guessed(cells, boundary):
        shapes.append(cells.shape)
        return boundary**2

    u = solve_msfem(conductivity, cell=16, bases=guessed)
    assert sorted(shapes) == [(1, 5, 4), (1, 5, 16), (2, 16, 4), (2, 16, 16)]
    assert np.sum(u * apply_stiffness(conductivity, u)) == pytest.approx(np.sum(u * Problem().load((37, 20))))


def test_a_named_method_reports_its_measured_miss():
    conductivity = LogGaussian().sample((64, 64), 1, 0)[0]
    with pytest.warns(DataWarning, match="misses the tolerance of 1 %"):
        result = solve(conductivity, method="msfem")
    assert result.error == pytest.approx(relative_error(result.u, solve_fine(conductivity)), rel=1e-3)
    assert not result.summary()["met"]
    assert solve(conductivity, method="msfem", cell=2).summary()["met"]


@pytest.mark.parametrize("cell", [0, 257])
def test_a_cell_has_limits(cell):
    with pytest.raises(InputError, match="from 1 to 256"):
        solve_msfem(np.ones((4, 4)), cell=cell)

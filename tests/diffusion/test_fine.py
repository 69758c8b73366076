import numpy as np
import pytest
import skfem

from tests.diffusion.references import relative_error, scikit_fem_system, without_subtraction
from twin.errors import InputError
from twin.mechanics.diffusion import fine
from twin.multiscale import Cooled, FineSolver, Fixed, Flux, LogGaussian, Problem, TwoPhase, layered

ENGINES = pytest.mark.parametrize("one_off", [False, True], ids=["numba", "numpy"])
NASTY = {
    "paper": LogGaussian(),
    "white": LogGaussian((0, 0), 4),
    "two-phase 1e3": TwoPhase((0.05, 0.05), 1e3),
    "layers 1e3": layered(0.06, 1e3),
    "layers 1e9": layered(0.06, 1e9, axis=1),
    "specks 1e6": TwoPhase((0, 0), 1e6, 0.3),
    "specks 1e12": TwoPhase((0, 0), 1e12, 0.3),
    "voids 1e-12": TwoPhase((0.05, 0.05), 1e-12, 0.45),
}


@ENGINES
@pytest.mark.parametrize("shape", [(1, 1), (2, 2), (1, 5), (3, 2), (17, 17), (32, 32), (31, 47), (4, 90)])
def test_any_grid_agrees_with_scikit_fem(shape, one_off):
    conductivity = TwoPhase((0.05, 0.1), 1000).sample(shape, 1, 1)[0]
    basis, matrix, numbers = scikit_fem_system(conductivity)
    load = skfem.LinearForm(lambda v, w: v).assemble(basis)
    expected = np.zeros(numbers.size)
    if min(shape) > 1:
        expected = skfem.solve(*skfem.condense(matrix, load, D=basis.get_dofs()))
    found = FineSolver(conductivity, one_off=one_off).solve()
    np.testing.assert_allclose(found, expected[numbers], rtol=1e-8)


@ENGINES
def test_sources_fluxes_and_fixed_values_agree_with_scikit_fem(one_off):
    rng = np.random.default_rng(0)
    conductivity = LogGaussian((0.1, 0.2)).sample((20, 13), 1, rng)[0]
    source, held = rng.normal(size=(21, 14)), 300 + rng.normal(size=14)
    basis, matrix, numbers = scikit_fem_system(conductivity, 2.0)
    nodal, values = np.zeros((2, numbers.size))
    nodal[numbers], values[numbers[0]] = source, held
    load = skfem.BilinearForm(lambda u, v, w: u * v).assemble(basis) @ nodal
    load += skfem.LinearForm(lambda v, w: 3 * v).assemble(basis.boundary(lambda x: x[1] == 0))
    expected = skfem.solve(*skfem.condense(matrix, load, x=values, D=numbers[0]))[numbers]
    solver = FineSolver(
        conductivity, Problem(7.0, (Fixed(held), Flux(), Flux(3.0), Flux()), length=2.0), one_off=one_off
    )
    solver.solve()
    np.testing.assert_allclose(solver.solve(source), expected, rtol=0, atol=1e-7)


def test_the_error_is_of_second_order():
    errors = []
    for size in 16, 32, 64, 128:
        centres = (np.arange(size) + 0.5) / size
        x, y = np.meshgrid(centres, centres, indexing="ij")
        sine, cosine = np.sin(np.pi * x), np.cos(np.pi * x)
        source = np.exp(2 * x) * (2 * np.pi**2 * sine - 2 * np.pi * cosine) * np.sin(np.pi * y)
        wave = np.sin(np.linspace(0, np.pi, size + 1))
        errors.append(
            relative_error(FineSolver(np.exp(2 * x), Problem(source)).solve(), np.outer(wave, wave))
        )
    np.testing.assert_allclose(-np.diff(np.log2(errors)), 2, atol=0.05)


def test_a_cooled_fin_follows_its_closed_form():
    conductivity, loss, inflow, coefficient, ambient = 2.0, 8.0, 5.0, 3.0, 4.0
    problem = Problem(loss * ambient, (Flux(inflow), Cooled(coefficient, ambient), Flux(), Flux()), loss)
    u = FineSolver(np.full((200, 3), conductivity), problem).solve()
    rate, from_tip = np.sqrt(loss / conductivity), np.linspace(1, 0, 201)[:, None]
    biot = coefficient / (conductivity * rate)
    profile = np.cosh(rate * from_tip) + biot * np.sinh(rate * from_tip)
    rise = inflow * profile / (conductivity * rate * (np.sinh(rate) + biot * np.cosh(rate)))
    np.testing.assert_allclose(u - ambient, rise * np.ones(4), rtol=1e-4)


@pytest.mark.parametrize("name", NASTY)
def test_the_bound_holds_on_nasty_fields(name):
    for seed, shape in enumerate([(37, 29), (32, 32)]):
        conductivity = NASTY[name].sample(shape, 1, seed)[0]
        expected, solver = without_subtraction(conductivity), FineSolver(conductivity)
        for tolerance in 0.3, 1e-2, 1e-8:
            for sign in 1, -1:  # a negative source takes the general bound
                error = relative_error(sign * solver.solve(sign, tolerance), expected)
                assert error <= solver.error_bound + 1e-10
                assert solver.error_bound <= tolerance


def test_algebraic_multigrid_takes_over_when_the_cycles_run_out(monkeypatch):
    monkeypatch.setattr(fine, "MOST_CYCLES", 30)
    conductivity = NASTY["specks 1e6"].sample((40, 40), 1, 0)[0]
    solver = FineSolver(conductivity)
    assert relative_error(solver.solve(), without_subtraction(conductivity)) < 1e-8
    assert solver.cycles > 30
    monkeypatch.setattr(fine, "MOST_CYCLES", 2)
    with pytest.raises(InputError, match=r"cannot reach a tolerance of 1e-08 .* 1e\+06"):
        FineSolver(conductivity).solve()


@pytest.mark.parametrize("size", [64, 127, 257, 400])
def test_the_cycles_do_not_grow_with_the_grid(size):
    solver = FineSolver(LogGaussian().sample((size, size), 1, 0)[0])
    solver.solve()
    assert solver.cycles <= 9


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_units_do_not_matter(unit):
    conductivity = LogGaussian().sample((20, 20), 1, 0)[0].astype(float)
    assert (
        relative_error(FineSolver(conductivity * unit).solve() * unit, FineSolver(conductivity).solve())
        < 1e-8
    )


@pytest.mark.parametrize("level", [300.0, -0.05])
def test_the_tolerance_holds_for_the_rise_above_the_boundary_and_for_u(level):
    conductivity = LogGaussian().sample((32, 32), 1, 0)[0]
    rise = without_subtraction(conductivity)
    u = FineSolver(conductivity, Problem(sides=(Fixed(level),) * 4)).solve(tolerance=0.01)
    assert max(relative_error(u - level, rise), relative_error(u, rise + level)) < 0.01


@pytest.mark.parametrize(
    ("value", "words"), [(0, "zero"), (-2, r"negative \(-2\)"), (np.nan, r"missing \(NaN\)"), (np.inf, "inf")]
)
def test_a_bad_value_is_refused_with_its_place(value, words):
    conductivity = np.ones((5, 9))
    conductivity[3, 7] = conductivity[4, 0] = value
    with pytest.raises(InputError, match=rf"{words} at \[3, 7\].*1 more place"):
        FineSolver(conductivity)


@pytest.mark.parametrize(
    ("attempt", "words"),
    [
        (lambda: FineSolver(np.broadcast_to(1.0, (4097, 4097))), "limit of 4096"),
        (lambda: FineSolver(np.ones(4)), "two axes"),
        (lambda: FineSolver(np.ones((2, 2), complex)), "real numbers"),
        (lambda: FineSolver(np.ma.masked_equal([[1, 2]], 2)), r"missing \(NaN\) at \[0, 1\]"),
        (lambda: FineSolver(np.array([[1e-20, 1e20]])), "limit on contrast"),
        (lambda: FineSolver(np.ones((2, 2))).solve(np.ones((4, 4))), r"source has shape \(4, 4\)"),
        (lambda: FineSolver(np.ones((2, 2))).solve(tolerance=1), "tolerance"),
        (lambda: Problem(sides=(Flux(),) * 4), "fix or cool a side"),
        (lambda: Problem(loss=-1), "negative"),
    ],
)
def test_other_refusals(attempt, words):
    with pytest.raises(InputError, match=words):
        attempt()

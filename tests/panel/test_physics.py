"""The simulator and the twin's coarse model, against known answers."""

from dataclasses import replace

import numpy as np
import pytest
import skfem
from scipy.sparse import diags_array
from scipy.sparse.linalg import splu
from skfem.helpers import dot, grad

from simulators.panel import Body, Disbond, PanelRun
from twin.mechanics.diffusion.fine import FineSolver
from twin.mechanics.diffusion.stiffness import ELEMENT_MATRIX, assemble
from twin.mechanics.panel import Grid
from twin.mechanics.panel_file import Heater
from twin.models.multiscale.panel.effective import EffectivePanel


def steady_rises(modes):
    return modes.drive @ modes.readings


def test_an_evenly_heated_strip_is_a_fin_in_space_and_time(panel):
    whole = {"all": Heater(at_m=[0.08, 0.08], size_m=[0.16, 0.16])}
    body = Body(panel.model_copy(update={"heaters": whole}), elements_per_cell=8)
    grid, conductance, loss = body.grid, 0.15, panel.face_loss_w_m2k
    body.specimen = replace(
        body.specimen,
        conductance_w_k=np.full(grid.shape, conductance),
        problem=grid.problem(),
        probes=grid.probes(),
    )
    x_m = np.array([each.at_m[0] for each in panel.thermocouples.values()]) - 0.08
    fin = np.sqrt(loss / conductance)
    exact = (1 - np.cosh(fin * x_m) / np.cosh(fin * 0.08)) / loss / 0.16**2
    assert steady_rises(body.healthy)[0] == pytest.approx(exact, rel=1e-3)
    slowest_hz = (conductance * (np.pi / 0.16) ** 2 + loss) / 1500
    assert body.healthy.rates_hz[0] == pytest.approx(slowest_hz, rel=1e-3)


def test_a_disbonded_panel_agrees_with_scikit_fem(panel):
    body = Body(panel, 3, elements_per_cell=8)
    specimen, mesh = body.specimen, skfem.MeshQuad.init_tensor(*body.grid.ticks_m)
    basis = skfem.Basis(mesh, skfem.ElementQuad1())

    def within(points, centre):
        return np.maximum(abs(points[0] - centre[0]), abs(points[1] - centre[1])) < 0.01

    @skfem.BilinearForm
    def flow(u, v, w):
        conductance = specimen.conductance_w_k[tuple((w.x / body.grid.spacing_m).astype(int))]
        conductance = conductance * np.where(within(w.x, (0.07, 0.03)), 0.1, 1)
        return conductance * dot(grad(u), grad(v)) + specimen.problem.loss * u * v

    heat = skfem.LinearForm(lambda v, w: within(w.x, (0.05, 0.03)) * v / 0.02**2).assemble(basis)
    rails = basis.get_dofs(lambda x: np.isclose(abs(x[0] - 0.08), 0.08))
    field = skfem.solve(*skfem.condense(flow.assemble(basis), heat, D=rails))
    expected = specimen.probes @ field[np.lexsort(mesh.p[::-1])]
    assert steady_rises(body.with_disbond(Disbond.at(panel, "D2")))[0] == pytest.approx(expected, abs=2e-3)


def test_settling_after_a_step_follows_the_full_equations(panel):
    body = Body(panel, 3, elements_per_cell=4)
    body.noise_k, body.offsets_k = np.zeros(16), np.zeros(16)
    run = PanelRun(
        body,
        heating=lambda times: np.outer(times > 0, [8, 0, 0, 3]),
        surroundings=lambda times: np.zeros((len(times), 2)),
    )
    specimen, shape, step_s = body.specimen, body.grid.shape, 0.02
    free = ~specimen.problem.fixed(shape)[0].ravel()
    inertia = body.capacity_j_k * body.grid.loads[-1].ravel() / step_s
    matrix = assemble(specimen.conductance_w_k[..., None, None] * ELEMENT_MATRIX)
    matrix += diags_array(specimen.problem.leak(shape).ravel() + inertia)
    solver, field, expected = splu(matrix[free][:, free].tocsc()), np.zeros(len(free)), []
    load = (8 * body.grid.loads[0] + 3 * body.grid.loads[3]).ravel()
    for _ in range(1500):
        field[free] = solver.solve((load + inertia * field)[free])
        expected.append(specimen.probes @ field)
    readings = run.record(31).matrix(list(panel.thermocouples))
    assert readings[5:] == pytest.approx(np.array(expected[249::50]), abs=0.05)
    assert readings[30].max() - readings[5].max() > 5


def test_a_run_does_not_depend_on_its_frames_or_on_later_damage(body):
    disbond = Disbond.at(body.panel, "0.033, 0.101")
    whole = PanelRun(body, 1, disbond, 4200).record(4500).channels["tc09"]
    pieces = [frame.channels["tc09"] for frame in PanelRun(body, 1, disbond, 4200).frames(4500, 77)]
    healthy = PanelRun(body, 1).record(4500).channels["tc09"]
    assert np.array_equal(np.concatenate(pieces), whole)
    assert whole[:4200] == pytest.approx(healthy[:4200])
    assert np.abs(whole - healthy)[4300:].min() > 0.05


def test_adjoint_slopes_match_differences(panel):
    model = EffectivePanel(Grid(panel, 4), np.random.default_rng(0).normal(0, 0.3, 67))
    for which in (0, 1, 2, 3, 40):
        moved = replace(model, changes=model.changes + 1e-5 * np.eye(67)[which])
        assert (moved.rises_k_w - model.rises_k_w) / 1e-5 == pytest.approx(model.slopes[which], abs=1e-4)


def test_the_dictionary_holds_the_whole_nonlinear_change(panel):
    grid = Grid(panel, 4)
    model = EffectivePanel(grid, np.zeros(67))
    changes, centres = model.disbonds(4, 1, 0.9)
    conductance = np.full(grid.shape, 0.15)
    conductance[5:9, 18:22] *= 0.1
    solver = FineSolver(conductance, grid.problem())
    expected = [grid.probes() @ solver.solve_load(load).ravel() for load in grid.loads[:-1]]
    (change,) = changes[centres == 7 * 33 + 20]
    assert model.rises_k_w + change == pytest.approx(np.array(expected), abs=1e-6)

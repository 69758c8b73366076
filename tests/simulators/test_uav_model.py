import shutil

import numpy as np
import pytest

from benchmarks import uav_references as references
from simulators.uav import ENVELOPE, TUBE, Airframe, data_set, design, fields, joint, loads
from simulators.uav.lattice import solve_lattice
from simulators.uav.structure import beam_elements
from tests.support import require

AIRFRAME = Airframe.draw(1)
STRIPS = len(design.STRIPS_M)


def balanced(
    airspeed=16.0, alpha=0.0, beta=0.0, roll=0.0, pitch=0.0, yaw=0.0, flaps=(0.0, 0.0), structure=None
):
    motion = np.array([airspeed, alpha, beta, roll, pitch, yaw])[None, :, None]
    structure = structure or AIRFRAME.structure()
    return loads.balance(structure, motion, np.array(flaps)[None, :, None], np.array([design.MASS_KG]))


def test_the_lattice_becomes_the_lifting_line_on_a_slender_wing():
    lattice, line = references.lattice_figures(10), references.lifting_line_figures(10)
    assert lattice == pytest.approx(line, rel=0.03)
    assert lattice["lift slope, 1/rad"] == pytest.approx(line["lift slope, 1/rad"], rel=0.005)


def test_the_real_wing_lifts_a_little_less_than_the_lifting_line():
    ratio = loads.LIFT_SLOPE_M2 / design.AREA_M2 / references.lifting_line_figures()["lift slope, 1/rad"]
    assert 0.95 < ratio < 1


def test_a_long_wing_follows_thin_aerofoil_theory():
    lattice = solve_lattice(np.linspace(-5e3, 5e3, 4), np.ones(3), axis_chords=0.25, hinge_chords=0.75)
    upwash, camber, hinge, pitching = (
        2 * each.sum(axis=1)[[1, 4]]
        for each in (lattice.upwash, lattice.camber, lattice.hinge, lattice.pitching)
    )
    assert upwash == pytest.approx([2 * np.pi, 0], abs=0.01)
    assert camber == pytest.approx([4 * np.pi, -np.pi], rel=0.01)
    assert pitching == pytest.approx([np.pi, -np.pi / 8], rel=0.01)
    assert hinge == pytest.approx([2 * np.pi / 3 + 3**0.5, -3 * 3**0.5 / 8], rel=0.03)


def test_a_beam_element_is_timoshenkos_cantilever():
    section, length = np.array([2.0, 3.0, 5.0, 7.0, 11.0, 13.0]), 1.5
    flexibility = np.linalg.inv(beam_elements(section[None], np.array([length]))[0, 6:, 6:])
    bending = length**3 / 3 * np.array([1 / 13, 0, 1 / 7, 0, 0, 0])
    assert np.diag(flexibility) == pytest.approx(length / section + bending)
    assert flexibility[[2, 0], [3, 5]] == pytest.approx([length**2 / 14, -(length**2) / 26])


def test_tube_displacements_agree_with_calculix(tmp_path):
    require(shutil.which("ccx"), "CalculiX is not installed")
    assert references.displacement_error(tmp_path, AIRFRAME) < 0.02


def test_the_submodel_carries_the_moment_that_the_collars_put_on_the_tube():
    field, forces = references.manoeuvre(AIRFRAME)
    radius, wall, angles = TUBE.radius_m, AIRFRAME.tube_wall_m, TUBE.angles_rad
    places = np.stack(
        np.broadcast_arrays(
            radius * np.sin(angles), np.array(TUBE.rings_m)[:, None], -radius * np.cos(angles)
        ),
        axis=-1,
    )
    assert np.abs(forces.sum(axis=(0, 1))).max() < 1e-6 * np.abs(forces).sum()
    for position in (-0.2, 0.0, 0.2):
        beyond = places[..., 1] > position
        moment = np.cross(places - [0, position, 0], forces)[beyond].sum(axis=0)
        bending = (moment[0] * np.cos(angles) + moment[2] * np.sin(angles)) * (radius + wall / 2)
        exact = bending / (np.pi * radius**3 * wall) + forces[beyond][:, 1].sum() / (
            2 * np.pi * radius * wall
        )
        rows = TUBE.stress_rows([(position, angle) for angle in np.degrees(angles)], wall)
        assert AIRFRAME.tube_modulus_pa * rows @ field.ravel() == pytest.approx(
            exact, abs=0.025 * exact.max()
        )


def test_more_harmonics_and_passes_change_nothing_that_matters(monkeypatch):
    structure = AIRFRAME.structure()
    extreme = {"airspeed": 23, "alpha": 0.17, "beta": 0.26, "roll": 1.5, "flaps": (0, 0.17)}
    field = structure.fields(balanced(**extreme).loads)
    monkeypatch.setattr(loads, "PASSES", 30)
    tube = np.array([[AIRFRAME.tube_modulus_pa], [AIRFRAME.tube_wall_m]])
    finer = joint.condense_joint(*tube, AIRFRAME.laminates[None], harmonics=11)
    exact = finer.fields(structure.hubs @ balanced(**extreme).loads)
    error = np.abs(field - exact).reshape(-1, 6).max(axis=0) / np.abs(exact).reshape(-1, 6).max(axis=0)
    assert (error < [3e-4] * 3 + [5e-3] * 3).all()


def test_a_mirrored_state_gives_a_mirrored_field():
    symmetric = Airframe(69e9, 8e-4, AIRFRAME.laminates[[0, 0]], np.zeros(4), np.ones(4)).structure()
    one, other = (
        symmetric.fields(balanced(18, 0.05, 0.2 * s, s, 0.5, 0.4 * s, (0, 0.17)[::s], symmetric).loads)[0, 0]
        for s in (1, -1)
    )
    assert one == pytest.approx(other[::-1] * [1, -1, 1, -1, 1, -1], abs=1e-9)


@pytest.mark.parametrize("cause", [{"beta": 0.2}, {"roll": 1.0}, {"yaw": 0.5}, {"flaps": (0, 0.17)}])
def test_lopsided_flight_moves_the_load_but_the_ailerons_hold_the_roll(cause):
    lift = balanced(**cause).loads.reshape(4, STRIPS)[2]
    assert np.abs(lift - lift[::-1]).max() > 0.02 * np.abs(lift).max()
    assert abs(lift @ design.STRIPS_M) < 1e-3 * np.abs(lift) @ np.abs(design.STRIPS_M)


def test_the_wings_hand_the_fuselage_just_the_force_that_accelerates_it():
    state = balanced(alpha=0.05)
    _, _, force, moment = state.loads.reshape(4, STRIPS)
    inertia_n = -2 * design.WING_MASS_KG * state.accel_m_per_s2[0, 2, 0]
    chords = design.chord_m(design.STRIPS_M[design.ON_WING])
    behind_m = 0.12 * np.average(chords, weights=chords * np.diff(design.EDGES_M)[design.ON_WING])
    tail_n = -(moment.sum() - behind_m * inertia_n) / design.TAIL_ARM_M
    fuselage_kg = design.MASS_KG - 2 * design.WING_MASS_KG
    assert force.sum() + tail_n == pytest.approx(fuselage_kg * state.accel_m_per_s2[0, 2, 0])


def test_a_wing_that_twists_more_sheds_lift_in_proportion_to_pressure():
    soft = Airframe(69e9, 8e-4, AIRFRAME.laminates * [1, 0.5, 1], np.zeros(4), np.ones(4)).structure()
    slow, fast = (
        1 - balanced(speed, structure=soft).accel_m_per_s2[0, 2, 0] / balanced(speed).accel_m_per_s2[0, 2, 0]
        for speed in (11, 22)
    )
    assert slow > 1e-3
    assert 4 < fast / slow < 4.5  # a little over 4: lift ahead of the spar feeds the twist


def test_a_data_set_is_a_seeded_latin_hypercube():
    x, y, names = data_set(40, seed=3)
    low, high = np.array([ENVELOPE[name] for name in names]).T
    assert (np.arange(40) == np.sort(((x - low) / (high - low) * 40).astype(int), axis=0).T).all()
    assert y.shape == (40, 10, 36, 6)
    assert np.array_equal(y, data_set(40, seed=3).y)
    assert not np.allclose(x, data_set(40, seed=4).x)
    draws = fields(x[:3], 30)
    assert (np.abs(y[:3] - draws.mean(axis=1)) < 5 * draws.std(axis=1)).all()


@pytest.mark.parametrize(
    ("column", "value", "cause"), [(0, 0, "airspeed"), (1, np.nan, "numbers"), (7, 0.8, "wall")]
)
def test_conditions_that_cannot_be_simulated_are_named(column, value, cause):
    x = [16, 0, 0, 0, 0, 0, 69e9, 8e-4]
    x[column] = value
    with pytest.raises(ValueError, match=cause):
        fields(x, 1)


def test_the_laminates_scatter_as_stated():
    laminates = np.array([Airframe.draw(seed).laminates for seed in range(300)])
    ratios = (laminates / list(design.LAMINATES.values())).reshape(-1, 3)
    assert ratios.mean(axis=0) == pytest.approx(1, abs=0.005)
    assert ratios.std(axis=0) == pytest.approx([0.08, 0.1, 0.1], rel=0.05)

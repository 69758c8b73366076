import shutil
from dataclasses import replace

import numpy as np
import pytest
from scipy.linalg import block_diag

from benchmarks.uav_references import stress_error
from tests.support import require
from twin import storage
from twin.errors import InputError
from twin.mechanics.shell import rectangles
from twin.mechanics.tube import Tube
from twin.mechanics.tube_bay import node_axes
from twin.mechanics.tube_deck import deck

TUBE = Tube(radius_m=0.02, rings_m=(-0.1, 0.05, 0.07, 0.2), around=24, poisson=0.3)
WALL_M = 1e-3


def nodes(tube):
    """x, y, z of the rings' nodes, each (rings, around)."""
    angles = tube.angles_rad
    rings = np.array(tube.rings_m)[:, None]
    return np.broadcast_arrays(tube.radius_m * np.sin(angles), rings, -tube.radius_m * np.cos(angles))


def saint_venant(tube, stretch=0.0, bend=0.0, twist=0.0):
    """The exact field of an axial strain `stretch + bend * z`, and of a twist in rad/m."""
    x, y, z = nodes(tube)
    nu = tube.poisson
    components = [
        -nu * stretch * x - nu * bend * x * z + twist * y * z,
        stretch * y + bend * y * z,
        -nu * stretch * z - bend / 2 * (y**2 + nu * (z**2 - x**2)) - twist * y * x,
        -bend * y - twist * x,
        twist * y - nu * bend * x,
        -twist * z,
    ]
    return np.stack(components, axis=-1)


def test_an_element_resists_everything_but_its_six_rigid_motions():
    element = rectangles(np.array([3.0]), 1.0, 0.3)
    stiffnesses = np.linalg.eigvalsh(0.1 * element.sheet[0] + 0.1**3 * element.bending[0])
    assert np.abs(stiffnesses[:6]).max() < 1e-14
    assert stiffnesses[6] > 1e-6


@pytest.mark.parametrize("around", [9, 24])
def test_rigid_motion_strains_nothing(around):
    tube = replace(TUBE, around=around)
    shift, turn = np.random.default_rng(0).normal(size=(2, 3))
    moved = shift + np.cross(turn, np.stack(nodes(tube), axis=-1))
    field = np.concatenate([moved, np.broadcast_to(turn, moved.shape)], axis=-1)
    points = [(-0.1, 0, 0), (0.0, 77, 30), (0.06, 200, 90), (0.2, -10, 135)]
    assert np.abs(tube.strain_rows(points, WALL_M) @ field.ravel()).max() < 1e-7


@pytest.mark.parametrize(("around", "tolerance"), [(12, 0.02), (25, 0.005), (72, 0.002)])
def test_bending_and_tension_give_the_beams_stress_at_every_hot_spot(around, tolerance):
    tube = replace(TUBE, around=around)
    points = tube.surface_points()
    exact = 2e-4 - 0.05 * (tube.radius_m + WALL_M / 2) * np.cos(np.radians(points[:, 1]))
    stress = tube.stress_rows(points, WALL_M) @ saint_venant(tube, stretch=2e-4, bend=0.05).ravel()
    assert np.abs(stress - exact).max() < tolerance * np.abs(exact).max()


def test_a_rosette_reads_tension_and_torsion():
    directions = np.array([0, 45, 90, 135])
    rows = replace(TUBE, around=72).strain_rows([(0.0, 33, each) for each in directions], WALL_M)
    field = saint_venant(replace(TUBE, around=72), stretch=1e-3, twist=0.1)
    # A positive twist about y carries the top backwards, against the growing angle.
    shear = -0.1 * (TUBE.radius_m + WALL_M / 2)
    sine, cosine = np.sin(np.radians(directions)), np.cos(np.radians(directions))
    exact = 1e-3 * (cosine**2 - TUBE.poisson * sine**2) + shear * sine * cosine
    # Flat facets twist as plates do, which is off by less than wall / 2 radius in the surface's shear.
    assert rows[::2] @ field.ravel() == pytest.approx(exact[::2], abs=2e-6)
    assert rows @ field.ravel() == pytest.approx(exact, abs=-shear / 2 * WALL_M / (2 * TUBE.radius_m))


def test_a_swollen_ring_bends_the_wall_as_in_shell_theory():
    tube, wall_m, swell_m = Tube(0.1, (0.0, 0.3), around=72, poisson=0.0, fineness=8), 1e-3, 1e-5
    field = np.zeros(tube.field_shape)
    field[0, :, :3] = swell_m * node_axes(tube.angles_rad)[:, 2, :3]
    decay = 3**0.25 / np.sqrt(tube.radius_m * wall_m)
    along = decay * np.linspace(0.002, 0.04, 12)
    exact = wall_m * decay**2 * swell_m * np.exp(-along) * (np.cos(along) - np.sin(along))
    stress = tube.stress_rows([(each / decay, 0) for each in along], wall_m) @ field.ravel()
    assert stress == pytest.approx(exact, abs=0.02 * exact.max())


@pytest.mark.parametrize("around", [8, 9])
def test_harmonics_equal_the_assembled_mesh_for_any_field(around):
    tube = Tube(0.02, (0.0, 0.05), around=around)
    stations, half = tube.stations_m(0), np.pi / around
    elements = rectangles(np.diff(stations), 2 * tube.radius_m * np.sin(half), tube.poisson)
    numbers = np.arange(len(stations) * around * 6).reshape(len(stations), around, 6)
    stiffness, hoop_rows, centres = np.zeros((numbers.size, numbers.size)), [], []
    for row, node in np.ndindex(len(stations) - 1, around):
        freedoms = numbers[row : row + 2, [node, (node + 1) % around]].ravel()
        middle = tube.angles_rad[node] + half
        turn = block_diag(*node_axes(np.full(4, middle)))
        local = WALL_M * elements.sheet[row] + WALL_M**3 * elements.bending[row]
        stiffness[np.ix_(freedoms, freedoms)] += turn.T @ local @ turn
        hoop_rows.append(np.zeros(numbers.size))
        hoop_rows[-1][freedoms] = (elements.stretch + WALL_M / 2 * elements.curvature)[row, 1] @ turn
        centres.append((stations[row : row + 2].mean(), np.degrees(middle), 90))
    field = np.random.default_rng(1).normal(size=tube.field_shape).ravel()
    driven, free, motion = numbers[[0, -1]].ravel(), numbers[1:-1].ravel(), np.zeros(numbers.size)
    motion[driven] = field
    motion[free] = -np.linalg.solve(stiffness[np.ix_(free, free)], stiffness[free] @ motion)
    assert tube.strain_rows(centres, WALL_M) @ field == pytest.approx(np.array(hoop_rows) @ motion, abs=1e-7)


def test_calculix_runs_every_step_of_the_deck_and_finds_the_same_stress(tmp_path):
    require(shutil.which("ccx"), "CalculiX is not installed")
    tube = replace(TUBE, around=36)
    fields = np.stack([saint_venant(tube, bend=0.05), saint_venant(tube, stretch=-1e-3, twist=0.02)])
    assert stress_error(tmp_path, tube, fields, 70e9, WALL_M) < 0.02


def test_a_title_cannot_add_a_keyword_to_the_deck():
    text = "".join(deck(TUBE, np.zeros((1, *TUBE.field_shape)), 70e9, WALL_M, ["a\n*INCLUDE, INPUT=b"]))
    assert "** a *INCLUDE, INPUT=b\n*STEP\n" in text


def test_a_tube_survives_a_model_file():
    assert storage.decode(Tube, storage.encode(TUBE, "tube", 1), "tube", 1) == TUBE


@pytest.mark.parametrize(
    ("attempt", "cause"),
    [
        (lambda: replace(TUBE, radius_m=float("nan")), "radius_m"),
        (lambda: replace(TUBE, rings_m=(0.1,)), "two or more"),
        (lambda: replace(TUBE, rings_m=(0.1, 0.0)), "rising order"),
        (lambda: replace(TUBE, rings_m=(0.0, 350.0)), "both in m"),
        (lambda: replace(TUBE, around=4), "around"),
        (lambda: replace(TUBE, poisson=0.5), "poisson"),
        (lambda: replace(TUBE, fineness=0), "fineness"),
        (lambda: TUBE.stress_rows([(0.3, 0)], WALL_M), "0.3 m is not on the tube"),
        (lambda: TUBE.strain_rows([(0, np.inf, 0)], WALL_M), "finite"),
        (lambda: TUBE.stress_rows([(0, 0)], 0.8), "wall of 0.8 m"),
        (lambda: list(deck(TUBE, np.zeros((1, 10, 36, 6)), 70e9, WALL_M)), "shape"),
        (lambda: list(deck(TUBE, np.full((1, *TUBE.field_shape), np.nan), 70e9, WALL_M)), "finite"),
    ],
)
def test_bad_input_is_named(attempt, cause):
    with pytest.raises(InputError, match=cause):
        attempt()

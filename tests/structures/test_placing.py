"""Channels, supports, damping and regions on a model."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import io, sparse

from tests.structures.beam import Beam
from twin.errors import InputError
from twin.mechanics.links import stretches
from twin.mechanics.reduction import Reduction
from twin.mechanics.structure import Matrices
from twin.mechanics.structure_file import read_structure

BEAM = Beam()
SENSOR = '[sensors]\na = { node = 5, direction = "-z", quantity = "acceleration" }\n'


def read(tmp_path, text, beam=BEAM, **options):
    return read_structure(beam.write(tmp_path, text, **options))


def modes_of(structure):
    return Reduction(structure.matrices, 0.01).modes(structure.load_patterns())


def test_millimetres_and_tonnes_come_to_si(tmp_path):
    matrices = read(tmp_path, SENSOR, mm=True).matrices
    for found, true in zip((matrices.mass, matrices.stiffness), BEAM.matrices(), strict=True):
        np.testing.assert_allclose(found.toarray(), true[2:, 2:], rtol=1e-12, atol=1e-9)


@pytest.mark.parametrize("elements", [10, 250])
@pytest.mark.parametrize(("clamped", "rigid", "root"), [(True, 0, 1.875104), (False, 2, 4.730041)])
def test_the_first_elastic_mode_has_its_closed_form(tmp_path, elements, clamped, rigid, root):
    modes = modes_of(read(tmp_path, SENSOR, Beam(elements, clamped=clamped)))
    assert modes.rigid == rigid
    assert modes.angular_frequencies_rad_s[rigid] == pytest.approx((root / 1.5) ** 2 * 200**0.5, rel=1e-4)


def test_static_correction_keeps_the_flexibility_under_a_load_when_few_dofs_have_mass():
    stiffness = sparse.diags_array([-1e6, 2e6, -1e6], offsets=[-1, 0, 1], shape=(599, 599), format="csc")
    matrices = Matrices(
        sparse.diags_array(np.arange(599) % 50 == 0, format="csc", dtype=float), 0 * stiffness, stiffness
    )
    modes = Reduction(matrices, 0.01).modes(matrices.unit_vectors([274]))
    assert modes.shapes[274] @ modes.receptance(0).real @ modes.shapes[274] == pytest.approx(
        275 * 325 / 600e6
    )


@pytest.mark.parametrize("damping", ["ratio = [0.03, 0.02]", "rayleigh = [0.5, 1e-4]"])
def test_modal_and_rayleigh_damping(tmp_path, damping):
    modes = modes_of(read(tmp_path, f"damping = {{ {damping} }}\n{SENSOR}"))
    omega = modes.angular_frequencies_rad_s[:3]
    expected = [0.03, 0.02, 0.02] if "ratio" in damping else 0.25 / omega + 0.5e-4 * omega
    np.testing.assert_allclose(np.diag(modes.damping_per_s)[:3] / (2 * omega), expected)


@pytest.mark.parametrize(
    ("entry", "weights", "unit"),
    [
        ('node = 5, direction = " Z- ", quantity = "Velocity"', {"z5": -1}, "m/s"),
        ('Node = "5", Direction = "UR2", quantity = "displacement"', {"ry5": 1}, "rad"),
        ('dof = 9, quantity = "acceleration"', {"z5": 1}, "m/s2"),
        ('between = [4, 5], direction = "z", quantity = "displacement"', {"z4": -1, "z5": 1}, "m"),
        ('between = [1, 2], direction = "z", length_m = 0.5, quantity = "strain"', {"z2": 2e6}, "um/m"),
        ('weights = [[9, 2], [5, "-ry", 3]], quantity = "strain"', {"z5": 2e6, "ry5": -3e6}, "um/m"),
    ],
)
def test_a_sensor_is_weights_on_dofs(tmp_path, entry, weights, unit):
    structure = read(tmp_path, f"[sensors]\ns = {{ {entry} }}")
    np.testing.assert_allclose(
        structure.patterns(structure.sensors.values())[:, 0], BEAM.weights(**weights)[2:]
    )
    assert structure.units == {"s": unit}


def test_a_gauge_takes_its_length_and_direction_from_the_mesh(tmp_path):
    for name in "km":
        io.mmwrite(tmp_path / f"{name}.mtx", sparse.eye_array(6))
    (tmp_path / "nodes.csv").write_text("1,0,0,0\n2,30,40,0\n")
    (tmp_path / "s.toml").write_text(
        'stiffness = "k.mtx"\nmass = "m.mtx"\nmesh = "nodes.csv"\nunits = "N, mm, s"\n'
        'sensors.s = { between = [2, 1], quantity = "strain" }'
    )
    structure = read_structure(tmp_path / "s.toml")
    stretched_m = 1e-4 * np.array([0, 0, 0, 0.03, 0.04, 0])
    assert stretched_m @ structure.patterns(structure.sensors.values()) == pytest.approx(100)


@pytest.mark.parametrize(
    "region", ["nodes = [4, 5, 6]", "boundary_nodes = [4, 6]", "boundary = [7, 8, 11, 12]"]
)
def test_a_beams_links_hold_the_strain_energy_of_its_elements(tmp_path, region):
    structure = read(tmp_path, f'{SENSOR}[[regions]]\nname = "joint"\n{region}')
    assert structure.layout.nodes[structure.regions[0].dofs].tolist() == [4, 4, 5, 5, 6, 6]
    own = sum(BEAM.matrices()[1] - replace(BEAM, softened=(e, 1)).matrices()[1] for e in (4, 5))[2:, 2:]
    shape = modes_of(structure).shapes[:, 2]
    (link,) = stretches(structure, structure.regions[0], shape[:, None]).T
    np.testing.assert_allclose(np.abs(link), np.abs(own @ shape) / np.abs(own @ shape).max(), atol=1e-7)


def test_a_mesh_in_another_unit_is_refused(tmp_path):
    path = BEAM.write(tmp_path, f'{SENSOR}[[regions]]\nname = "joint"\nnodes = [4, 5]')
    (tmp_path / "beam.inp").write_text("*NODE\n" + "".join(f"{n + 1}, {150 * n}\n" for n in range(11)))
    structure = read_structure(path)
    with pytest.raises(InputError, match="does not fit the matrices"):
        stretches(structure, structure.regions[0], modes_of(structure).shapes)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("node = 5", "node = 50", "'a': the model has no node 50"),
        ("node = 5", "node = 1", "node 1 does not move in z"),
        ('"-z"', '"y"', "does not move in y; its free DOFs are 5.z, 5.ry"),
        ('"-z"', '"up"', "'up' is no direction"),
        ('direction = "-z", ', "", "needs a `direction`"),
        ("node = 5", "node = 5, dof = 9", "just one of"),
        ("acceleration", "strain", "just one of `between`, `weights`"),
        ("nodes = [1]", 'nodes = "Root"', "no node set 'Root'"),
        ("nodes = [1]", "nodes = [99]", "a support names node 99"),
        ("mesh =", 'units = "furlongs"\nmesh =', "must be SI or one of"),
        ("mesh =", "damping = { ratio = 2 }\nmesh =", "less than 1"),
        ('mass = "beam_MASS1.mtx"', "", "mass is missing"),
    ],
)
def test_a_faulty_entry_names_the_cause(tmp_path, old, new, cause):
    path = BEAM.write(tmp_path, SENSOR)
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(InputError, match=cause):
        read_structure(path)

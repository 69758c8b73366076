import numpy as np
import pytest
from scipy import sparse

from simulators.rod import Rod
from twin.errors import InputError
from twin.mechanics.blocks import block_diagonal
from twin.mechanics.links import MOST_LINKS, stretches
from twin.mechanics.reduction import Reduction
from twin.mechanics.regions import enclosed_dofs
from twin.mechanics.sampling import Band, sample_modes
from twin.mechanics.structure import Matrices
from twin.mechanics.structure_file import read_structure


def matrices_of(rod):
    return Matrices(*map(sparse.csc_array, rod.matrices()))


@pytest.mark.parametrize("nodes", [64, 1500])
def test_frequencies_match_the_closed_form_on_the_dense_and_the_sparse_path(nodes):
    rod = Rod(nodes=nodes, spring_n_per_m=10_000.0 * nodes)
    matrices = matrices_of(rod)
    modes = Reduction(matrices, 0.1).modes(matrices.unit_vectors([nodes - 1]))
    angles = (2 * np.arange(1, 21) - 1) * np.pi / (4 * nodes + 2)
    expected = 2 * np.sqrt(rod.spring_n_per_m * nodes / rod.mass_kg) * np.sin(angles)
    np.testing.assert_allclose(modes.angular_frequencies_rad_s[:20], expected, rtol=1e-7)
    tip_m_per_n = modes.shapes[-1] @ modes.receptance(0).real @ modes.shapes[-1]
    assert tip_m_per_n == pytest.approx(nodes / rod.spring_n_per_m, rel=1e-6)


@pytest.mark.parametrize(("order", "tolerance"), [(0, 0.002), (1, 0.01), (2, 0.03)])
def test_the_sampled_model_has_the_continuous_frequency_response(order, tolerance):
    matrices, hz = matrices_of(Rod()), np.linspace(5, 400, 80)
    load, probe = matrices.unit_vectors([63]), matrices.unit_vectors([21])
    system = sample_modes(
        Reduction(matrices, 0.1).modes(load), 20, load, probe, np.array([order]), Band(2048, hz, hz**0)
    )
    transition = sparse.block_diag(system.blocks).toarray()
    exact, sampled = [], []
    for s in 2j * np.pi * hz:
        dynamic = (matrices.stiffness + s * matrices.damping + s**2 * matrices.mass).toarray()
        exact.append(s**order * np.linalg.solve(dynamic, load)[21, 0])
        z = np.exp(s / 2048)
        modal = system.readout @ np.linalg.solve(z * np.eye(40) - transition, system.drive)
        sampled.append(modal[0, 0] + system.taps[:, 0, 0] @ z ** -np.arange(3.0))
    assert np.linalg.norm(np.subtract(sampled, exact)) < tolerance * np.linalg.norm(exact)


def test_block_diagonal_form_reproduces_the_matrix():
    transition = np.random.default_rng(0).normal(size=(12, 12))
    blocks, basis = block_diagonal(transition)
    np.testing.assert_allclose(
        basis @ sparse.block_diag(blocks) @ np.linalg.inv(basis), transition, atol=1e-10
    )


def test_a_region_is_what_its_boundary_encloses(tmp_path):
    structure = read_structure(Rod().write_structure(tmp_path))
    assert structure.regions[0].dofs.tolist() == list(range(15, 22))
    assert stretches(structure, structure.regions[0], np.eye(64)).shape == (64, 6)


def test_a_long_region_becomes_a_short_chain(tmp_path):
    structure = read_structure(Rod(joint=(10, 50)).write_structure(tmp_path))
    links = stretches(structure, structure.regions[0], np.eye(64))
    assert links.shape[1] == MOST_LINKS
    assert np.flatnonzero(links.sum(axis=1)).tolist() == [9, 49]


def test_on_a_ring_the_region_is_the_short_way_round():
    ring = sparse.csc_array(2 * np.eye(20) - np.roll(np.eye(20), 1, 0) - np.roll(np.eye(20), -1, 0))
    assert enclosed_dofs(Matrices(ring, ring, ring), "seam", (2, 17)) == (0, 1, 18, 19)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("dof = 64", "dof = 65", "DOF 65"),
        ("velocity", "speed", "quantity"),
        ("K.mtx", "absent.mtx", "absent.mtx"),
        ("K.mtx", "structure.toml", "Matrix Market"),
        ("[loads]", "[laods]", "laods"),
        ("x22 =", "force =", "used twice"),
        ("mass =", "mass", "line 1"),
    ],
)
def test_a_faulty_structure_file_names_the_cause(tmp_path, old, new, cause):
    path = Rod().write_structure(tmp_path)
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(InputError, match=cause):
        read_structure(path)


def test_one_triangle_of_a_matrix_is_refused(tmp_path):
    path = Rod().write_structure(tmp_path)
    (tmp_path / "K.mtx").write_text((tmp_path / "K.mtx").read_text().replace("symmetric", "general"))
    with pytest.raises(InputError, match="not symmetric"):
        read_structure(path)

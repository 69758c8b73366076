"""Files that other programs wrote, against the values that their catalogue gives."""

import numpy as np
import pytest

from twin.errors import InputError
from twin.mechanics.matrices.files import read_matrix
from twin.mechanics.reduction import Reduction
from twin.mechanics.structure_file import read_structure

SENSOR = '[sensors]\na = { dof = 3, quantity = "acceleration" }\n'


@pytest.fixture
def fe(shared):
    return shared / "data/fe"


def model(tmp_path, stiffness, mass):
    (tmp_path / "s.toml").write_text(f"stiffness = '{stiffness}'\nmass = '{mass}'\n{SENSOR}")
    structure = read_structure(tmp_path / "s.toml")
    return structure, Reduction(structure.matrices, 0.01).modes(structure.load_patterns())


def dense(path, name=None):
    return read_matrix(path, name).matrix.toarray()


def test_lund(fe, tmp_path):
    a, b = dense(fe / "lund/lund_a.mtx"), dense(fe / "lund/lund_b.rsa")
    assert a.shape == b.shape == (147, 147)
    assert (np.count_nonzero(np.tril(a)), np.count_nonzero(np.tril(b))) == (1298, 1294)
    assert (a[0, 0], b[0, 0]) == (7.5e7, 765.30615)
    np.testing.assert_array_equal(dense(fe / "lund/lund_a.rsa"), a)
    squares = (
        model(tmp_path, fe / "lund/lund_a.mtx", fe / "lund/lund_b.rsa")[1].angular_frequencies_rad_s ** 2
    )
    np.testing.assert_allclose(
        squares[[0, 1, 2, -1]], [208.236650, 574.256138, 1399.127922, 2204623.635], 1e-8
    )


def test_an_abaqus_beam_with_an_internal_node_and_a_singular_mass(fe, tmp_path):
    structure, modes = model(tmp_path, fe / "abaqus/model_STIF1.mtx", fe / "abaqus/model_MASS1.mtx")
    stiffness, mass = structure.matrices.stiffness.toarray(), structure.matrices.mass.toarray()
    assert structure.layout.nodes.tolist() == [-1] * 2 + [1] * 6 + [2] * 6
    assert (stiffness[0, 0], mass[0, 0]) == (9.999999999999946e6, 6.187500000000051)
    assert np.count_nonzero(np.tril(stiffness)) == 33 and (stiffness == stiffness.T).all()
    assert (np.linalg.matrix_rank(stiffness), np.linalg.matrix_rank(mass)) == (8, 11)
    elastic = modes.only(np.arange(modes.rigid, 11))
    inertia = mass @ elastic.shapes * elastic.angular_frequencies_rad_s**2
    assert modes.rigid == 6
    np.testing.assert_allclose(stiffness @ elastic.shapes, inertia, atol=1e-7 * np.abs(inertia).max())


def test_a_free_calculix_solid_with_a_singular_mass(fe, tmp_path):
    structure, modes = model(tmp_path, fe / "calculix/calculix.sti", fe / "calculix/calculix.mas")
    stiffness, mass = structure.matrices.stiffness, structure.matrices.mass
    assert structure.layout.labels.shape == (783, 2) and structure.layout.name(2) == "1.z"
    assert (stiffness[0, 0], mass[0, 0]) == pytest.approx((8.46955128e10, 54.16666667), rel=1e-9)
    assert np.linalg.matrix_rank(mass.toarray(), 1e-8, hermitian=True) == 594
    assert modes.rigid == 6
    hz = modes.angular_frequencies_rad_s[6:10] / (2 * np.pi)
    np.testing.assert_allclose(hz, [79.184, 112.301, 171.662, 201.716], atol=6e-4)


def test_op4_dense_sparse_and_binary_agree(fe):
    names = "EYE10, EYE5CD, LOW, NULL, RND1CD, RND1CS, RND1RD, RND1RS, STRINGS"
    with pytest.raises(InputError, match=f"it holds {names}; choose one"):
        read_matrix(fe / "nastran/mat_t_dn.op4", initial="k")
    np.testing.assert_array_equal(dense(fe / "nastran/mat_t_dn.op4", "EYE10"), np.eye(10))
    np.testing.assert_array_equal(dense(fe / "nastran/mat_t_dn.op4", "eye5cd"), (1j - 1) * np.eye(5))
    for name in names.split(", "):
        first, *others = (dense(fe / f"nastran/mat_{kind}.op4", name) for kind in ("t_dn", "t_s1", "b_dn"))
        np.testing.assert_allclose(others, [first, first], rtol=1e-6)


def test_op4_stiffness_of_a_plate(fe):
    text, binary = (
        dense(fe / "nastran/testplate_kgg_ascii.op4", "KGG"),
        dense(fe / "nastran/testplate_kgg.op4"),
    )
    assert text.shape == (726, 726) and text[0, 0] == 1.111537687e8
    np.testing.assert_allclose(binary, text, rtol=1e-9)
    np.testing.assert_allclose(text, text.T, atol=1e-9 * text.max())

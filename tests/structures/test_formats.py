"""Each format's other forms, written here after its documentation or by its own library."""

import numpy as np
import pytest
from pyyeti.nastran import op4
from scipy import io, sparse

from tests.structures.beam import RATIO, Beam
from twin.errors import InputError
from twin.mechanics import factor
from twin.mechanics.matrices.files import read_matrix
from twin.mechanics.matrices.meshes import read_mesh
from twin.mechanics.matrices.node_lists import read_labels
from twin.mechanics.matrices.universal import read_shapes
from twin.mechanics.structure_file import read_structure

MATRIX = np.array([[4.0, -1.5, 0], [-1.5, 2e-120, 0], [0, 0, 250]])
SENSOR = '[sensors]\na = { node = 20, direction = "y", quantity = "acceleration" }\n'
BOEING = "Title\n{:14}{:14}{:14}{:14}{}\nrsa           3  3  4  0\n(4I1)           (2I2)           {}\n{}"
TEXTS = {
    "fields that touch, and a D": BOEING.format(
        5, 1, 2, 2, "", "(2D10.3)", "1345\n 1 2\n 2 3\n 0.400D+01-0.150d+01\n 0.200-119 0.250D+03\n"
    ),
    "a scale factor and a right-hand side": BOEING.format(
        6,
        1,
        2,
        1,
        " 1",
        "(1P,4E11.3) (3E9.1)",
        "F  1  0\n1345\n 1 2\n 2 3\n     40.000 -1.500E+00  2.000-120  2.500E+02\n  1.0E+00\n",
    ),
    "Abaqus coordinates": "1 1  4.0\n1 2 -1.5\n2 1 -1.5\n2 2  2e-120\n3 3  250\n",
    "one triangle, with a comment": "\ufeff** K\n1, 1, 4\n\n2, 1, -1.5\n2, 2, 2E-120\n3, 3, 2.5E+02\n",
    "Abaqus nodes, in another order": "7,1, 7,1, 250.\n-2,1, 5,6, -1.5\n5,6, 5,6, 2e-120\n-2,1, -2,1, 4.\n",
    "a dense array": "%%MatrixMarket matrix array real symmetric\n% K\n3 3\n4\n-1.5\n0\n2e-120\n0\n250\n",
}


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("text", TEXTS.values(), ids=TEXTS)
def test_text_forms(tmp_path, text, newline):
    (tmp_path / "k.txt").write_text(text, "utf-8", newline=newline)
    np.testing.assert_allclose(read_matrix(tmp_path / "k.txt").matrix.toarray(), MATRIX, rtol=1e-15)


def test_an_unsymmetric_harwell_boeing_file_from_scipy(tmp_path):
    matrix = sparse.random_array(
        (40, 40), density=0.2, format="csc", rng=0, data_sampler=np.random.default_rng(0).normal
    )
    io.hb_write(tmp_path / "k.rua", matrix)
    np.testing.assert_allclose(read_matrix(tmp_path / "k.rua").matrix.toarray(), matrix.toarray(), rtol=1e-14)


@pytest.mark.parametrize("layout", ["dense", "bigmat", "nonbigmat"])
@pytest.mark.parametrize("form", [{"binary": False}, {"endian": "<"}, {"endian": ">"}])
def test_op4_with_both_matrices_and_the_grids_of_its_deck(tmp_path, layout, form):
    stiffness = np.diag([1.0, 2, 3, 0, 0, 0, 7, 8, 9, 0, 0, 0])
    op4.write(str(tmp_path / "m.op4"), {"kgg": stiffness, "mgg": stiffness / 2}, sparse=layout, **form)
    (tmp_path / "m.bdf").write_text("BEGIN BULK\nGRID,20,,1.,0.,0.\nGRID,10,,0.,0.,0.\n")
    (tmp_path / "s.toml").write_text(
        'stiffness = "m.op4"\nmass = { file = "m.op4", name = "MGG" }\nmesh = "m.bdf"\n' + SENSOR
    )
    structure = read_structure(tmp_path / "s.toml")
    assert structure.matrices.mass.diagonal().tolist() == [0.5, 1, 1.5, 3.5, 4, 4.5]
    assert structure.matrices.stiffness.diagonal()[structure.sensors["a"].dofs] == 8


def test_abaqus_marks_a_held_dof_and_leaves_out_a_massless_one(tmp_path):
    (tmp_path / "k.mtx").write_text("10,2, 10,2, 1e36\n20,2, 10,2, -5\n20,2, 20,2, 5\n20,6, 20,6, 7\n")
    (tmp_path / "m.mtx").write_text("10,2, 10,2, 1\n20,2, 20,2, 2\n")
    (tmp_path / "s.toml").write_text('stiffness = "k.mtx"\nmass = "m.mtx"\n' + SENSOR)
    matrices = read_structure(tmp_path / "s.toml").matrices
    assert (matrices.stiffness.toarray().tolist(), matrices.mass.diagonal().tolist()) == (
        [[5, 0], [0, 7]],
        [2, 0],
    )


@pytest.mark.parametrize(
    "text",
    ["7.1\n7.3\n9.1\n9.3\n", "\ufeffNode;Dir\n7;X\n7; uz\n\n9;T1\n9;3\n", "7 13 # root\n9\t13\n", "7\n9\n"],
)
def test_lists_of_nodes(tmp_path, text):
    (tmp_path / "nodes").write_text(text, "utf-8")
    assert read_labels(tmp_path / "nodes", [1, 3], 4).tolist() == [[7, 1], [7, 3], [9, 1], [9, 3]]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.inp", "** c\n*NODE, NSET=All\n 1, 1.5e-3, -2., 0\n2,4,5,6\n*Node Print\nU\n*ELEMENT\n1,1,2\n"),
        (
            "a.bdf",
            f"$ c\nGRID    1               1.5-3   -2.\n"
            f"GRID*   {2:16}{'':16}{'4.':>16}{'.5+1':>16}\n*       {'6.D0':>16}\n",
        ),
        ("a.csv", "Nodes\nid;x;y;z\n1;0,0015;-2;0\n2;4;5;6\n"),
        (
            "a.unv",
            "    -1\n    15\n"
            + "".join(
                f"{n:10}{0:10}{0:10}{8:10}{x:13.5E}{y:13.5E}{z:13.5E}\n"
                for n, x, y, z in [(1, 1.5e-3, -2, 0), (2, 4, 5, 6)]
            )
            + "    -1\n",
        ),
    ],
)
def test_meshes(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    assert read_mesh(tmp_path / name).points == {1: (1.5e-3, -2, 0), 2: (4, 5, 6)}


def test_node_sets_and_includes(tmp_path):
    (tmp_path / "all.msh").write_text("*NODE\n1,0,0,0\n*NSET,NSET=Odd,GENERATE\n1,5,2\n")
    (tmp_path / "a.inp").write_text("*INCLUDE, INPUT=all.msh\n*Nset, nset=Both\nodd, 8,\n")
    assert read_mesh(tmp_path / "a.inp").sets == {"odd": [1, 3, 5], "both": [1, 3, 5, 8]}


@pytest.mark.parametrize("factors", [np.array([2.0, -0.1, 30]), np.array([2j, 0.1 - 0.1j, -30 + 1j])])
def test_real_and_complex_shapes_come_to_unit_modal_mass(tmp_path, factors):
    Beam().write_shapes(tmp_path / "m.uff", 3, factors, np.abs(factors) ** 2, np.iscomplexobj(factors))
    read, (omega, shapes) = read_shapes(tmp_path / "m.uff"), Beam().modes()
    assert read.labels.tolist() == [[node, 3] for node in range(2, 12)]
    np.testing.assert_allclose(
        [read.frequencies_hz, read.damping_ratios], [omega[:3] / 2 / np.pi, [RATIO] * 3], 1e-4
    )
    np.testing.assert_allclose(read.shapes / read.shapes[0], shapes[2::2, :3] / shapes[2, :3], atol=1e-3)
    np.testing.assert_allclose(np.abs(read.shapes[-1]), np.abs(shapes[-2, :3]), 1e-4)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("%%MatrixMarket matrix coordinate real symmetric\n3000000 3000000 1\n", "limit of 2,000,000 DOFs"),
        ("%%MatrixMarket matrix array real general\n90000 90000\n", "limit of 70,000,000"),
        ("1 1 1.0\n900000000 900000000 1.0\n", "limit of 2,000,000 DOFs"),
        ("T\n1 1 1 1\nRSA 9 9 900000000\n(4I1) (2I2) (2E9.1)\n", "limit of 70,000,000"),
        (TEXTS["fields that touch, and a D"][:-22], "ends before its last entry"),
        (TEXTS["fields that touch, and a D"].replace("rsa", "rse"), "real and assembled"),
        ("0 0 1.0\n", "count from 1"),
        ("1 1 1.0\n2 2\n", "row 2"),
        (
            "       2       2       6       2KGG     1P,3E23.16\n       1       1       2\n",
            "k.txt cannot be read",
        ),
        ("", "not a matrix"),
    ],
)
def test_a_faulty_or_huge_file_names_the_cause(tmp_path, text, cause):
    (tmp_path / "k.txt").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_matrix(tmp_path / "k.txt")


def test_a_factor_is_counted_before_it_is_computed(monkeypatch):
    full = sparse.csc_array(np.eye(30) + 0.01)
    monkeypatch.setattr(factor, "MOST_FACTOR_ENTRIES", 440)
    with pytest.raises(InputError, match="limit of 440 entries"):
        factor.factorised(full)
    chain = sparse.diags_array([-1.0, 3, -1], offsets=[-1, 0, 1], shape=(100, 100), format="csc")
    np.testing.assert_allclose(chain @ factor.factorised(chain)(np.ones(100)), 1)

import json
import os

import numpy as np
import pytest

from tests.generator.laws import LAWS
from tests.support import run_twin
from twin.errors import InputError
from twin.fleet.data import read_conditions, read_data_set, write_array


def test_sample_writes_fields_warns_and_needs_no_torch(wing, wing_path, tmp_path):
    x = np.zeros((4, 8))
    x[0, 1] = 2
    np.save(tmp_path / "x.npy", x)
    arguments = ("fleet", "sample", wing_path, tmp_path / "x.npy", "--draws", 7, "--out", tmp_path / "y.npy")
    result = run_twin(*arguments, "--seed", 5, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    np.testing.assert_allclose(np.load(tmp_path / "y.npy"), wing.sample(x, 7, 5), rtol=1e-4, atol=1e-3)
    assert "25 % of the rows lie outside" in result.stderr
    assert "alpha 25 %" in result.stderr
    assert " numpy\n" in result.stderr
    assert " torch\n" not in result.stderr


def test_judge_prints_json_and_writes_its_plots(wing_path, tmp_path):
    x, y = LAWS["wing"].states(3, 5, 200)
    np.savez(tmp_path / "<b>.npz", x=x, y=y)
    result = run_twin(
        "fleet", "judge", wing_path, tmp_path / "<b>.npz", "--json", "--report", tmp_path / "r.html"
    )
    scores, page = json.loads(result.stdout), (tmp_path / "r.html").read_text()
    assert (scores["states"], scores["draws"]) == (5, 200)
    assert scores["conditional_mean_error"] < 0.25
    assert page.count("data:image/png") == 2
    assert "<b>" not in page


def test_conditions_may_be_one_row_or_named_in_another_order(wing, tmp_path):
    row = np.linspace(-0.5, 0.5, 8)
    np.save(tmp_path / "row.npy", row)
    np.savez(tmp_path / "named.npz", x=row[None, ::-1], names=np.array(wing.names[::-1], dtype=bytes))
    for name in ("row.npy", "named.npz"):
        np.testing.assert_array_equal(read_conditions(tmp_path / name, wing), [row])
    np.save(tmp_path / "row.npy", row[:7])
    with pytest.raises(InputError, match=r"needs \(rows, 8\): a column for each of speed, alpha"):
        read_conditions(tmp_path / "row.npy", wing)


@pytest.mark.parametrize(
    ("arrays", "cut", "message"),
    [
        ({"x": [1], "Y": [1]}, None, "has no array y; it holds x, Y"),
        ({"x": [1], "y": [1], "names": np.array(["a"], object)}, None, "Python objects"),
        ({"x": [1], "y": [1], "names": [1]}, None, "must be text"),
        ({"x": [1], "y": [1]}, 200, "damaged or cut short"),
        ({"x": [1], "y": [1]}, 0, "not a NumPy file"),
    ],
)
def test_bad_data_sets_are_named(tmp_path, arrays, cut, message):
    np.savez(path := tmp_path / "data.npz", **arrays)
    path.write_bytes(path.read_bytes()[:cut])
    with pytest.raises(InputError, match=message):
        read_data_set(path)


def test_more_fields_than_the_disk_holds_are_refused(tmp_path):
    with pytest.raises(InputError, match="GB are free"):
        write_array(tmp_path / "y.npy", (10**9, 10**9), np.dtype(np.float32), [])
    assert not list(tmp_path.iterdir())

import json

import pytest

from tests.support import run_twin


def test_json_counts_rows_skips_missing_values_and_warns_of_a_cut(tmp_path):
    (tmp_path / "a.csv").write_text("time,force [N],dead\n0,,nan\n0.5,3,nan\n1,-4,nan\n2.5,1,nan\n3,")
    result = run_twin("inspect", tmp_path / "a.csv", "--json")
    force = {"unit": "N", "first": 3, "mean": 0, "rms": pytest.approx((26 / 3) ** 0.5), "missing": 1}
    dead = {"unit": None, "first": None, "mean": None, "rms": None, "missing": 4}
    assert json.loads(result.stdout) == {"rate": 2, "samples": 4, "channels": {"force": force, "dead": dead}}
    assert "cut short" in result.stderr


def test_the_table_shows_names_as_text(tmp_path):
    (tmp_path / "a.csv").write_text("[bold]a\x1b[2J,b\n1.5,2\n")
    shown = run_twin("inspect", tmp_path / "a.csv", "--rate", 10).stdout
    assert "1 samples at 10 Hz" in shown
    assert r"[bold]a\x1b[2J" in shown


def test_a_missing_file_is_bad_input(tmp_path):
    assert "none.csv: no such file" in run_twin("inspect", tmp_path / "none.csv", status=2).stderr

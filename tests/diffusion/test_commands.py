import json
import os
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.diffusion.references import relative_error, without_subtraction
from tests.support import run_twin


def test_a_field_is_written_and_solved_without_numba_or_torch(tmp_path):
    run_twin(
        "multiscale",
        "field",
        "--kind=two-phase",
        "--contrast=1000",
        "--size=37x23",
        "--out=a.npy",
        cwd=tmp_path,
    )
    listing_imports = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    result = run_twin(
        "multiscale", "solve", "a.npy", "--out", "u.npy", "--json", cwd=tmp_path, env=listing_imports
    )
    report = json.loads(result.stdout)
    error = relative_error(np.load(tmp_path / "u.npy"), without_subtraction(np.load(tmp_path / "a.npy")))
    assert error <= report["error"] <= report["tolerance"] == 0.01
    assert (report["method"], report["nodes"], report["met"]) == ("fine", [38, 24], True)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "numpy" in imported and not imported & {"numba", "torch", "scipy"}


def test_an_image_is_solved_with_its_sides_and_drawn(tmp_path):
    Image.fromarray(np.repeat(np.uint8([0, 255]), 8)[:, None].repeat(6, 1)).save(tmp_path / "a.png")
    sides = "--side=all=insulated", "--side=x-low=fixed:20", "--side=x-high=flux:3"
    options = "--phases", 1, 4, "--source", 0, "--method", "msfem", "--cell", 5, "--plot", "u.png"
    result = run_twin("multiscale", "solve", "a.png", "--out", "u.csv", *sides, *options, cwd=tmp_path)
    assert np.loadtxt(tmp_path / "u.csv", delimiter=",")[-1] == pytest.approx(20 + 3 * (0.5 + 0.5 / 4))
    assert "by msfem" in result.stdout and "warning" not in result.stderr
    assert Image.open(tmp_path / "u.png").width > 500


def test_a_bad_field_is_refused_and_nothing_is_written(tmp_path):
    np.save(tmp_path / "a.npy", 1 - np.eye(4, k=3))
    result = run_twin("multiscale", "solve", "a.npy", "--out", "u.npy", status=2, cwd=tmp_path)
    assert "zero at [0, 3]" in result.stderr and not (tmp_path / "u.npy").exists()


def test_propagate_reports_writes_and_draws(tmp_path):
    options = "--size", 48, "--budget", 150, "--threshold", 0.08, "--at", 0.5, 0.5
    result = run_twin(
        "multiscale", "propagate", *options, "--json", "--out=p.npz", "--plot=p.png", cwd=tmp_path
    )
    report, maps = json.loads(result.stdout), np.load(tmp_path / "p.npz")
    middle = len(maps["x"]) // 2
    assert report["mean"]["low"] < maps["mean"][middle, middle] < report["mean"]["high"]
    (chance,) = report["exceedance"]
    assert chance["low"] < np.interp(0.08, maps["thresholds"], maps["exceedance"]) < chance["high"]
    assert Image.open(tmp_path / "p.png").width > 500


def test_the_python_example_runs():
    page = (Path(__file__).parents[2] / "docs" / "multiscale.md").read_text(encoding="utf-8")
    names = {}
    exec(page.split("```python")[1].split("```")[0], names)
    assert 20 < names["u"].max() < 21
    assert 0.05 < names["result"].exceedance.value[0] < 0.95

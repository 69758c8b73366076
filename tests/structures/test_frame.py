"""A bolted frame that CalculiX builds and solves."""

import json
import re
import shutil

import numpy as np
import pytest

from simulators.frame import JOINTS, RATE_HZ, PortalFrame, Rig
from simulators.frame.rig import eigenmodes
from tests.support import require, run_twin
from twin.mechanics.reduction import Reduction
from twin.mechanics.structure_file import read_structure
from twin.writers import write_frames

FRAME = PortalFrame(brick_mm=120)


@pytest.fixture(autouse=True)
def calculix():
    require(shutil.which("ccx"), "CalculiX is not installed")


def test_supports_named_in_the_file_give_the_frequencies_of_calculix(tmp_path):
    PortalFrame(brick_mm=120, clamped=False).solve(tmp_path, "*FREQUENCY, SOLVER=MATRIXSTORAGE")
    (tmp_path / "s.toml").write_text(
        'stiffness = "frame.sti"\nmass = "frame.mas"\nmesh = "frame.inp"\nunits = "mm-t-s"\n'
        'supports = [{ nodes = "Ground", directions = "xyz" }]\n'
        'sensors.a = { node = 50, direction = "x", quantity = "acceleration" }'
    )
    structure = read_structure(tmp_path / "s.toml")
    omega = Reduction(structure.matrices, 0.1).modes(structure.load_patterns()).angular_frequencies_rad_s
    np.testing.assert_allclose(omega[:30] / (2 * np.pi), eigenmodes(FRAME).frequencies_hz[:30], rtol=1e-5)


def test_accelerometers_alone_find_which_joint_has_loosened(tmp_path):
    rig, files = Rig("ambient", FRAME), [tmp_path / f"{seed}.parquet" for seed in range(5)]
    runs = [(50,), (60,), *((20, joint, 0.3, 5) for joint in JOINTS)]
    for seed, (seconds, *damage) in enumerate(runs):
        write_frames(files[seed], rig.record(seconds, seed, *damage).frames(1 << 16), RATE_HZ)
    run_twin("fit", files[0], "--structure", rig.write_structure(tmp_path), "--out", tmp_path / "m.twin")
    healthy, *loose = map(
        json.loads, run_twin("replay", tmp_path / "m.twin", *files[1:], "--json").stdout.splitlines()
    )
    assert healthy["verdict"] == "healthy" and not healthy["alarms"]
    for joint, line in zip(JOINTS, loose, strict=True):
        (alarm,) = line["alarms"]
        (located,) = (each["detail"] for each in alarm["evidence"] if each["test"] == "score: regions")
        assert 5 < alarm["t"] < 15 and located.startswith(f"{joint} stiffness down")
        assert re.findall("|".join(JOINTS), alarm["message"])[0] == joint

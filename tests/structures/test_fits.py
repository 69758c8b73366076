"""Twins of a beam whose model is 4 % off in frequency, from each kind of load and sensor."""

from dataclasses import replace

import numpy as np
import pytest

import twin
from tests.structures.beam import Beam

TRUE, BELIEVED = Beam(), Beam(rigidity_n_m2=432.0)
at = TRUE.weights
ACCELEROMETERS = {"a4": (at(z4=1), 2), "a7": (at(z7=-1), 2), "a11": (at(z11=1), 2)}
SENSORS = """
[sensors]
a4 = { node = 4, direction = "z", quantity = "acceleration" }
a7 = { node = 7, direction = "-Z", quantity = "acceleration" }
a11 = { node = 11, direction = 3, quantity = "acceleration" }
"""
GAUGE = 'gauge = { weights = [[2, "ry", -0.04], [3, "ry", 0.04]], quantity = "strain" }\n'
SHAKER = '[loads]\nforce = { node = 10, direction = "z" }\n'
BASE = '[loads]\nground = { base = "z" }\n'
VIRTUAL = '[virtual]\nv9 = { node = 9, direction = "z", quantity = "acceleration" }\n'
REGIONS = '[[regions]]\nname = "root"\nnodes = [1, 2]\n[[regions]]\nname = "middle"\nnodes = [6, 7]\n'


def check(structure, loads, sensors=ACCELEROMETERS, beam=TRUE, most_error=0.08, element=6):
    """The virtual sensor is right, healthy data raises no alarm, and a softening element does."""
    model = twin.fit(beam.record(loads, sensors, 40, seed=1), structure=structure)
    healthy, softer = (
        each.record(loads, sensors | {"v9": (at(z9=1), 2)}, 40, seed=2)
        for each in (beam, replace(beam, softened=(element, 0.08)))
    )
    error = (twin.predict(model, healthy)["v9"] - healthy.channels["v9"])[1000:]
    assert error.std() < most_error * healthy.channels["v9"].std()
    assert twin.replay(model, healthy).line()["verdict"] == "healthy"
    share = np.clip(np.linspace(-1, 3, len(healthy)), 0, 1)
    channels = {
        name: each + share * (softer.channels[name] - each) for name, each in healthy.channels.items()
    }
    (alarm,) = twin.replay(model, replace(healthy, channels=channels)).line()["alarms"]
    assert alarm["kind"] == "damage" and 10 < alarm["t"] < 25
    return next(each["detail"] for each in alarm["evidence"] if each["test"] == "score: regions")


def test_a_moving_base_and_a_strain_gauge_on_a_model_in_millimetres(tmp_path):
    structure = BELIEVED.write(tmp_path, BASE + SENSORS + GAUGE + VIRTUAL + REGIONS, mm=True)
    sensors = ACCELEROMETERS | {"gauge": (at(ry2=-4e4, ry3=4e4), 0)}
    assert check(structure, {"ground": "base"}, sensors, element=1).startswith("root stiffness down")


@pytest.mark.parametrize("velocity", ["", 'v2 = { node = 2, direction = "z", quantity = "velocity" }\n'])
def test_a_free_beam(tmp_path, velocity):
    text = SHAKER + SENSORS + velocity + VIRTUAL + REGIONS
    structure, sensors = (
        replace(BELIEVED, clamped=False).write(tmp_path, text),
        ACCELEROMETERS | {"v2": (at(z2=1), 1)},
    )
    assert check(structure, {"force": at(z10=1)}, sensors, replace(TRUE, clamped=False)).startswith("middle")


def test_an_unmeasured_load_thirty_times_the_measured_one(tmp_path):
    text = SHAKER + "wind = { measured = false }\n" + SENSORS + VIRTUAL + REGIONS
    loads = {"force": at(z10=1), "_wind": at(z5=30)}
    assert check(BELIEVED.write(tmp_path, text), loads, most_error=0.15).startswith("middle")


@pytest.mark.parametrize(("table", "loads"), [(SHAKER, {"force": at(z10=1)}), (BASE, {"ground": "base"})])
def test_mode_shapes_alone_in_any_scaling(tmp_path, table, loads):
    path = BELIEVED.write(tmp_path, "")
    BELIEVED.write_shapes(tmp_path / "modes.uff", 6, [40, -0.01, 3, 900, 1, 1], [1, 0, 1, 1, 0, 1])
    regions = REGIONS.replace("[1, 2]", "[1, 2, 3]").replace("[6, 7]", "[5, 6, 7, 8]")
    path.write_text('modes = "modes.uff"\nmesh = "beam.inp"\n' + table + SENSORS + VIRTUAL + regions)
    # Shapes alone do not tell the regions apart.
    assert "stiffness down" in check(path, loads, most_error=0.1)


def test_millimetres_taken_for_metres_are_refused(tmp_path):
    structure = TRUE.write(tmp_path, SHAKER + SENSORS, mm=True)
    structure.write_text(structure.read_text().replace('units = "mm-tonne-s"', ""))
    with pytest.raises(twin.InputError, match=r"a4 is 0.00\d+ times what the matrices give.*`units`"):
        twin.fit(TRUE.record({"force": at(z10=1)}, ACCELEROMETERS, 20, seed=1), structure=structure)

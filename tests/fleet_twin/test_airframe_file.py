import numpy as np
import pytest

import twin
from simulators import uav
from twin.fleet.fitting import fleet_model
from twin.models.fleet.airframe_file import read_airframe

LOW, HIGH = np.array([uav.ENVELOPE[name] for name in uav.CONDITIONS]).T


def read(tmp_path, old="", new="", low=LOW, shape=(10, 36, 6)):
    path = uav.write_airframe(tmp_path / "airframe.toml")
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))
    return read_airframe(path, uav.CONDITIONS, low, HIGH, shape)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("[tube]", "[Tube]"),
        ("radius_m", "RADIUS_M"),
        ("alpha =", "Alpha ="),
        ("", "\ufeff"),
        ('"beta"', '" beta "'),
    ],
)
def test_it_reads_the_same_however_it_is_typed(tmp_path, old, new):
    assert read(tmp_path, old, new) == read(tmp_path)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('beta = "beta"\n', "", "lacks 'beta'"),
        ("beta =", "slip =", "has 'slip'"),
        ('beta = "beta"', 'beta = "alpha"', "'alpha' is used twice"),
        ('beta = "beta"', "beta = 2", "not within the data set's range"),
        ('beta = "beta"', "beta = true", "a name, a number or"),
        ('modulus_pa = "tube_modulus"', "modulus_pa = 69000", "in Pa"),
        ('wall_m = "tube_wall"', 'wall_m = "alpha"', "not among the fixed"),
        ("position_m = 0.13", "position_m = 130", "not on the tube"),
        ("stress_range_pa = 50e6", "stress_range_pa = 50", "stress_range_pa"),
        ("exponent = 4", "exponent = nan", "exponent"),
        ("around = 36", "around = 24", r"\(10, 24, 6\), but y's are \(10, 36, 6\)"),
    ],
)
def test_a_fault_is_named(tmp_path, old, new, message):
    with pytest.raises(twin.InputError, match=message):
        read(tmp_path, old, new)


def test_a_data_set_in_degrees_is_refused(tmp_path):
    with pytest.raises(twin.InputError, match=r"alpha is in rad.*degrees"):
        read(tmp_path, low=np.where(np.array(uav.CONDITIONS) == "alpha", -10, LOW))


def test_without_gauges_or_a_curve_it_still_gives_the_stress(uav_fleet, tmp_path):
    path, generator = uav.write_airframe(tmp_path / "airframe.toml"), uav_fleet.twin.generator
    path.write_text(path.read_text().split("[gauges]")[0])
    airframe = read_airframe(path, generator.names, generator.low, generator.high, generator.field_shape)
    fleet_model(generator, airframe).save(tmp_path / "bare.twin")
    model, flight = twin.load(tmp_path / "bare.twin"), uav.Flight(uav.Airframe.draw(1), 2, 60).record()
    assert (model.wear_key, twin.replay(model, flight).wear) == (None, [])
    stress = [twin.predict(each, flight)["hot_spot_stress"] for each in (model, uav_fleet)]
    assert stress[0] == pytest.approx(stress[1], abs=0.3, nan_ok=True)

from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import lfilter

import twin
from twin.channel_table import apply_table, read_channel_table
from twin.signals import Frame, Recording
from twin.signals.units import conversion

G = 9.80665
TABLE = """
[force]
from = "Dev1/ai0"
sensitivity = "50 N/V"
[accel]
From = ["Dev1/ai1", "old name"]
Sensitivity = "10,2 mV/g"
offset = "3 mV"
sign = -1
"""


def shaken(seed):
    random = np.random.default_rng(seed)
    force = random.normal(size=6000)
    accel = lfilter([0, 1], [1, -1.6, 0.9], force) + random.normal(0, 0.1, len(force))
    return Recording({"force": force, "accel": accel}, 200.0, {"force": "N", "accel": "g"})


def in_volts(recording, units=None):
    force, accel = recording.channels.values()
    return Recording({"dev1/AI0 ": force / 50, "Dev1/ai1": 0.003 - 0.0102 * accel}, 200.0, units or {})


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    (path := tmp_path_factory.mktemp("table") / "channels.toml").write_text(TABLE)
    return path


@pytest.fixture(scope="module")
def model(table):
    twin.fit(in_volts(shaken(0)), inputs="force", channels=table).save(path := table.with_name("model.twin"))
    return twin.load(path)


@pytest.mark.parametrize(
    ("source", "target", "scale", "offset"),
    [
        ("g", "m/s2", G, 0),
        ("mG", "m/s²", G / 1e3, 0),
        ("M/S2", "m s-2", 1, 0),
        ("g", "kg", 1e-3, 0),
        ("Volts", "mV", 1e3, 0),
        ("MV", "mV", 1, 0),
        ("MV", "V", 1e-3, 0),
        ("KPA", "Pa", 1e3, 0),
        ("MPa", "mPa", 1e9, 0),
        ("µε", "mm/m", 1e-3, 0),
        ("kNm", "N m", 1e3, 0),
        ("lb", "N", 4.4482216, 0),
        ("mils", "mm", 0.0254, 0),
        ("°C", "K", 1, 273.15),
        ("rpm", "deg/s", 6, 0),
        ("Counts", "counts", 1, 0),
    ],
)
def test_units_convert_as_engineers_mean_them(source, target, scale, offset):
    assert conversion(source, target) == pytest.approx((scale, offset))


@pytest.mark.parametrize(
    ("source", "target"),
    [("V", "g"), ("Hz", "rad/s"), ("rad", "um/m"), ("mV/V", "um/m"), ("dB", "%"), ("9**9**9", "m")],
)
def test_units_that_differ_in_kind_are_refused(source, target):
    with pytest.raises(twin.InputError, match="cannot be converted"):
        conversion(source, target)


def test_the_stored_table_serves_every_form_of_the_same_data(model):
    truth = shaken(1)
    force, accel = truth.channels.values()
    volts = in_volts(truth)
    forms = [
        volts,
        replace(
            volts,
            channels={name: 1e3 * each for name, each in volts.channels.items()},
            units=dict.fromkeys(volts.channels, "mV"),
        ),
        Recording({"FORCE": force / 1e3, "old name": G * accel}, 200.0, {"FORCE": "kN", "old name": "m/s^2"}),
    ]
    expected = twin.predict(model, truth)["accel"]
    assert model.units == {"force": "N", "accel": "g"}
    assert np.std(expected[100:] - accel[100:]) < 0.1 * np.std(accel)
    for form in forms:
        assert twin.predict(model, form)["accel"] == pytest.approx(expected, abs=1e-3)
        live = twin.Monitor(model).feed(Frame(0, model.wiring.adapt(form.channels, form.units)))
        assert live.trace.measured.ravel() == pytest.approx(accel[: live.ends[-1]])
    assert twin.Monitor(model).feed(volts.channels).trace.measured.ravel()[:99] == pytest.approx(accel[:99])


def test_a_table_given_later_maps_renamed_channels(model, table):
    plain = replace(model, table=None)
    assert twin.replay(plain, in_volts(shaken(1)), channels=table).score == pytest.approx(
        twin.replay(plain, shaken(1)).score, rel=1e-3
    )
    with pytest.raises(twin.InputError, match=r"accel is in V, .* channel table"):
        twin.replay(plain, replace(shaken(1), units={"accel": "V"}))


@pytest.mark.parametrize("sensitivity", ["0.2 mV/V/kN", "200 uV/V / kN", "5 kN/(mV/V)"])
@pytest.mark.parametrize(("raw", "units"), [(1.0, {}), (1.0, {"a": "mV/V"}), (1e-3, {"a": "V/V"})])
def test_a_bridge_is_logged_over_its_excitation(tmp_path, sensitivity, raw, units):
    (tmp_path / "table.toml").write_text(f'a.sensitivity = "{sensitivity}"')
    result = apply_table(
        Recording({"a": np.array([raw])}, 1.0, units), read_channel_table(tmp_path / "table.toml")
    )
    assert (result.channels["a"][0], result.units["a"]) == (pytest.approx(5), "kN")


def test_a_near_miss_is_suggested(model, table):
    force, accel = shaken(1).channels.values()
    with pytest.raises(twin.InputError, match="did you mean 'acel'"):
        twin.replay(model, Recording({"force": force, "acel": accel}, 200.0))
    with pytest.raises(twin.InputError, match="did you mean 'Dev1/ai_1'"):
        twin.fit(Recording({"Dev1/ai0": force, "Dev1/ai_1": accel}, 200.0), channels=table)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[a]\nsensitivity = "100"', "looks like"),
        ('[a]\nsensitivity = "0 mV/g"', "looks like"),
        ('[a]\nsensitivity = "2 mV/V"', "looks like"),
        ('[a]\nsensitivity = "1,000 mV/g"', "decimals or thousands"),
        ('[a]\nsensitivity = "1 mV/g"\noffset = "2 N"', "cannot be converted"),
        ("[a]\nsign = 2", "a.sign"),
        ('[a]\nfrom = "x"\n[b]\nfrom = "X"', "named twice"),
    ],
)
def test_a_fault_in_the_table_is_named(tmp_path, text, message):
    (tmp_path / "table.toml").write_text(text)
    with pytest.raises(twin.InputError, match=message):
        read_channel_table(tmp_path / "table.toml")

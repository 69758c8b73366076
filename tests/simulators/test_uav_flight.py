import queue
import tomllib

import numpy as np
import pytest

from simulators.uav import (
    CONDITIONS,
    ENVELOPE,
    GAUGES,
    TUBE,
    Airframe,
    Flight,
    data_set,
    design,
    fields,
    fly,
    mission,
)
from tests.support import run_twin
from twin.demo.broker import embedded_broker
from twin.mechanics.tube import Tube
from twin.readers import read
from twin.wire import decode
from twin.wire.mqtt import Broker

AIRFRAME = Airframe.draw(2)
STATE = CONDITIONS[:6]


def share_inside(states):
    low, high = np.array([ENVELOPE[name] for name in STATE]).T
    return ((low <= states) & (states <= high)).all(axis=1).mean()


def joined(frames, name):
    return np.concatenate([frame.channels[name] for frame in frames])


@pytest.fixture(scope="module")
def flight():
    return Flight(AIRFRAME, seed=1)


def test_a_flight_runs_from_hanging_wings_to_hanging_wings_at_about_1_g(flight):
    truth, stress_mpa = flight.truth, flight.stress_pa([(0, 180)])[:, 0] / 1e6
    assert truth["accel_z"][[0, -1]] == pytest.approx(-9.807, abs=0.01)
    assert truth["airspeed"][[0, -1]].max() < 0.2
    assert stress_mpa[[0, -1]].max() < -5
    assert np.median(truth["accel_z"]) == pytest.approx(-10, abs=0.5)
    assert 20 < np.median(stress_mpa) < 40


def test_turns_pull_the_load_that_their_rate_needs(flight):
    truth = {name: values[flight.airborne][:11000].reshape(-1, 40) for name, values in flight.truth.items()}
    swing = truth["airspeed"] * np.hypot(truth["pitch_rate"], truth["yaw_rate"])
    steady = (swing.mean(axis=1) > 4) & (np.abs(truth["roll_rate"]).mean(axis=1) < 0.2)
    assert steady.sum() >= 3
    assert -truth["accel_z"][steady].mean() == pytest.approx(np.hypot(9.807, swing[steady]).mean(), rel=0.03)


def test_flights_stay_in_the_envelope_and_differ_in_weather_and_mass():
    flights = [Flight(AIRFRAME, seed, 120) for seed in range(12)]
    assert (
        share_inside(np.concatenate([each.record().matrix(STATE)[each.airborne] for each in flights])) > 0.99
    )
    roughness = [np.diff(each.truth["accel_z"]).std() for each in flights]
    assert max(roughness) > 2 * min(roughness)
    assert 0.05 < np.std([each.mass_kg for each in flights]) < 0.3


def test_the_envelope_covers_a_real_flight(shared):
    states = read(shared / "data/flight/cuav_plane_2018.tlog").matrix(STATE)
    assert share_inside(states[np.isfinite(states).all(axis=1)]) == 1


def test_a_flights_fields_are_draws_of_the_fleets_at_its_states(flight):
    chosen = [1000, 5000, 9000]
    tube = [AIRFRAME.tube_modulus_pa, AIRFRAME.tube_wall_m]
    draws = fields([[flight.truth[name][at] for name in STATE] + tube for at in chosen], 60)
    assert (np.abs(flight.fields(chosen) - draws.mean(axis=1)) < 4 * draws.std(axis=1)).all()


def test_the_submodel_driven_by_the_field_gives_the_flights_strain_and_stress():
    flight, chosen, points = Flight(AIRFRAME, 1, 30, 0.1, 15), [100, 299, 300], TUBE.surface_points()[::50]
    driving, wall_m = flight.fields(chosen).reshape(3, -1), AIRFRAME.tube_wall_m
    strain = 1e6 * TUBE.strain_rows(list(GAUGES.values()), wall_m) @ driving.T
    assert strain == pytest.approx(np.array([flight.truth[name][chosen] for name in GAUGES]))
    moduli_pa = AIRFRAME.tube_modulus_pa * np.array([[1], [1], [0.9]])
    assert moduli_pa * driving @ TUBE.stress_rows(points, wall_m).T == pytest.approx(
        flight.stress_pa(points)[chosen]
    )


def test_a_softer_tube_strains_more_from_the_onset_on(flight):
    ratio = (
        Flight(AIRFRAME, 1, softening=0.1, onset_s=300).truth["strain_centre"] / flight.truth["strain_centre"]
    )
    assert ratio[:6000] == pytest.approx(1)
    # Less than 1 / 0.9, since the collars take a share of the moment.
    assert 1.08 < np.median(ratio[6000:]) < 1 / 0.9


def test_gauges_have_their_noise_and_the_airframes_errors(flight):
    for name, gain, zero in zip(GAUGES, AIRFRAME.gauge_gains, AIRFRAME.gauge_zeros_microstrain, strict=True):
        noise = flight.record().channels[name] - gain * flight.truth[name] - zero
        assert (noise.mean(), noise.std()) == pytest.approx((0, 2), abs=0.1)


def test_flaps_move_between_their_settings_no_faster_than_they_can():
    flaps_rad = Flight(AIRFRAME, 1, 120, flap_changes=6).flaps_rad
    assert np.abs(np.diff(flaps_rad)).max() * 20 == pytest.approx(mission.FLAP_RAD_PER_S)
    assert np.isclose(flaps_rad[..., None], design.FLAP_SETTINGS_RAD).any(axis=-1).mean() > 0.9
    assert not np.diff(Flight(AIRFRAME, 1, 20, flap_changes=0).flaps_rad).any()


def test_a_stream_of_flights_counts_on_and_softens_by_its_own_clock():
    healthy, soft = (list(fly(AIRFRAME, 1, 50, 20, softening, onset_s=30)) for softening in (0, 0.2))
    assert [frame.index for frame in soft] == list(range(0, 1000, 10))
    changed = ~np.isclose(joined(healthy, "strain_left"), joined(soft, "strain_left"))
    assert np.flatnonzero(changed)[[0, -1]].tolist() == [600, 999]
    assert not np.allclose(*joined(healthy, "alpha")[:800].reshape(2, -1))


def test_the_command_writes_a_data_set_and_the_fleets_airframe_file(tmp_path):
    run_twin(
        "simulate",
        "uav",
        *["--out", "d.npz", "--samples", 5, "--seed", 3],
        "--airframe-file",
        "a.toml",
        cwd=tmp_path,
    )
    with np.load(tmp_path / "d.npz") as data:
        expected = data_set(5, seed=3)
        assert tuple(data["names"]) == CONDITIONS
        assert np.array_equal(data["x"], expected.x)
        np.testing.assert_allclose(data["y"], expected.y, rtol=1e-5, atol=1e-12)
    file = tomllib.loads((tmp_path / "a.toml").read_text())
    assert tuple(file["conditions"]) == CONDITIONS
    assert file["conditions"]["tube_wall"] == pytest.approx(ENVELOPE["tube_wall"])
    assert (file["tube"].pop("modulus_pa"), file["tube"].pop("wall_m")) == CONDITIONS[6:]
    assert Tube(**file["tube"] | {"rings_m": tuple(file["tube"]["rings_m"])}) == TUBE
    assert {name: tuple(gauge.values())[:3] for name, gauge in file["gauges"].items()} == GAUGES


def test_the_command_writes_draws_at_fixed_states(tmp_path):
    run_twin("simulate", "uav", "--out", tmp_path / "d.npz", "--fixed-states", 2, "--draws", 3, "--seed", 3)
    with np.load(tmp_path / "d.npz") as data:
        np.testing.assert_allclose(data["y"], fields(data["x"], 3, seed=3), rtol=1e-5, atol=1e-12)
        assert data["y"].shape == (2, 3, 10, 36, 6)


def test_the_command_writes_the_flights_and_the_file_of_one_airframe(tmp_path):
    options = "--out f.parquet --airframe 2 --flights 2 --seconds 20 --softening 0.1 --onset 25 --seed 4"
    run_twin("simulate", "uav", *options.split(), "--airframe-file", "a.toml", cwd=tmp_path)
    recording = read(tmp_path / "f.parquet")
    assert recording.rate_hz == 20
    assert recording.channels["strain_left"] == pytest.approx(
        joined(fly(AIRFRAME, 4, 40, 20, 0.1, 25), "strain_left")
    )
    assert tomllib.loads((tmp_path / "a.toml").read_text())["conditions"]["tube_wall"] == AIRFRAME.tube_wall_m


def test_each_airframe_of_a_fleet_publishes_its_own_flight_and_one_softens():
    arrived, frames = queue.Queue(), {}
    with embedded_broker() as url:
        client = Broker.at(url).connect()
        client.on_subscribe = lambda *_: arrived.put("subscribed")
        client.on_message = lambda _client, _data, message: arrived.put(message)
        client.subscribe("twin/+/telemetry", qos=1)
        assert arrived.get(timeout=30) == "subscribed"
        options = "--fleet 3 --soften 2 --softening 0.1 --flights 1 --seconds 10 --speed 0 --seed 7"
        run_twin("simulate", "uav", "--mqtt", url, *options.split())
        for message in [arrived.get(timeout=30) for _ in range(60)]:
            frames.setdefault(message.topic, []).append(decode(message.payload))
        client.disconnect()
        client.loop_stop()
    for number, softening in ((1, 0), (2, 0.1), (3, 0)):
        expected = Flight(Airframe.draw(number), 6 + number, 10, softening).record().channels["strain_right"]
        assert joined(frames[f"twin/uav-{number}/telemetry"], "strain_right") == pytest.approx(expected)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("", "--out FILE"),
        ("--out a.csv --samples 5", ".npz"),
        ("--out a.npz --softening 0.1", "--softening has no meaning"),
        ("--out a.npz --fixed-states 1000", "400,000 fields"),
        ("--out a.csv --seconds nan", "--seconds"),
        ("--out a.csv --airframe-file a.csv", "another name"),
    ],
)
def test_bad_options_are_named(tmp_path, options, cause):
    assert cause in run_twin("simulate", "uav", *options.split(), status=2, cwd=tmp_path).stderr
    assert not list(tmp_path.iterdir())

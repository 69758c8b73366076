"""Planted faults are found in each format, and healthy fleets are left alone."""

from dataclasses import replace

import pytest

from tests.flights.fleets import FAULTS, flagged, fleet
from tests.flights.logs import telemetry, write, write_streams
from tests.flights.made_up import Sortie
from twin.errors import InputError
from twin.writers import write_table

HOUR_S = 3600


def kinds(airframe):
    return {reason["kind"] for reason in airframe["reasons"] if reason["level"] == "inspect"}


def series(folder, changes, suffix=".bin"):
    for number, change in enumerate(changes):
        write(
            folder / f"{number}{suffix}",
            Sortie(number, 60, start_s=Sortie.start_s + HOUR_S * number, **change),
        )


@pytest.mark.parametrize("vehicle", ["plane", "vtol", "multicopter"])
@pytest.mark.parametrize(
    ("suffix", "options"), [(".bin", {}), (".bin", {"old": True}), (".ulg", {}), (".tlog", {"imu_hz": 50})]
)
def test_a_flight_is_measured_without_its_ground_time(tmp_path, judge, vehicle, suffix, options):
    sortie = Sortie(5, 60, vehicle, pull_g=3, impact_g=5, sink_m_s=2, clips=40)
    write(tmp_path / "uav" / f"a{suffix}", sortie, **options)
    (flight,) = judge("uav")["uav"]["flights"]
    assert flight["seconds"] == pytest.approx(60, abs=5)
    assert flight["highest_load_g"] == pytest.approx(3, abs=0.1)
    assert flight["impact_g"] == pytest.approx(5, abs=0.2)
    assert flight["sink_rate_m_s"] == pytest.approx(2, abs=0.3)
    assert flight["clipped_samples"] == pytest.approx(40, abs=1)
    assert flight["vibration_m_s2"] == pytest.approx(2.2 if suffix == ".ulg" else 9, rel=0.15)
    if vehicle != "multicopter":
        assert flight["top_airspeed_m_s"] == pytest.approx(sortie.fly()["airspeed"].max(), abs=0.2)


@pytest.mark.parametrize(("vehicle", "suffix"), [("plane", ".bin"), ("multicopter", ".ulg")])
def test_each_planted_fault_is_named_and_nothing_else(tmp_path, vehicle, suffix):
    faults = [name for name in FAULTS if (name, vehicle) != ("overspeed", "multicopter")]
    sorties = fleet(seed=1, vehicle=vehicle, faults=[*faults, None], flights=4, seconds=60)
    found = flagged(tmp_path, sorties, suffix)
    assert found == {(airframe, 3): {fault} for airframe, fault in enumerate(faults)}


def test_slow_drift_is_not_learned_as_normal_until_the_airframe_is_serviced(tmp_path, judge):
    series(tmp_path / "uav", [{"trim_us": 4 * max(0, number - 4)} for number in range(18)])
    assert kinds(judge("uav/17.bin")["uav"]) == set()
    judge("uav")
    assert kinds(judge("uav/17.bin")["uav"]) == {"trim"}
    (tmp_path / "store/airframes.toml").write_text(
        '[[airframes]]\nname = "uav"\nserviced = 2026-05-29T11:00:00Z'
    )
    assert kinds(judge("uav")["uav"]) == set()


def test_another_cruise_speed_is_no_trim_drift(tmp_path, judge):
    series(tmp_path / "uav", [{"cruise_m_s": speed} for speed in (12, 12, 12, 20)])
    assert judge("uav")["uav"]["status"] == "ok"


def test_one_that_always_shook_stands_out_from_its_fleet(tmp_path, judge):
    for number, vibration in enumerate([6, 7, 8, 7, 22]):
        write(tmp_path / f"today/uav{number}/a.bin", Sortie(number, 40, vibration=vibration))
    airframes = judge("today")
    assert [name for name in airframes if kinds(airframes[name])] == ["uav4"]
    assert "the fleet's" in airframes["uav4"]["reasons"][0]["message"]


def test_a_belly_landing_is_usual_for_an_airframe_that_always_makes_one(tmp_path, judge):
    series(tmp_path / "uav", [{"impact_g": impact_g} for impact_g in (4.5, 4, 5, 4.7, 10)])
    assert [flight["status"] for flight in judge("uav")["uav"]["flights"][3:]] == ["ok", "inspect"]


def test_limits_of_the_mapping_file_apply_to_flights_already_kept(tmp_path, judge):
    series(tmp_path / "uav", [{"pull_g": 2.4}])
    assert judge("uav")["uav"]["status"] == "ok"
    mapping = tmp_path / "fleet.toml"
    mapping.write_text('[limits]\nmax_load_g = 2\n[[airframes]]\nname = "uav"\nmax_airspeed_m_s = 15')
    airframe = judge(mapping=mapping)["uav"]
    assert (kinds(airframe), airframe["load_exceedances"]) == ({"load", "overspeed"}, 1)


def test_one_telemetry_log_holds_two_flights_with_a_restart_between(tmp_path, judge):
    first = Sortie(1, 60)
    second = replace(first, seed=2, seconds=80, start_s=first.start_s + 400)
    write_streams(tmp_path / "a.tlog", telemetry(first, loss=0.1) + telemetry(second, loss=0.1))
    (airframe,) = judge("a.tlog").values()
    assert [flight["seconds"] for flight in airframe["flights"]] == pytest.approx([64, 84], abs=3)


def test_a_recording_in_other_units_and_one_in_unknown_units(tmp_path, judge):
    truth = Sortie(1, 60, pull_g=4.5).fly()
    columns = {"time": truth["t"], "Accel_Z [g]": truth["accel_z"] / 9.80665}
    write_table(tmp_path / "uav/a.csv", columns | {"airspeed [km/h]": 3.6 * truth["airspeed"]})
    (flight,) = judge("uav")["uav"]["flights"]
    assert [flight["highest_load_g"], flight["top_airspeed_m_s"]] == pytest.approx(
        [4.5, truth["airspeed"].max()], abs=0.1
    )
    write_table(tmp_path / "b.csv", columns | {"airspeed [V]": truth["airspeed"]})
    with pytest.raises(InputError, match="airspeed is in V"):
        judge("b.csv")
    write_table(tmp_path / "c.csv", {"time": truth["t"], "accel_z": truth["accel_z"] / 9.80665})
    with pytest.raises(InputError, match="if it is in g"):
        judge("c.csv")

import json
import shutil
import subprocess

import numpy as np
import pytest

import twin
from simulators import uav
from tests.support import require, run_twin
from twin.fleet import export
from twin.models import save
from twin.writers import write_frames


def test_from_a_data_set_to_an_alarm(tmp_path):
    x, y, names = uav.data_set(300, seed=2)
    np.savez(tmp_path / "data.npz", x=x, y=y, names=names)
    for name, seed, softening in (("healthy/1.csv", 1, 0), ("soft.csv", 2, 0.3)):
        flight = uav.Flight(uav.Airframe.draw(4), seed, 300, softening, onset_s=60)
        write_frames(tmp_path / name, flight.frames(10_000), 20)
        (tmp_path / name).write_text((tmp_path / name).read_text().replace("strain_left", "ai0"))
    (table := tmp_path / "table.toml").write_text('strain_left.from = "ai0"')
    airframe, fleet, own = (
        uav.write_airframe(tmp_path / "a.toml"),
        tmp_path / "fleet.twin",
        tmp_path / "own.twin",
    )
    for arguments in (
        ("fleet", "fit", tmp_path / "data.npz", "--airframe", airframe, "--form", "cubic", "--out", fleet),
        ("fleet", "calibrate", fleet, tmp_path / "healthy", "--channels", table, "--out", own),
        ("replay", own, tmp_path / "soft.csv", "--channels", table, "--json"),
    ):
        done = run_twin(*arguments)
    line = json.loads(done.stdout)
    assert line["verdict"] == "damage"
    assert 60 < line["alarms"][0]["t"] < 100
    (flight,) = line["fatigue"]["flights"]
    assert 0 < flight["low"] < flight["damage"] == line["fatigue"]["damage"] < flight["high"]


def test_a_real_log_is_inside_the_envelope_and_too_slow(uav_fleet, shared):
    outcome = twin.replay(uav_fleet, shared / "data/flight/cuav_plane_2018.tlog")
    (wear,) = outcome.wear
    assert wear.end - wear.start > 180 * 20
    assert wear.outside_share < 0.01
    assert "too slowly to count gust cycles" in outcome.notes[-1]


@pytest.mark.filterwarnings("ignore::twin.DataWarning")
def test_a_log_without_the_channels_is_refused_by_name(uav_fleet, shared):
    with pytest.raises(twin.InputError, match="needs airspeed, alpha, beta"):
        twin.replay(uav_fleet, shared / "data/flight/px4_multicopter.ulg")


def test_a_bare_generator_cannot_follow_flights(uav_fleet, tmp_path):
    save(uav_fleet.twin.generator, tmp_path / "bare.twin")
    with pytest.raises(twin.InputError, match="--airframe"):
        twin.load(tmp_path / "bare.twin")


def test_the_exported_field_is_the_flights_and_calculix_solves_it(uav_model, tmp_path):
    flight = uav.Flight(uav.Airframe.draw(1), 3, 300)
    (title,) = export(uav_model, flight.record(), tmp_path / "tube.inp", times_s=[50])
    assert title == "mean at 50.00 s"
    text = (tmp_path / "tube.inp").read_text()
    rows = [line.split(",") for line in text.split("*BOUNDARY")[-1].split("*")[0].splitlines()[1:]]
    vertical = np.array([float(row[3]) for row in rows if int(row[1]) == 3])
    truth = flight.fields([1000])[0, ..., 2].ravel()
    assert np.linalg.norm(vertical - truth) < 0.15 * np.linalg.norm(truth)
    require(shutil.which("ccx"), "CalculiX is not installed")
    assert (
        "Job finished" in subprocess.run(["ccx", "tube"], cwd=tmp_path, capture_output=True, text=True).stdout
    )


def test_a_time_on_the_ground_cannot_be_exported(uav_model, tmp_path):
    with pytest.raises(twin.InputError, match="no flight state at 1 s"):
        export(
            uav_model, uav.Flight(uav.Airframe.draw(1), 3, 300).record(), tmp_path / "tube.inp", times_s=[1]
        )


def test_the_demo_catches_the_softer_tube():
    done = run_twin("demo", "uav", "--seconds", "24", "--speed", "0", "--port", "0", "--json")
    line = json.loads(done.stdout)
    (alarm,) = line["alarms"]
    assert alarm["kind"] == "damage"
    assert line["damage_at"] < alarm["t"] <= line["seconds"] == 24

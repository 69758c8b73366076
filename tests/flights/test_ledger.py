"""Who flew, and that each flight counts once."""

import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from tests.flights.logs import telemetry, write, write_streams
from tests.flights.made_up import Sortie
from twin.errors import DataWarning, InputError
from twin.flights.ledger import Ledger

BOARD_A, BOARD_B = "0034005A4E4E500520363553", "003600293036510331323731"
ONE = Sortie(1, 60)
NEXT = replace(ONE, seed=2, start_s=ONE.start_s + 3600)
BESIDE = replace(ONE, seed=3)


def counts(airframes):
    return {name: airframe["flight_count"] for name, airframe in airframes.items()}


@pytest.mark.parametrize("start_s", [ONE.start_s, None])
@pytest.mark.parametrize("suffix", [".bin", ".ulg", ".csv"])
def test_replayed_renamed_and_cut_short_it_is_one_flight_of_its_whole_length(
    tmp_path, judge, suffix, start_s
):
    path = write(tmp_path / "uav" / f"a{suffix}", replace(ONE, start_s=start_s))
    data = path.read_bytes()
    path.write_bytes(data[: len(data) // 2])
    assert judge("uav")["uav"]["hours"] * 3600 == pytest.approx(31, abs=4)
    path.write_bytes(data)
    judge("uav")
    path.rename(path.with_stem("b"))
    write(path.with_stem("c"), replace(NEXT, start_s=start_s and NEXT.start_s))
    assert counts(judge("uav")) == {"uav": 2}
    assert judge()["uav"]["hours"] * 3600 == pytest.approx(126, abs=5)


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("start_s", [ONE.start_s + 40, None])
def test_telemetry_gives_way_to_the_onboard_log_which_names_its_airframe(tmp_path, judge, order, start_s):
    write(tmp_path / "today/a.BIN", replace(ONE, serial=BOARD_A, start_s=start_s))
    write(tmp_path / "today/b.tlog", ONE, loss=0.1)
    for name in ["today/a.BIN", "today/b.tlog"][::order]:
        airframes = judge(name)
    assert counts(airframes) == {f"board-{BOARD_A[2:]}": 1}
    (flight,) = next(iter(airframes.values()))["flights"]
    assert (flight["imu_rate_hz"], len(flight["also_in"])) == (50, 1)


def test_a_cut_onboard_log_still_shows_a_load_that_the_whole_telemetry_missed(tmp_path, judge):
    path = write(tmp_path / "uav/a.bin", replace(ONE, pull_g=4.2))
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 6 // 10])
    write(tmp_path / "uav/a.tlog", replace(ONE, pull_g=4.2), imu_hz=1.5)
    (flight,) = judge("uav")["uav"]["flights"]
    assert flight["landed"]
    assert "4.2 g" in flight["reasons"][0]["message"]


def test_a_text_copy_an_export_and_telemetry_in_two_parts_are_the_same_flight(tmp_path, judge):
    for suffix in (".bin", ".log", ".parquet"):
        write(tmp_path / "uav" / f"a{suffix}", ONE)
    for name, side in (("b", 1), ("c", -1)):
        parts = [
            (t[k], rows[k]) for t, rows in telemetry(ONE) for k in [side * (t / 1e6 - ONE.start_s - 55) > 1]
        ]
        write_streams(tmp_path / "uav" / f"{name}.tlog", parts)
    assert counts(judge("uav")) == {"uav": 1}


@pytest.mark.parametrize("names", [("a.tlog", "b.tlog"), ("a.bin", "b.tlog"), ("x/a.bin", "y/a.bin")])
def test_two_airframes_that_fly_at_the_same_time_stay_two(tmp_path, judge, names):
    for name, sortie in zip(names, (ONE, BESIDE), strict=True):
        write(tmp_path / "meadow" / name, sortie)
    assert list(counts(judge("meadow")).values()) == [1, 1]


def test_two_vehicles_of_one_telemetry_log_stay_two(tmp_path, judge):
    write_streams(tmp_path / "a.tlog", telemetry(ONE) + telemetry(BESIDE, system=2))
    assert list(counts(judge("a.tlog")).values()) == [1, 1]


def test_boards_tell_a_mixed_folder_apart_and_keep_the_names_they_are_given(tmp_path, judge):
    write(tmp_path / "meadow/1.bin", replace(ONE, serial=BOARD_A))
    write(tmp_path / "meadow/2.bin", replace(BESIDE, serial=BOARD_B))
    assert sorted(judge("meadow")) == [f"board-{BOARD_A[2:]}", f"board-{BOARD_B[2:]}"]
    write(tmp_path / "today/hawk/APM/LOGS/3.bin", replace(NEXT, serial=BOARD_A))
    (tmp_path / "today/airframes.toml").write_text(
        f'[[airframes]]\nname = "owl"\nserials = "{BOARD_B.lower()}"'
    )
    assert counts(judge("today")) == {"hawk": 2, "owl": 1}
    write(tmp_path / "2026-06-01/4.bin", replace(NEXT, seed=9, serial=BOARD_B))
    assert counts(judge("2026-06-01")) == {"hawk": 2, "owl": 2}


def test_a_nameless_log_is_adopted_by_a_mapping_and_not_by_a_copy(tmp_path, judge):
    write(tmp_path / "today/Hawk 1.tlog", ONE)
    assert [each["identified_by"] for each in judge("today").values()] == ["file"]
    (tmp_path / "map.toml").write_text('[[airframes]]\nname = "hawk"\nfiles = ["hawk*.tlog"]')
    assert counts(judge("today", mapping=tmp_path / "map.toml")) == {"hawk": 1}
    shutil.copytree(tmp_path / "today", tmp_path / "owl")
    assert counts(judge("owl")) == {"hawk": 1}


def test_runs_at_once_and_a_run_that_dies_leave_each_flight_once(tmp_path, judge, monkeypatch):
    write(tmp_path / "uav/a.bin", ONE)
    write(tmp_path / "uav/b.bin", NEXT)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(Ledger, "_sight", lambda *_: 1 / 0)
        judge("uav")
    with ThreadPoolExecutor() as pool:
        assert list(map(counts, pool.map(judge, ["uav"] * 3))) == [{"uav": 2}] * 3


def test_a_ledger_of_format_1_still_knows_its_flight(tmp_path, judge):
    (tmp_path / "store").mkdir()
    shutil.copy(Path(__file__).with_name("released") / "1.sqlite", tmp_path / "store/flights.sqlite")
    write(tmp_path / "uav/a.tlog", ONE)
    (flight,) = judge("uav")["uav"]["flights"]
    assert (flight["file"], flight["imu_rate_hz"]) == ("uav/a.bin", 50)


def test_a_mapping_that_names_nothing_is_pointed_out(tmp_path, judge):
    write(tmp_path / "uav/a.bin", ONE)
    (tmp_path / "uav/airframes.toml").write_text('[[airframes]]\nname = "UVA"\nmax_load_g = 2')
    with pytest.warns(DataWarning, match="names 'UVA'"):
        judge("uav")


def test_a_ledger_of_a_newer_format_is_refused(tmp_path, judge):
    write(tmp_path / "uav/a.bin", ONE)
    judge("uav")
    with closing(sqlite3.connect(tmp_path / "store/flights.sqlite")) as connection:
        connection.execute("PRAGMA user_version = 99")
    with pytest.raises(InputError, match="newer release"):
        judge("uav")


def test_dated_folders_are_not_airframes(tmp_path, judge):
    folders = [
        "hawk/2026/05/01",
        "hawk/02.05.2026",
        "hawk/May 2026",
        "hawk/2026-05",
        "2026/05/02/kite",
        "07",
        "2041",
        "mayfly",
    ]
    for number, folder in enumerate(folders):
        write(
            tmp_path / "fleet" / folder / "a.csv",
            replace(ONE, seed=number, start_s=ONE.start_s + 3600 * number),
        )
    assert counts(judge("fleet")) == {"hawk": 4, "kite": 1, "07": 1, "2041": 1, "mayfly": 1}

"""fit, predict and replay through the installed command."""

import json
import os

import numpy as np
import pandas as pd
import pytest

from simulators.rod import RodRun
from tests.dynamic.signals import RATE_HZ, ambient
from tests.support import run_twin


def rod_table(seconds, **run):
    recording = RodRun(**run).record(seconds)
    return pd.DataFrame({"time": np.arange(len(recording)) / 2048, **recording.channels})


def saved(table, path):
    table.to_csv(path, index=False)
    return path


def replayed(*arguments, **options):
    return [
        json.loads(line) for line in run_twin("replay", *arguments, "--json", **options).stdout.splitlines()
    ]


def predicted(model, table, folder, *options):
    run_twin("predict", model, saved(table, folder / "in.csv"), "--out", folder / "out.csv", *options)
    return pd.read_csv(folder / "out.csv")


def test_from_bare_columns_to_an_alarm(tmp_path):
    for name, values in (
        ("healthy", ambient(0, 30)),
        ("later", ambient(1, 10)),
        ("soft", ambient(2, 10, (21, 66))),
    ):
        np.savetxt(tmp_path / f"{name}.txt", values)
    model, files = tmp_path / "new" / "m.twin", [tmp_path / "later.txt", tmp_path / "soft.txt"]
    summary = run_twin("fit", tmp_path / "healthy.txt", "--rate", RATE_HZ, "--out", model).stdout
    assert all(words in summary for words in ("512 Hz", "coverage", "one in 720 h", "ch2"))
    lines = replayed(model, *files)
    assert [(line["file"], line["seconds"], line["verdict"]) for line in lines] == [
        (str(files[0]), 10, "healthy"),
        (str(files[1]), 10, "damage"),
    ]
    (joined,) = replayed(model, *files, "--join", "--fail-on-alarm", status=1)
    assert joined["seconds"] == 20 and joined["alarms"][0]["t"] > 10


def test_the_sample_recordings_with_their_structure_file(shared, tmp_path):
    rod, model = shared / "rod", tmp_path / "rod.twin"
    run_twin("fit", rod / "healthy.csv", "--structure", rod / "structure.toml", "--out", model)
    healthy, damaged = replayed(model, rod / "healthy.csv", rod / "damaged.csv")
    assert (healthy["verdict"], damaged["verdict"]) == ("healthy", "damage") and damaged["alarms"][0]["t"] > 2


def test_predictions_use_only_the_past_and_match_the_rows(rod_model_path, tmp_path):
    table = rod_table(2, seed=1).drop(range(3000, 3100)).reset_index(drop=True)
    first = predicted(rod_model_path, table, tmp_path)
    assert len(first) == len(table) and {"v22", "v22_low", "v22_high", "x40"} <= set(first)
    np.testing.assert_allclose(first["time"], table["time"], atol=1e-9)
    table.loc[100:, ["x16", "v22"]] *= -2
    second = predicted(rod_model_path, table, tmp_path)
    pd.testing.assert_frame_equal(first[:101], second[:101])
    assert (first["v22"][101:200] != second["v22"][101:200]).all()


def test_a_free_run_ignores_the_outputs_after_fifty_rows(rod_model_path, tmp_path):
    table = rod_table(4, seed=2)
    first = predicted(rod_model_path, table, tmp_path, "--free-run")
    assert np.std(first["v16"] - table["v16"]) < 0.4 * np.std(table["v16"])
    table.loc[50:, ["x16", "x22", "v16", "v22"]] = [np.nan, 0, 1e300, -5]
    pd.testing.assert_frame_equal(first, predicted(rod_model_path, table, tmp_path, "--free-run"))


def test_help_and_replay_never_import_torch(rod_model_path, tmp_path):
    recording, watched = (
        saved(rod_table(1, seed=3), tmp_path / "r.csv"),
        os.environ | {"PYTHONPROFILEIMPORTTIME": "1"},
    )
    for arguments in (["--help"], ["replay", rod_model_path, recording]):
        imported = {
            line.split("|")[-1].strip() for line in run_twin(*arguments, env=watched).stderr.splitlines()
        }
        assert "typer" in imported and "torch" not in imported


@pytest.mark.parametrize(
    ("command", "spoil", "cause"),
    [
        ("fit", lambda table: table[:100], "too little data"),
        ("fit", lambda table: table.drop(columns="time"), "--rate"),
        ("fit", lambda table: table.assign(x16=np.nan), "x16"),
        ("fit", lambda table: table.assign(v16=0.5), "v16 is constant"),
        ("replay", lambda table: table.drop(columns="v16"), "no channel named 'v16'"),
        ("replay", lambda table: table.assign(time=2 * table["time"]), "1024 Hz"),
        ("replay", lambda table: table.rename(columns={"x16": "x16 [V]"}), "x16 is in V"),
    ],
)
def test_bad_input_names_the_cause_and_writes_nothing(rod_model_path, tmp_path, command, spoil, cause):
    recording, out = saved(spoil(rod_table(1, seed=4)), tmp_path / "r.csv"), tmp_path / "m.twin"
    arguments = [recording, "--out", out] if command == "fit" else [rod_model_path, recording]
    result = run_twin(command, *arguments, status=2)
    assert cause in result.stderr and not result.stdout and not out.exists()


def test_a_recording_is_never_overwritten(rod_model_path, tmp_path):
    recording = saved(rod_table(1, seed=5), tmp_path / "r.csv")
    before = recording.read_bytes()
    run_twin("predict", rod_model_path, recording, "--out", recording, status=2)
    run_twin("fit", recording, "--out", recording, status=2)
    assert recording.read_bytes() == before

import json
import os
import time
from functools import partial

import numpy as np
import pytest

import twin
from simulators.rod import RodRun
from tests.ray_cluster import local_cluster
from tests.support import run_twin, wait_until
from twin.bulk.replays import _batches
from twin.compute.pool import Pool
from twin.compute.together import together
from twin.prediction import predicted_rows
from twin.readers import read_pieces
from twin.replaying import replay
from twin.writers import write_table

UNNEEDED = {"pandas", "pint", "ray", "rich", "sklearn", "torch", "twin.backtesting", "twin.web"}
UNNEEDED |= {f"scipy.{name}" for name in ("optimize", "signal", "sparse", "stats")}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """Of unlike lengths and formats; the second is damaged, and the third has a gap."""
    paths = [tmp_path_factory.mktemp("runs") / name for name in ("a.csv", "b.parquet", "c.parquet", "d.csv")]
    for seed, path in enumerate(paths):
        recording = RodRun(seed=seed, damage=20 * (seed == 1), onset_s=6).record(9 - seed % 3 * 1.1)
        columns = {"time": np.arange(len(recording)) / recording.rate_hz, **recording.channels}
        kept = (seed != 2) | (np.abs(columns["time"] - 3) > 0.1)
        write_table(path, {name: values[kept] for name, values in columns.items()})
    return paths


@pytest.fixture(scope="module")
def alone(rod_model, files):
    with pytest.warns(twin.DataWarning, match="missing"):
        return [replay(rod_model, [twin.read(path)]).line() for path in files]


@pytest.mark.parametrize("workers", [1, 2])
def test_lines_come_in_order_up_to_a_bad_file(rod_model_path, files, alone, workers):
    words = [*files, "absent.csv", files[0], "--json", "--workers", workers]
    done = run_twin("replay", rod_model_path, *words, status=2)
    assert list(map(json.loads, done.stdout.splitlines())) == alone and alone[1]["verdict"] == "damage"
    said = done.stderr.splitlines()
    assert said[-1] == "error: absent.csv: no such file" and f"warning: {files[2]}: " in said[0]


def test_a_replay_imports_only_what_it_uses(rod_model_path, files):
    done = run_twin("replay", rod_model_path, *files[::2], env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "numba" in imported and not imported & UNNEEDED


def test_every_step_goes_to_the_device_asked_for(rod_model, files, monkeypatch):
    asked = []
    monkeypatch.setattr("twin.compute.devices.missing", lambda: None)
    for module in ("twin.bulk.replays", "twin.backtesting.trials"):
        monkeypatch.setattr(f"{module}.together", lambda jobs, device: asked.append(device) or together(jobs))
    twin.replay(rod_model, files[0], device="cuda")
    replayed = len(asked)
    twin.backtest(rod_model, RodRun(seed=1).record(3), device="cuda")
    assert set(asked) == {"cuda"} and 0 < replayed < len(asked) - 1


@pytest.mark.parametrize(("count", "workers", "sizes"), [(6, 1, [6]), (17, 1, [8, 9]), (40, 2, [10] * 4)])
def test_every_worker_gets_as_much(count, workers, sizes):
    batches = _batches(range(count), 16, workers)
    assert list(map(len, batches)) == sizes and [n for each in batches for n in each] == list(range(count))


@pytest.mark.filterwarnings("ignore::twin.DataWarning")
@pytest.mark.parametrize("free_run", [False, True])
def test_pieces_give_what_the_whole_gives(rod_model, files, alone, free_run):
    pieces = list(read_pieces(files[2], piece_values=20_000))
    assert len(pieces) > 1 and replay(rod_model, [pieces]).line() == alone[2]
    parts = list(predicted_rows(rod_model, pieces, free_run=free_run))
    for name, whole in twin.predict(rod_model, twin.read(files[2]), free_run=free_run).items():
        joined = np.concatenate([part[name] for part in parts])
        np.testing.assert_allclose(joined, whole, atol=1e-5 * np.nanmax(np.abs(whole)))


@pytest.mark.filterwarnings("ignore::twin.DataWarning")
@pytest.mark.parametrize("order", [1, -1])
def test_predicted_rows_are_the_files_rows(rod_model, tmp_path, monkeypatch, order):
    monkeypatch.setattr("twin.prediction.PART_SAMPLES", 500)
    recording, kept = RodRun(seed=1).record(2), np.r_[:900, 1600:4096][::order]
    columns = {"time": np.arange(len(recording)) / recording.rate_hz, **recording.channels}
    write_table(tmp_path / "a.parquet", {name: values[kept] for name, values in columns.items()})
    found = twin.predict(rod_model, tmp_path / "a.parquet")
    np.testing.assert_array_equal(found["time"], columns["time"][kept])
    assert np.corrcoef(found["x22"], columns["x22"][kept])[0, 1] > 0.9


def test_a_cluster_gives_the_same_and_survives_a_node(rod_model, files, alone, tmp_path, monkeypatch):
    def job(folder, number):
        import ray

        if number == 1 and not (folder / "node").exists():
            (folder / "begun").write_text(ray.get_runtime_context().get_node_id())
            (folder / "begun").rename(folder / "node")
            time.sleep(100)
        return number

    with local_cluster() as cluster:
        monkeypatch.chdir(files[0].parent)
        with pytest.warns(twin.DataWarning, match="missing"):
            outcomes = twin.replay_each(rod_model, ["a.csv", *files[1:]], ray=cluster.address)
            assert [each.line() for each in outcomes] == [alone[0] | {"file": "a.csv"}, *alone[1:]]
        numbers = Pool(ray=cluster.address).map(partial(job, tmp_path), range(4))
        assert next(numbers) == 0
        wait_until((tmp_path / "node").exists)
        (node,) = (each for each in cluster.worker_nodes if each.node_id == (tmp_path / "node").read_text())
        cluster.remove_node(node, allow_graceful=False)
        assert list(numbers) == [1, 2, 3]

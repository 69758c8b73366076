"""On two masses with springs, which are quick to fit."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.signal import lfilter
from typer.testing import CliRunner

import twin
from simulators.rod import Rod
from twin import storage
from twin.cli import build_app
from twin.mechanics.structure_file import read_structure
from twin.models.kept import KeptStructure, LeftInFile
from twin.models.marks import Overlap
from twin.signals import Recording
from twin.writers import write_table

RATE_HZ, SAMPLES = 100.0, 30_000


def swaying(seed, factors=(1, 1), samples=SAMPLES):
    """Two modes under unmeasured loads, at these times their usual frequencies."""
    random = np.random.default_rng(seed)
    turns = 2 * np.pi * np.array([7, 19]) * factors / RATE_HZ
    poles = [[1, -2 * np.exp(-0.02 * turn) * np.cos(turn), np.exp(-0.04 * turn)] for turn in turns]
    modes = [
        lfilter([np.sin(t)], p, random.normal(size=samples + 999))[999:]
        for t, p in zip(turns, poles, strict=True)
    ]
    a, b = np.array([[1, 1], [1, -1]]) @ modes + 0.2 * random.normal(size=(2, samples))
    return {"time": np.arange(samples) / RATE_HZ, "a": a, "b": b}


def command(*arguments):
    result = CliRunner().invoke(build_app(), list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


@pytest.fixture(scope="module")
def summer(tmp_path_factory):
    twin.fit([swaying(0), swaying(1)]).save(path := tmp_path_factory.mktemp("summer") / "deck.twin")
    return path


def test_an_extended_model_knows_both_periods_and_still_sees_damage(summer, tmp_path):
    path = Path(shutil.copy(summer, tmp_path))
    write_table(tmp_path / "winter.csv", swaying(2, (1.03, 1.03)))
    with pytest.warns(twin.DataWarning, match="looks like damage.*winter.csv"):
        said = command("baseline", "extend", path, tmp_path / "winter.csv")
    assert "600 s kept of the earlier baseline, and 300 s new" in said
    assert (tmp_path / "deck.v1.twin").read_bytes() == summer.read_bytes()
    model = twin.load(path)
    verdicts = [twin.replay(model, swaying(3, each)).verdict for each in ((1, 1), (1.03, 1.03), (1.03, 0.98))]
    assert verdicts == ["healthy", "healthy", "damage"]
    assert [piece.period for piece in model.kept_baseline().pieces] == [0, 0, 1]


def test_an_asset_is_extended_under_a_signature_and_can_go_back(summer, tmp_path):
    from twin.alarms.journal import Journal
    from twin.service.store.baselines import Baselines

    (config := tmp_path / "twin.toml").write_text(
        f'[mqtt]\nurl = "mqtt://127.0.0.1:1"\n[[assets]]\nname = "deck"\nmodel = "{summer}"\ntopic = "t"\n'
    )
    write_table(tmp_path / "more.parquet", swaying(4, samples=5000))
    said = command("baseline", "extend", config, "deck", tmp_path / "more.parquet", "--by", "night shift")
    baselines = Baselines(journal := Journal(tmp_path / "state"))
    extended = baselines.current("deck")
    assert (extended.set_by, extended.note) == ("night shift", "baseline extended")
    assert baselines.model(extended).summary.seconds == 650
    assert len(baselines.model(extended).kept_baseline().pieces) == 3
    command(*said.rpartition("run: twin ")[2].split())
    assert baselines.current("deck").fingerprint == twin.load(summer).fingerprint
    journal.close()


def test_a_loaded_model_leaves_its_sample_in_the_file(summer, tmp_path):
    model = twin.load(summer)
    assert isinstance(model.baseline, LeftInFile)
    assert model.fingerprint == replace(model, baseline=None).fingerprint
    model.save(tmp_path / "copy.twin")
    (copy := twin.load(tmp_path / "copy.twin")).save(tmp_path / "copy.twin")
    table, given = copy.kept_baseline().pieces[0].table, swaying(0)
    assert table[:, 0] == pytest.approx(given["a"], abs=np.ptp(given["a"]) / 2**16)
    replace(model, rate_hz=1.0).save(tmp_path / "copy.twin")
    with pytest.raises(twin.InputError, match=r"keeps no sample.*twin fit"):
        twin.extend(copy, given)


def test_a_structure_survives_being_kept(tmp_path):
    given = read_structure(Rod().write_structure(tmp_path, virtual_nodes=(8,)))
    found = storage.decode(KeptStructure, storage.encode(KeptStructure.of(given), "x", 1), "x", 1).structure()
    assert (found.regions, found.units) == (given.regions, given.units)
    assert np.array_equal(found.load_patterns(), given.load_patterns())
    for name in ("mass", "damping", "stiffness"):
        assert not (getattr(found.matrices, name) != getattr(given.matrices, name)).nnz


@pytest.mark.parametrize("frame_samples", [100, 50_000])
def test_the_fitted_samples_are_recognised_rounded_cut_and_joined(summer, frame_samples):
    model, old, new = twin.load(summer), swaying(1), swaying(9)
    channels = {name: np.append(new[name], np.round(old[name][5000:15_000], 3)) for name in "ab"}
    overlap = Overlap(model)
    for frame in Recording(channels).frames(frame_samples):
        overlap.feed(frame)
    assert overlap.seconds == pytest.approx(100, abs=1.5)
    assert overlap.spans[0][0] == pytest.approx(SAMPLES, abs=130)


def test_slow_channels_do_not_become_outputs():
    days = [swaying(day, samples=4000) for day in range(3)]
    for day, columns in enumerate(days):
        columns["deck [degC]"] = np.where(np.arange(4000) % 500 == 20, 12.0 + day, np.nan)
        columns["battery"] = 12.6 - 0.1 * day + 0.001 * np.random.default_rng(day).normal(size=4000)
    with pytest.warns(twin.DataWarning) as said:
        model = twin.fit(days)
    assert (model.outputs, model.conditions) == (("a", "b"), ("deck",))
    assert any("left out battery" in str(each.message) for each in said)
    today = swaying(5, samples=4000)
    assert twin.replay(model, today | {"deck [degF]": np.full(4000, 55.4)}).verdict == "healthy"
    with pytest.raises(twin.InputError, match="'deck', which the model needs as a condition"):
        twin.replay(model, today)

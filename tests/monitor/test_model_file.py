from pathlib import Path

import numpy as np
import pytest

import twin
from simulators.rod import RodRun
from tests.dynamic.test_variation import record
from tests.levels.test_slow_signals import part, plant
from twin import storage
from twin.models.model import FORMAT, FORMAT_VERSION

RELEASED = Path(__file__).parent / "released"


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda data: b"", "not a twin model"),
        (lambda data: b"time,force\n0,1\n", "not a twin model"),
        (lambda data: data[:-100], "cut short"),
        (lambda data: data[:-100] + bytes([data[-100] ^ 1]) + data[-99:], "checksum"),
        (lambda data: storage.encode({"x": np.zeros(1)}, FORMAT, FORMAT_VERSION + 1), "upgrade twin"),
        (lambda data: storage.encode({"x": np.zeros(1)}, FORMAT, FORMAT_VERSION), "inconsistent"),
    ],
)
def test_a_broken_model_file_names_the_cause(rod_model_path, tmp_path, spoil, cause):
    (tmp_path / "bad.twin").write_bytes(spoil(rod_model_path.read_bytes()))
    with pytest.raises(twin.InputError, match=cause):
        twin.load(tmp_path / "bad.twin")


def test_a_checkpoint_of_another_model_is_refused(rod_model):
    with pytest.raises(twin.InputError, match="another model"):
        twin.Monitor(rod_model, (RELEASED / "1.checkpoint").read_bytes())


def test_a_model_and_checkpoint_of_format_1_still_work():
    """The checkpoint is from the first 3 s of this very run."""
    monitor = twin.Monitor(twin.load(RELEASED / "1.twin"), (RELEASED / "1.checkpoint").read_bytes())
    assert monitor.next_index == 3 * 2048
    (finding,) = monitor.feed(
        twin.Frame(0, RodRun(seed=1, damage=20, onset_s=6).record(10).channels)
    ).findings
    assert finding.kind == "damage" and 6 < finding.index / 2048 < 8


@pytest.mark.parametrize(
    ("name", "mean", "damages"), [("fleet", 334.632, [8.239e-7]), ("panel", 28.4894, [])]
)
def test_models_and_checkpoints_of_format_2_still_work(name, mean, damages):
    """The figures are what the release that wrote them made of the checkpoint's last samples, repeated."""
    model = twin.load(RELEASED / f"2-{name}.twin")
    monitor = twin.Monitor(model, (RELEASED / f"2-{name}.checkpoint").read_bytes())
    report = monitor.feed(np.tile(monitor.state.remainder, (3, 1)))
    assert report.trace.mean[-1, -1, 0] == pytest.approx(mean, rel=1e-4)
    assert [np.median(flight.damage) for flight in report.wear] == pytest.approx(damages, rel=1e-3)


@pytest.mark.parametrize("version", [3, 4])
def test_a_model_and_a_checkpoint_with_conditions_carry_on(version):
    """The checkpoint is from the first 100 s of this recording."""
    model = twin.load(RELEASED / f"{version}.twin")
    assert model.conditions == ("heat",) and model.kept_baseline() is not None
    for factors, kinds in ((1.0, []), (np.array([1, 0.95, 1]), ["damage"])):
        monitor = twin.Monitor(model, (RELEASED / f"{version}.checkpoint").read_bytes())
        report = monitor.feed(record(5, 90, 300, factors).matrix(model.channels)[10_000:])
        assert [each.kind for each in report.findings if each.kind != "outside-calibration"] == kinds
        assert report.judged.mean() > 0.8


@pytest.mark.parametrize(("step", "score", "alarms"), [(0, 0.2338, []), (5, 2.8273, [("damage", 412)])])
def test_a_model_and_a_checkpoint_of_slow_signals_carry_on(step, score, alarms):
    """The checkpoint is from rows 400 to 600. The figures are those of the release that wrote it."""
    model, later = twin.load(RELEASED / "3-slow.twin"), part(plant(1, 1200), 600)
    later["flow"][200:] += step
    report = twin.Monitor(model, (RELEASED / "3-slow.checkpoint").read_bytes()).feed(later)
    assert [(each.kind, each.index) for each in report.findings] == alarms
    assert np.nanmax(report.score) == pytest.approx(score, rel=1e-3)

import numpy as np
import pytest
from scipy import signal

import twin
from twin.errors import DataWarning, InputError
from twin.models.levels.ringing import is_slow
from twin.models.levels.twin import LevelTwin
from twin.models.levels.wander import Wander

BASELINE, ONSET, END = 400, 200, 600


def plant(seed, samples):
    noise = np.random.default_rng(seed).normal(size=(6, samples))
    load = signal.lfilter([0.25], [1, -0.97], noise[0])
    return {
        "flow": 50 + noise[1],
        "heat": 70 + np.cumsum(0.1 * noise[2]) + 0.002 * np.arange(samples) + 0.3 * noise[3],
        "speed": 10 + load + 0.1 * noise[4],
        "head": 30 + 2 * load + 0.2 * noise[5],
    }


def part(data, start, stop=None):
    return {name: values[start:stop].copy() for name, values in data.items()}


@pytest.fixture(scope="module")
def data():
    return plant(1, 10_000)


@pytest.fixture(scope="module")
def model(data):
    return twin.fit(part(data, 0, BASELINE), rate_hz=1)


@pytest.fixture
def later(data):
    return part(data, BASELINE, BASELINE + 800)


def alarms(model, data):
    return twin.replay(model, data).line()["alarms"]


def test_white_noise_has_the_variances_that_theory_gives():
    wander = Wander.fit([np.random.default_rng(0).normal(size=(200_000, 1))])
    windows = 2.0 ** np.arange(9)
    np.testing.assert_allclose(wander.level_variances[0], 1 / windows, rtol=0.15)
    np.testing.assert_allclose(wander.step_variances[0], 1.5 / windows, rtol=0.15)


def test_a_channel_that_drifts_far_beyond_its_baseline_is_healthy(model, data):
    assert (
        np.abs(data["heat"][-100:] - data["heat"][:BASELINE].mean()).min()
        > 10 * data["heat"][:BASELINE].std()
    )
    assert twin.replay(model, part(data, BASELINE)).verdict == "healthy"


@pytest.mark.parametrize(
    ("name", "step", "words"),
    [("flow", -2, "level of flow down"), ("heat", 40, "level of heat up"), ("speed", 4, "move together")],
)
def test_a_step_is_named_soon_and_clears_when_it_is_over(model, later, name, step, words):
    later[name][ONSET:END] += step
    (alarm,) = alarms(model, later)
    assert alarm["kind"] == "damage" and name in alarm["channels"] and words in alarm["message"]
    assert ONSET < alarm["t"] < ONSET + 60 and END < alarm["cleared"] < END + 60


def test_growing_scatter_is_damage(model, later):
    later["flow"][ONSET:] = 50 + 5 * (later["flow"][ONSET:] - 50)
    assert "scatter of flow up" in alarms(model, later)[0]["message"]


def test_slow_creep_of_a_steady_channel_is_not_absorbed(model, data):
    creeping = part(data, BASELINE)
    creeping["flow"] += np.arange(len(creeping["flow"])) / 500
    (alarm,) = alarms(model, creeping)
    assert alarm["t"] < 2500 and alarm["cleared"] is None


def test_spikes_and_gaps_raise_nothing(model, later):
    later["flow"][[100, 300, 301]] += [40, 5000, 5000]
    for values in later.values():
        values[400:600] = values[::17] = np.nan
    with pytest.warns(DataWarning, match="missing"):
        assert not alarms(model, later)


def test_a_dead_channel_is_named_and_the_others_are_still_watched(model, later):
    later["heat"][100:] = later["heat"][100]
    later["flow"][ONSET:] += 4
    found = [(alarm["kind"], alarm["channels"]) for alarm in alarms(model, later)]
    assert found == [("sensor-fault", ["heat"]), ("damage", ["flow"])]


def test_any_chunking_and_a_restart_give_the_same_findings(model, later, tmp_path):
    later["flow"][ONSET:END] += 3
    whole, reports, checkpoint = twin.Monitor(model).feed(later), [], None
    model.save(tmp_path / "plant.twin")
    loaded = twin.load(tmp_path / "plant.twin")
    for start in range(0, 800, 73):
        monitor = twin.Monitor(loaded, checkpoint)
        assert monitor.open_kinds == ({"damage"} if ONSET + 30 < start < END else set()) or start == 219
        reports.append(monitor.feed(part(later, start, start + 73)))
        checkpoint = monitor.checkpoint()
    assert len(whole.findings) == 2 and whole.findings == sum((each.findings for each in reports), ())
    np.testing.assert_array_equal(whole.score, np.concatenate([each.score for each in reports]))


def test_intervals_cover_new_data(model, data):
    rest = part(data, BASELINE)
    columns = twin.predict(model, rest)
    for name, values in rest.items():
        assert 0.9 < np.mean((columns[f"{name}_low"] <= values) & (values <= columns[f"{name}_high"])) < 0.99
    assert np.isfinite(twin.predict(model, rest, free_run=True)["flow_high"]).all()


def test_constant_columns_are_left_out_unless_they_are_named(data):
    labelled = part(data, 0, BASELINE) | {"label": np.zeros(BASELINE)}
    with pytest.warns(DataWarning, match="constant in the baseline: label"):
        assert twin.fit(labelled, rate_hz=1).outputs == tuple(data)
    with pytest.raises(InputError, match="label is constant"):
        twin.fit(labelled, outputs=["flow", "label"], rate_hz=1)


def test_a_seldom_logged_channel_is_left_out(data):
    mixed = part(data, 0, 2000) | {"lab": np.where(np.arange(2000) % 10, np.nan, data["heat"][:2000])}
    with pytest.warns(DataWarning, match="mostly empty .*: lab"):
        assert "lab" not in twin.fit(mixed, rate_hz=1).outputs
    with pytest.raises(InputError, match="lab has a value in only 10 %"):
        twin.fit(mixed, outputs=["flow", "lab"], rate_hz=1)


def test_what_a_condition_explains_is_no_change(data):
    ambient = np.where(np.arange(2000) < 1500, 5 * np.sin(np.arange(2000) / 20), 4)
    mixed = {"flow": data["flow"][:2000] + 3 * ambient, "ambient": ambient}
    model = twin.fit(part(mixed, 0, 1000), conditions=["ambient"], rate_hz=1)
    mixed["flow"][1800:] += 4
    assert [1800 < 1000 + alarm["t"] < 1860 for alarm in alarms(model, part(mixed, 1000))] == [True]
    mixed["ambient"][1500:] = 30
    assert [alarm["kind"] for alarm in alarms(model, part(mixed, 1000))] == ["outside-calibration"]


def test_too_short_a_baseline_is_refused(data):
    with pytest.raises(InputError, match="too little data"):
        twin.fit(part(data, 0, 60), rate_hz=1)


@pytest.mark.parametrize(("period", "offset"), [(3, 0), (12, 0), (40, 0), (6, 9.8), (25, 9.8)])
def test_slowly_sampled_vibration_is_not_taken_for_a_plant(data, period, offset):
    pole = np.exp(2 * np.pi / period * (1j - 0.01))
    motion = signal.lfilter([1], np.poly([pole, pole.conj()]), np.random.default_rng(2).normal(size=3000))
    others = np.column_stack(list(part(data, 0, 3000).values()))
    assert is_slow([others], 5.0) and not is_slow([others], 50.0)
    assert not is_slow([np.column_stack([offset + motion / motion.std(), others])], 5.0)


@pytest.mark.filterwarnings("ignore::twin.errors.DataWarning")
@pytest.mark.parametrize("name", ["anomaly-free", "other_6", "valve2_0"])
def test_the_pump_rig(shared, name, tmp_path):
    path = shared / f"data/skab/{name}.csv"
    (tmp_path / "start.csv").write_text("".join(path.read_text().splitlines(keepends=True)[:401]))
    model, whole = twin.fit(twin.read(tmp_path / "start.csv")), twin.read(path)
    assert isinstance(model.twin, LevelTwin)
    faulty = np.flatnonzero(whole.channels.get("anomaly", np.zeros(1)) == 1)
    found = [(alarm["t"] - faulty[0], alarm["cleared"] - faulty[-1]) for alarm in alarms(model, whole)]
    assert len(found) == bool(len(faulty)) and all(0 < late_s < 60 for pair in found for late_s in pair)

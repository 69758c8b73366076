"""New loads are not damage, and hide no gross change."""

import numpy as np
import pytest
from scipy import signal

import twin
from benchmarks.loads import NEW_LOADS, ROLLER_V, plateaus
from simulators.rod import Rod, RodRun
from simulators.rod.loads import DURABILITY_CYCLE_S, DurabilityLoad
from twin.detect.bands import band_weights, spectra
from twin.detect.scores import FULL_TRUST, Scores, self_normalised
from twin.findings import Report
from twin.signals import Sensitivity

RATE_HZ = 256

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "ignore::twin.errors.DataWarning")


def noise(seed, seconds, band_hz=(1, 100)):
    shape = signal.butter(4, band_hz, "bandpass", fs=RATE_HZ, output="sos")
    return signal.sosfilt(shape, np.random.default_rng(seed).normal(size=seconds * RATE_HZ))


def programme(seed, cycles):
    """Noise, a dwell beside the first mode, and a stop."""
    dwell = np.sin(2 * np.pi * 11 * np.arange(15 * RATE_HZ) / RATE_HZ)
    levels = np.random.default_rng(seed).uniform(0.45, 0.55, cycles)
    parts = [(noise([seed, n], 20), level * dwell, np.zeros(5 * RATE_HZ)) for n, level in enumerate(levels)]
    return np.concatenate([part for cycle in parts for part in cycle])


def response(load, frequency=1.0, damping=1.0):
    """Two modes, seen by one noisy sensor."""
    motion = 0.05 * np.random.default_rng(len(load)).normal(size=len(load))
    for hz in (9, 31):
        pole = np.exp(2 * np.pi * hz * frequency / RATE_HZ * (1j - 0.02 * damping))
        motion += signal.lfilter([0, 1, -1], np.poly([pole, pole.conjugate()]), load)
    return {"accel": motion}


def kinds(model, data):
    return {alarm["kind"] for alarm in twin.replay(model, data).line()["alarms"]}


@pytest.fixture(scope="module")
def ambient():
    return twin.fit(response(noise(0, 400)), rate_hz=RATE_HZ)


@pytest.fixture(scope="module")
def shaken():
    return twin.fit(response(programme(0, 12)), rate_hz=RATE_HZ)


def test_the_bands_share_out_a_blocks_power():
    wave = 3 * np.sin(2 * np.pi * 23 * np.arange(256) / 256)
    (powers,) = spectra(wave[None, :, None])[0] @ band_weights(256).T
    assert powers.sum() == pytest.approx(4.5, rel=1e-3) and powers.max() > 0.9 * 4.5


def test_scores_that_a_dwell_makes_alike_do_not_count_many_times():
    random = np.random.default_rng(0)
    sensitivities = tuple(Sensitivity(f"change {n}", "modes", ()) for n in range(8))
    alike = (random.normal(size=(400, 256, 1)) + 0.1 * random.normal(size=(400, 256, 8))).astype(np.float32)
    features = Scores.fit(np.eye(8), sensitivities, FULL_TRUST).of_blocks(alike)[:, :8]
    plain, decorrelated = (
        np.linalg.eigvalsh(np.cov(each.T))[-1] for each in (self_normalised(alike), features)
    )
    assert plain > 7 and decorrelated < 1.4


@pytest.mark.parametrize("level", [0.5, 0.8, 1.3, 2])
def test_another_level_of_an_unmeasured_load_raises_nothing(ambient, level):
    assert not kinds(ambient, response(level * noise(1, 121)))


@pytest.mark.parametrize("band_hz", [(15, 120), (1, 25), (8, 50)])
def test_an_unmeasured_load_in_another_band_is_outside_the_calibration(ambient, band_hz):
    load = np.concatenate([noise(2, 20), noise(3, 100, band_hz)])
    assert kinds(ambient, response(load)) == {"outside-calibration"}


def test_a_broad_peak_of_the_load_may_move_while_the_modes_are_watched():
    def humming(seed, seconds, hz):
        pole = np.exp(2 * np.pi * hz / RATE_HZ * (1j - 0.08))
        white = np.random.default_rng(seed).normal(size=seconds * RATE_HZ)
        return signal.lfilter([1], np.poly([pole, pole.conjugate()]), white)

    model = twin.fit(response(humming(0, 400, 60)), rate_hz=RATE_HZ)
    assert "damage" not in kinds(model, response(humming(1, 120, 61.5)))
    assert "damage" in kinds(model, response(humming(2, 120, 60), frequency=0.98))


def test_one_tone_does_not_take_the_tests_from_well_damped_modes():
    def humming(seed, seconds, frequency=1.0):
        motion = response(noise(seed, seconds), frequency, damping=3)["accel"]
        return {"accel": motion + 0.5 * np.sin(2 * np.pi * 50 * np.arange(len(motion)) / RATE_HZ)}

    model = twin.fit(humming(0, 400), rate_hz=RATE_HZ)
    assert "damage" not in kinds(model, humming(1, 120))
    assert "damage" in kinds(model, humming(2, 60, 0.97))


@pytest.mark.parametrize(
    "change", [{"frequency": 0.95}, {"frequency": 0.7}, {"frequency": 1.3}, {"damping": 0.5}]
)
def test_a_gross_change_does_not_pass_for_a_new_load(ambient, change):
    assert "damage" in kinds(ambient, response(noise(4, 122), **change))


def test_a_programme_is_learned_as_several_loads_and_hides_no_change(ambient, shaken):
    assert ambient.observer.regimes == 1 < shaken.observer.regimes
    assert not kinds(shaken, response(programme(1, 20)))
    assert "damage" in kinds(shaken, response(programme(2, 2), frequency=0.97))


def test_chunks_and_restarts_change_nothing_under_a_programme(shaken):
    table = response(np.concatenate([programme(3, 2), noise(5, 30, (20, 40))]))["accel"][:, None]
    monitor, reports = twin.Monitor(shaken), []
    for piece in np.array_split(table, 37):
        reports.append(monitor.feed(piece))
        monitor = twin.Monitor(shaken, monitor.checkpoint())
    np.testing.assert_allclose(
        Report.joined(reports).score, twin.Monitor(shaken).feed(table).score, rtol=1e-4
    )


@pytest.mark.parametrize("name", ["1-900 Hz, midway", "100-700 Hz"])
def test_a_measured_load_in_another_band_is_not_damage(rod_model, name):
    assert "damage" not in kinds(rod_model, RodRun(seed=30, **NEW_LOADS[name]).record(15))


def test_damage_still_shows_under_a_load_in_another_band(rod_model):
    assert "damage" in kinds(rod_model, RodRun(seed=31, damage=20, **NEW_LOADS["2-200 Hz"]).record(10))


def test_the_durability_programme_dwells_on_the_resonance_and_stops():
    def load():
        return DurabilityLoad(Rod(), 1 / 2048, np.random.default_rng(0))

    whole, other = load().draw(round(2048 * DURABILITY_CYCLE_S)), load()
    np.testing.assert_array_equal(whole[:50_000], np.append(other.draw(777), other.draw(50_000 - 777)))
    assert not whole[14 * 2048 : 16 * 2048].any()
    lowest_hz = np.sqrt(640_000 * 64) * np.sin(np.pi / 258) / np.pi
    assert np.abs(np.fft.rfft(whole[16 * 2048 : 24 * 2048])).argmax() / 8 == pytest.approx(lowest_hz, abs=0.1)


def test_dropbear_with_its_roller_elsewhere(shared):
    first, second, tested = (plateaus(shared, run, ROLLER_V) for run in range(3))
    model = twin.fit(first[2.08] + second[2.08], rate_hz=5000)
    lines = {volts: [twin.replay(model, each).line() for each in pieces] for volts, pieces in tested.items()}
    silence = lines[1.23].pop(0)
    assert (silence["verdict"], silence["alarms"]) == ("no-verdict", [])
    assert [line["verdict"] for line in lines.pop(2.08)] == ["healthy"] * 2
    assert [line["verdict"] for each in lines.values() for line in each] == ["damage"] * 8

"""The rod against its definition, closed forms and a general-purpose integrator."""

import tomllib
from dataclasses import replace

import numpy as np
import pytest
from scipy import linalg, signal
from scipy.integrate import solve_ivp
from scipy.interpolate import CubicSpline
from scipy.io import mmread

from simulators.rod import Rod, RodRun

RESPONSES = ["x16", "x22", "v16", "v22"]


def rms(values):
    return np.sqrt(np.mean(np.square(values), axis=0))


def truth(seconds, rod=None, **options):
    return RodRun(rod, **options).record_with_truth(seconds)[1]


def test_the_structure_files_equal_the_reference(shared, tmp_path):
    written = tomllib.loads(Rod().write_structure(tmp_path).read_text())
    assert not written.pop("virtual", None)
    assert written == tomllib.loads((shared / "rod/structure.toml").read_text())
    for name in ("M.mtx", "C.mtx", "K.mtx"):
        np.testing.assert_allclose(mmread(tmp_path / name).toarray(), mmread(shared / "rod" / name).toarray())


def test_frequencies_of_a_fixed_free_chain():
    mass, _, stiffness = Rod().matrices()
    found_hz = np.sqrt(linalg.eigvalsh(stiffness, mass)) / (2 * np.pi)
    exact_hz = np.sqrt(640_000 * 64) / np.pi * np.sin((2 * np.arange(1, 65) - 1) * np.pi / (2 * 129))
    np.testing.assert_allclose(found_hz, exact_hz, rtol=1e-9)
    assert found_hz[:3] == pytest.approx([24.81, 74.40, 123.95], abs=0.005)


def test_without_the_cubic_springs_it_follows_the_exact_linear_solution():
    rod = replace(Rod(), cubic_n_per_m3=0)
    run = truth(4, rod)
    mass, damping, stiffness = rod.matrices()
    # From rest, under a fading weight, the response is the transfer function times the load's transform.
    weight = np.exp(-4.0 * np.arange(len(run)) / rod.rate_hz)
    roots = 4.0 + 2j * np.pi * np.fft.rfftfreq(len(run), 1 / rod.rate_hz)
    shapes = np.array(
        [np.linalg.solve(s * s * mass + s * damping + stiffness, np.eye(64)[-1]) for s in roots]
    )
    transfer = np.hstack([shapes[:, [15, 21]], roots[:, None] * shapes[:, [15, 21]]])
    load = np.fft.rfft(run.channels["force"] * weight)
    exact = np.fft.irfft(transfer * load[:, None], axis=0) / weight[:, None]
    error = rms((run.matrix(RESPONSES) - exact)[:2048]) / rms(exact[:2048])
    assert np.all(error < [0.002, 0.002, 0.015, 0.015])


def test_the_damaged_rod_follows_scipys_integrator():
    rod = replace(Rod(), rate_hz=16384.0, load_n=40.0)
    run, healthy = truth(0.1, rod, damage=20), truth(0.1, rod)
    times_s = np.arange(len(run)) / rod.rate_hz
    load = CubicSpline(times_s, run.channels["force"])
    _, damping, stiffness = rod.matrices()
    stretching = (np.eye(64) - np.eye(64, k=-1))[16:22]

    def rates(time_s, state):
        position, velocity, friction = state[:64], state[64:128], state[128:]
        tension = 1e13 * (stretching @ position) ** 3 + 20 * 0.05 * friction
        force = -stiffness @ position - damping @ velocity - stretching.T @ tension
        force[-1] += load(time_s)
        slip = stretching @ velocity
        return np.concatenate([velocity, 64 * force, (slip - abs(slip) * friction) / 5e-6])

    states = solve_ivp(rates, times_s[[0, -1]], np.zeros(134), t_eval=times_s, rtol=1e-6, atol=1e-10).y
    exact = states[[15, 21, 79, 85]].T
    error = rms(run.matrix(RESPONSES) - exact)
    assert np.all(error < 0.001 * rms(exact))
    assert np.all(error < 0.05 * rms(healthy.matrix(RESPONSES) - exact))


@pytest.mark.parametrize(("level", "percent"), [(1, 0.33), (10, 3.2), (20, 6.3)])
def test_how_much_damage_changes_the_velocities(level, percent):
    healthy, damaged = (truth(120, damage=damage).matrix(["v16", "v22"]) for damage in (0, level))
    assert 100 * rms(damaged - healthy) / rms(healthy) == pytest.approx(percent, rel=0.15)


def test_levels_of_load_response_and_noise():
    measured, clean = RodRun(seed=1).record_with_truth(300)
    sensor_rms = np.array([7.4e-4, 9.2e-4, 0.246, 0.256])
    noise = measured.matrix(["force", *RESPONSES]) - clean.matrix(["force", *RESPONSES])
    assert rms(noise) == pytest.approx([0.1, *(0.05**0.5 * sensor_rms)], rel=0.01)
    assert rms(clean.matrix(RESPONSES)) == pytest.approx(sensor_rms, rel=0.15)
    levels_n = rms(clean.channels["force"].reshape(300, -1).T)
    assert 4.5 < levels_n.min() < 7 < 13 < levels_n.max() < 16.5
    frequencies_hz, density = signal.welch(clean.channels["force"], 2048, nperseg=4096)
    band = np.interp([5, 100, 400, 800], frequencies_hz, density)
    assert band / band[1] == pytest.approx([0.5, 1, 0.5, 0], abs=0.12)


def test_samples_do_not_depend_on_how_they_are_asked_for():
    options = {"seed": 3, "damage": 10, "onset_s": 1.234, "unmeasured_load": True}
    whole = RodRun(**options).record(11)
    frames = list(RodRun(**options).frames(11, 777))
    assert [frame.index for frame in frames] == list(range(0, len(whole), 777))
    for name, values in whole.channels.items():
        assert np.array_equal(np.concatenate([frame.channels[name] for frame in frames]), values)


def test_damage_starts_at_the_onset_and_leaves_the_load_alone():
    healthy, damaged = RodRun().record(2), RodRun(damage=1, onset_s=1).record(2)
    assert np.array_equal(healthy.channels["force"], damaged.channels["force"])
    assert np.flatnonzero(healthy.channels["v16"] != damaged.channels["v16"])[0] in (2048, 2049)


def test_the_unmeasured_load_moves_the_rod_unrecorded():
    rod = replace(Rod(), cubic_n_per_m3=0)
    plain, disturbed = truth(30, rod), truth(30, rod, unmeasured_load=True)
    assert np.array_equal(plain.channels["force"], disturbed.channels["force"])
    assert 0.04 < rms(disturbed.channels["x16"] - plain.channels["x16"]) / rms(plain.channels["x16"]) < 0.16

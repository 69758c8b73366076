"""The twin from matrices, against the simulator's noise-free truth."""

from dataclasses import replace

import numpy as np
import pytest

import twin
from benchmarks.rod_cases import relative_errors, without_deviatoric_force
from simulators.rod import Rod, RodRun
from twin.mechanics.structure_file import read_structure
from twin.models.dynamic.physical.deviatoric import Interface


@pytest.fixture(scope="module")
def run():
    return RodRun(seed=1, watched_nodes=(8, 40, 64)).record_with_truth(60)


def test_predictions_are_close_to_the_truth(rod_model, run):
    assert relative_errors(rod_model, *run, rod_model.outputs).max() < 0.015


def test_intervals_cover_the_measurement(rod_model, run):
    columns = twin.predict(rod_model, run[0])
    for name in rod_model.outputs:
        low, mean, high, measured = (
            columns[f"{name}_low"],
            columns[name],
            columns[f"{name}_high"],
            run[0].channels[name],
        )
        assert ((low <= mean) & (mean <= high)).all()
        assert 0.94 < np.mean((low <= measured) & (measured <= high)) < 0.96


def test_virtual_sensors_need_the_deviatoric_force(rod_model, run):
    names = rod_model.twin.virtual
    errors = relative_errors(rod_model, *run, names)
    assert len(names) == 6 and errors.max() < 0.05
    assert (relative_errors(without_deviatoric_force(rod_model), *run, names) > 3 * errors).all()


def test_the_coupling_blocks_carry_any_force_in_the_region_to_the_exterior(tmp_path):
    structure = read_structure(Rod().write_structure(tmp_path))
    interface, s = Interface.of(structure), 2j * np.pi * 137
    matrices, inside = structure.matrices, interface.inside
    dynamic = (matrices.stiffness + s * matrices.damping + s**2 * matrices.mass).toarray()
    load, hidden = np.eye(64)[63].astype(complex), np.zeros(64)
    hidden[inside] = np.random.default_rng(0).normal(size=len(inside))
    true, deviation = np.linalg.solve(dynamic, load + hidden), np.zeros(64, complex)
    deviation[inside] = np.linalg.solve(dynamic[np.ix_(inside, inside)], hidden[inside])
    load[interface.outside] -= interface.coupling @ [
        s**order * deviation[dof] for dof, order in interface.features
    ]
    np.testing.assert_allclose(np.linalg.solve(dynamic, load) + deviation, true, atol=1e-12 * abs(true).max())


def test_the_fit_corrects_wrong_matrices_of_another_rod_and_saving_changes_nothing(tmp_path):
    rod = Rod(
        nodes=24, spring_n_per_m=2e5, joint=(9, 12), cubic_n_per_m3=5e11, unmeasured_node=5, rate_hz=1600
    )
    believed = replace(rod, spring_n_per_m=2.1e5, mass_damping_per_s=0.8).write_structure(tmp_path)
    model = twin.fit(RodRun(rod, seed=2, unmeasured_load=True).record(60), structure=believed)
    measured, truth = RodRun(rod, seed=3, unmeasured_load=True, damage=20, onset_s=30).record_with_truth(40)
    assert relative_errors(model, measured, truth, model.outputs).max() < 0.08
    (alarm,) = (line := twin.replay(model, measured).line())["alarms"]
    assert alarm["kind"] == "damage" and 30 < alarm["t"] < 35
    model.save(tmp_path / "rod.twin")
    loaded = twin.load(tmp_path / "rod.twin")
    assert loaded.fingerprint == model.fingerprint and twin.replay(loaded, measured).line() == line


def test_a_sensor_in_the_wrong_unit_is_refused(tmp_path):
    channels = dict(RodRun(seed=4).record(4).channels)
    channels["x22"] = 1000 * channels["x22"]
    with pytest.raises(twin.InputError, match=r"x22 is .* times what the matrices give"):
        twin.fit(channels, rate_hz=2048, structure=Rod().write_structure(tmp_path))


def test_noise_free_sensors_and_a_few_missing_values_still_give_a_sound_twin(tmp_path):
    rod = Rod(
        nodes=16, spring_n_per_m=1e5, joint=(5, 7), cubic_n_per_m3=1e11, envelope_step_s=2, rate_hz=1600
    )
    channels = RodRun(rod, seed=5, noise=0).record(25).channels
    channels["force"][500::700], channels["x5"][1234] = np.nan, 1e30
    model = twin.fit(channels, rate_hz=rod.rate_hz, structure=rod.write_structure(tmp_path))
    (alarm,) = twin.replay(model, RodRun(rod, seed=6, noise=0, damage=20, onset_s=40).record(45)).line()[
        "alarms"
    ]
    assert alarm["kind"] == "damage" and alarm["t"] > 40

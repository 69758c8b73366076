"""Twins of structures with friction, hysteresis, or a load in a narrow band."""

import numpy as np
from scipy import signal

from tests.dynamic.networks import random_network
from twin.mechanics.blocks import ringing_frequency_hz
from twin.models.dynamic.baseline import Baseline
from twin.models.dynamic.identified import building, growth, moves
from twin.models.dynamic.identified.fit import fit_identified
from twin.models.dynamic.identified.leftovers import Leftovers
from twin.models.dynamic.training_data import Segment, hold_out


def load(seed, samples, share_of_band):
    noise = np.random.default_rng(seed).normal(size=samples)
    force = signal.sosfilt(signal.butter(10, share_of_band, output="sos"), noise)
    return force / force.std()


def oscillator(force, friction=0.0, yielding=0.0):
    """Rings at 0.25 rad a sample. A sliding force, and a spring that yields by Dahl's law, act on it."""
    position = speed = stretch = 0.0
    response = []
    for push in force.tolist():
        for _ in range(4):
            speed += (push - 0.5 * (position + stretch) - 0.1 * speed - friction * np.tanh(20 * speed)) / 16
            position += speed / 16
            stretch += (speed - yielding * abs(speed) * stretch) / 16
        response.append(position)
    return np.array(response)


def segment(force, response):
    return Segment(*(np.float32(part[:, None]) for part in (force, response)))


def free_run_error(network, force, response):
    predicted = network.run(np.zeros(network.states), *segment(force, np.nan * response)).predicted[:, 0]
    return np.sqrt(np.mean((predicted - response)[300:] ** 2)) / response.std()


def recorded(respond):
    force = load(0, 5000, 0.12)
    response = respond(force) + 0.02 * np.random.default_rng(1).normal(size=len(force))
    return Baseline.cut([segment(force, response)], [np.zeros((len(force), 0))], 1).segments


def built(monkeypatch, respond, steps):
    monkeypatch.setattr(building, "MOVES", steps)
    train, held = hold_out(recorded(respond))
    return building.Builder(train, held).built([moves.first_mode(train)])


def test_modes_under_a_narrow_load_are_found_one_by_one(monkeypatch):
    poles = np.exp((1j - 0.03) * np.array([0.1, 0.22, 0.33]))

    def respond(force):
        return sum(signal.lfilter([0, 0.1], [1, -pole], force).imag for pole in poles)

    network = built(monkeypatch, respond, (moves.with_mode, moves.with_slip))
    found_rad = sorted(ringing_frequency_hz(block, 2 * np.pi) for block in network.rotation)
    np.testing.assert_allclose(found_rad, np.angle(poles), rtol=0.002)
    assert network.packed.forces == 0


def test_hysteresis_gets_a_state_of_its_own(monkeypatch):
    def respond(force):
        return oscillator(force, yielding=1.0)

    linear = built(monkeypatch, respond, (moves.with_mode,))
    network = built(monkeypatch, respond, (moves.with_hysteresis,))
    for level in (0.3, 1.2):
        force = level * load(2, 2000, 0.12)
        errors = [free_run_error(each, force, respond(force)) for each in (network, linear)]
        assert errors[0] < 0.4 * errors[1]


def test_friction_is_found_and_stays_bounded_under_any_load(monkeypatch):
    def respond(force):
        return oscillator(force, friction=0.3)

    linear = built(monkeypatch, respond, (moves.with_mode,))
    monkeypatch.setattr(building, "MOVES", (moves.with_slip,))
    network = fit_identified(recorded(respond), lambda _: None)[1]
    for level in (0.7, 10):
        force = level * load(2, 2000, 0.12)
        errors = [free_run_error(each, force, respond(force)) for each in (network, linear)]
        assert errors[0] < 0.4 * errors[1]


def test_no_move_changes_the_free_run():
    network = random_network(0, pairs=3, sensors=1)
    network = network.with_gain(0 * network.gain)
    piece = segment(load(0, 600, 0.5), load(1, 600, 0.5))
    leftovers = Leftovers(network, [piece], np.zeros((1, network.states)))
    rescaled = growth.rescaled(network, leftovers.state_sizes)
    before, *after = (
        each.run(np.zeros(each.states), *piece).predicted
        for each in (network, rescaled, *(move(leftovers) for move in moves.MOVES))
    )
    for predicted in after:
        np.testing.assert_allclose(predicted, before, atol=1e-4)

import numpy as np
import pytest

from twin.mechanics.fatigue import SnCurve, Tally

CUBIC = SnCurve(exponent=3, stress_range_pa=1, cycles=1)


def damage(history, curve=CUBIC):
    return Tally.start(1).after(np.array([history], float), curve).total(curve)[0]


def test_a_history_counted_by_hand():
    # Whole cycles 4-6 and 3-8, and from rest to 10 and back.
    assert damage([2, 10, 4, 6, 3, 8, 1]) == pytest.approx(2**3 + 5**3 + 10**3)


def test_a_constant_amplitude_uses_up_the_life_that_the_curve_gives():
    curve = SnCurve(exponent=5, stress_range_pa=80e6, cycles=2e6)
    sine = 80e6 * np.sin(2 * np.pi * np.arange(8000) / 8)
    assert damage(sine, curve) == pytest.approx(1000 / (2e6 / 2**5), rel=1e-3)


def test_the_knee_and_the_mean_stress():
    kneed = SnCurve(exponent=4, stress_range_pa=10, cycles=1e6, knee_cycles=1e6)
    assert kneed.damage(np.zeros(2), np.array([20.0, 5.0])) * 1e6 == pytest.approx([2**4, 0.5**7])
    goodman = SnCurve(exponent=1, stress_range_pa=1, cycles=1, ultimate_pa=100)
    assert goodman.damage(np.array([40.0, -60.0]), np.array([60.0, -40.0])) == pytest.approx([40, 20])


@pytest.mark.parametrize("seed", range(5))
def test_any_pieces_give_the_same_damage(seed):
    rng = np.random.default_rng(seed)
    histories = rng.normal(size=(3, 400)).cumsum(axis=1).round()
    tally = Tally.start(3)
    for piece in np.split(histories, np.sort(rng.integers(0, 400, 30)), axis=1):
        tally = tally.after(piece, CUBIC)
    assert tally.total(CUBIC) == pytest.approx([damage(history) for history in histories])

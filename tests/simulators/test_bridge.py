import numpy as np
import pytest
from scipy import signal

import twin
from simulators.bridge import BridgeYears, Deck
from tests.support import run_twin


def test_a_deck_without_piers_is_a_simply_supported_beam():
    deck = Deck(piers_m=())
    waves_per_m = np.pi * np.arange(1, deck.modes + 1) / deck.length_m
    exact_hz = waves_per_m**2 * np.sqrt(deck.bending_n_m2 / deck.mass_kg_per_m) / (2 * np.pi)
    np.testing.assert_allclose(deck.vibration(10)[0], exact_hz, rtol=1e-9)


def test_the_loss_moves_one_frequency_by_what_was_asked():
    deck = Deck()
    drops = 1 - deck.vibration(10, deck.loss_for(0.01))[0] / deck.vibration(10)[0]
    assert drops[0] == pytest.approx(0.01, rel=0.01)
    assert drops[1:].max() < 0.003


def test_the_command_writes_recordings_that_ring_at_the_decks_frequency(tmp_path):
    run_twin("simulate", "bridge", "--out", tmp_path, "--first-day", 200.5, "--days", 2, "--seed", 1)
    first, _ = sorted(tmp_path.iterdir())
    recording, years = twin.read(first), BridgeYears(seed=1)
    frequencies_hz, power = signal.welch(recording.channels["a3"], recording.rate_hz, nperseg=2048)
    peak_hz = frequencies_hz[np.argmax(power * (frequencies_hz < 5))]
    assert peak_hz == pytest.approx(years.deck.vibration(years.deck_c(200.5))[0][0], rel=0.02)

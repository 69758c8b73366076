"""Weather and traffic over the years, and the recordings that a logger takes now and then."""

import numpy as np
from scipy import signal

from simulators.bridge.deck import Deck
from twin.signals import Floats, Recording

RATE_HZ = 100.0
HOURS = 20 * 365 * 24
EPOCH_S = 1_767_225_600.0
"""Day 0 is the first of January 2026."""
LEAD_IN_S, DECK_LAG_H, SPELL_H = 30.0, 3.0, 72.0
WIND_N, ROUGHNESS, LORRY_SHARE = 150.0, 0.04, 0.15
NOISE_M_PER_S2, THERMOMETER_K = 3e-4, 0.2


def _lagged(values: Floats, steps: float) -> Floats:
    keep = np.exp(-1 / steps)
    return np.asarray(signal.lfilter([1 - keep], [1, -keep], values - values[0]) + values[0])


class BridgeYears:
    """The thermometer reads the air, which the deck follows hours later."""

    def __init__(self, deck: Deck | None = None, seed: int = 0) -> None:
        self.deck, self._seed, self._hours = deck or Deck(), seed, np.arange(HOURS)
        chance = np.random.default_rng(seed).standard_normal(HOURS) * (self._hours > 0)
        seasons_c = 10 - 11 * np.cos(2 * np.pi * (self._hours / 24 - 15) / 365)
        days_c = -4 * np.cos(2 * np.pi * (self._hours - 3) / 24)
        self._air_c = seasons_c + days_c + 3 * np.sqrt(2 * SPELL_H) * _lagged(chance, SPELL_H)
        self._deck_c = _lagged(self._air_c, DECK_LAG_H)

    def deck_c(self, day: float) -> float:
        return float(np.interp(24 * day, self._hours, self._deck_c))

    def _modal_forces_n(self, shapes: Floats, day: float, count: int, random: np.random.Generator) -> Floats:
        """Wind, and vehicles that bounce as they cross: one a minute by night, and ten by day."""
        deck, modes = self.deck, shapes.shape[1]
        forces_n = WIND_N * np.abs(shapes).max(axis=0) * random.standard_normal((count, modes))
        per_s = (5.5 - 4.5 * np.cos(2 * np.pi * (day - 0.1))) / 60
        for first in random.integers(count, size=random.poisson(per_s * count / RATE_HZ)):
            weight_n = (
                random.uniform(1e5, 4e5) if random.random() < LORRY_SHARE else random.uniform(1e4, 2.5e4)
            )
            places_m = np.arange(0, deck.length_m, random.uniform(15, 28) / RATE_HZ)[
                :: random.choice([1, -1])
            ]
            bounce = ROUGHNESS * _lagged(np.append(0, random.standard_normal(len(places_m))), 1.0)[1:]
            pushes_n = (weight_n * (1 + bounce))[:, None] * (deck.sines(places_m) @ shapes)
            forces_n[first : first + len(pushes_n)] += pushes_n[: count - first]
        return np.asarray(forces_n)

    def record(self, day: float, seconds: float = 600.0, loss: float = 0.0) -> Recording:
        """From `day` on. The deck keeps its temperature for as long as the recording lasts."""
        random = np.random.default_rng([self._seed, round(day * 86400)])
        frequencies_hz, shapes = self.deck.vibration(self.deck_c(day), loss)
        count, lead_in = max(1, round(seconds * RATE_HZ)), round(LEAD_IN_S * RATE_HZ)
        forces_n, modal = self._modal_forces_n(shapes, day, lead_in + count, random), []
        for force_n, omega in zip(forces_n.T, 2 * np.pi * frequencies_hz, strict=True):
            mode = ([1, 0, 0], [1, 2 * self.deck.damping * omega, omega**2])
            numerator, denominator, _ = signal.cont2discrete(mode, 1 / RATE_HZ, "foh")
            modal.append(signal.lfilter(numerator[0], denominator, force_n)[lead_in:])
        measured = self.deck.sines(np.array(self.deck.sensors_m)) @ shapes @ modal
        measured += NOISE_M_PER_S2 * random.standard_normal(measured.shape)
        channels = {f"a{number + 1}": values for number, values in enumerate(measured)}
        units = dict.fromkeys(channels, "m/s^2") | {"temperature": "degC"}
        minutes = np.arange(count) // round(60 * RATE_HZ)
        air_c = np.interp(24 * day + np.arange(minutes[-1] + 1) / 60, self._hours, self._air_c)
        channels["temperature"] = np.round(air_c + THERMOMETER_K * random.standard_normal(len(air_c)), 1)[
            minutes
        ]
        return Recording(channels, RATE_HZ, units, f"simulated bridge, day {day:g}", EPOCH_S + day * 86400)

    def logged(self, day: float, seconds: float, loss: float) -> dict[str, Floats]:
        """A recording's columns, with Unix time first."""
        recording = self.record(day, seconds, loss)
        return {"time": round(recording.start_s) + np.arange(len(recording)) / RATE_HZ, **recording.channels}

"""What pushes the rod."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy import linalg, signal

from simulators.rod.definition import Rod
from twin.signals import Floats

RAMP_S, LEVEL_SCATTER = 0.25, 0.1


class Load(Protocol):
    def draw(self, steps: int) -> Floats:
        """The next integration steps, in units of the rod's `load_n`."""


class RandomLoad:
    """Band-limited Gaussian noise of unit rms under a piecewise linear envelope."""

    def __init__(self, rod: Rod, step_s: float, random: np.random.Generator) -> None:
        self._rod, self._step_s = rod, step_s
        self._noise, self._levels = random.spawn(2)
        self._filter = signal.butter(4, rod.load_band_hz, "bandpass", fs=1 / step_s, output="sos")
        self._gain = 1 / np.linalg.norm(signal.sosfilt(self._filter, signal.unit_impulse(1 << 17)))
        self._memory = np.zeros((len(self._filter), 2))
        self._knots: list[float] = []
        self._steps = 0

    def draw(self, steps: int) -> Floats:
        noise, self._memory = signal.sosfilt(
            self._filter, self._noise.standard_normal(steps), zi=self._memory
        )
        phase = (self._steps + np.arange(steps)) * (self._step_s / self._rod.envelope_step_s)
        self._steps += steps
        while len(self._knots) < phase[-1] + 2:
            self._knots.append(self._levels.uniform(*self._rod.envelope_range))
        first = int(phase[0])
        knots = self._knots[first:]
        return np.asarray(self._gain * noise * np.interp(phase - first, np.arange(len(knots)), knots))


@dataclass(frozen=True)
class Stage:
    """A block of a test programme, with the stop that follows it."""

    seconds: float
    level: float
    """The rms, in units of the rod's `load_n`."""
    tone: tuple[float, float] | None = None
    """A sine's first and last frequency, in units of the rod's lowest natural one. None for random noise."""
    stop_s: float = 2.0


DURABILITY = (
    Stage(14, 1.0),
    Stage(8, 0.06, (1, 1), stop_s=4),
    Stage(12, 0.3, (0.4, 8)),
    Stage(6, 1.0, (2, 2)),
    Stage(8, 0.2, (3, 3)),
)
"""Noise, a dwell on the first resonance, a sweep, a dwell between resonances, and one on the second."""
DURABILITY_CYCLE_S = sum(stage.seconds + stage.stop_s for stage in DURABILITY)


class DurabilityLoad:
    """A shaker's programme, over and over. Each time, a stage has a new phase and a slightly new level."""

    def __init__(
        self, rod: Rod, step_s: float, random: np.random.Generator, stages: Sequence[Stage] = DURABILITY
    ) -> None:
        noise, self._random = random.spawn(2)
        self._noise, self._stages, self._step_s = RandomLoad(rod, step_s, noise), stages, step_s
        mass, _, stiffness = rod.matrices()
        self._lowest_rad_s = np.sqrt(linalg.eigvalsh(stiffness, mass)[0])
        self._begun, self._waiting = 0, np.zeros(0)

    def draw(self, steps: int) -> Floats:
        while len(self._waiting) < steps:
            self._waiting = np.append(
                self._waiting, self._play(self._stages[self._begun % len(self._stages)])
            )
            self._begun += 1
        drawn, self._waiting = np.split(self._waiting, [steps])
        return drawn

    def _play(self, stage: Stage) -> Floats:
        times_s = np.arange(round(stage.seconds / self._step_s)) * self._step_s
        if stage.tone is None:
            wave = self._noise.draw(len(times_s))
        else:
            rates_rad_s = self._lowest_rad_s * np.geomspace(*stage.tone, len(times_s))
            wave = np.sqrt(2) * np.sin(
                self._random.uniform(0, 2 * np.pi) + rates_rad_s.cumsum() * self._step_s
            )
        level = stage.level * self._random.uniform(1 - LEVEL_SCATTER, 1 + LEVEL_SCATTER)
        ramps = np.minimum(np.minimum(times_s, stage.seconds - times_s) / RAMP_S, 1)
        return np.pad(level * ramps * wave, (0, round(stage.stop_s / self._step_s)))


LOADS: dict[str, Callable[[Rod, float, np.random.Generator], Load]] = {
    "random": RandomLoad,
    "durability": DurabilityLoad,
}

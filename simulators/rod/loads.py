"""What pushes the rod."""

from typing import Protocol

import numpy as np
from scipy import signal

from simulators.rod.definition import Rod
from twin.signals import Floats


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

"""Slow changes of the whole rod's stiffness, such as temperature causes."""

import numpy as np

from twin.signals import Floats


class Weather:
    """A factor within 1 +- `swing`, which eases to a new random value every `step_s`."""

    def __init__(self, swing: float, seed: int, step_s: float = 120.0) -> None:
        self._swing, self._step_s = swing, step_s
        self._random = np.random.default_rng([seed, 1])
        self._start = self._random.random()
        self._knots: list[float] = []

    def __call__(self, times_s: Floats) -> Floats:
        whole, part = np.divmod(self._start + times_s / self._step_s, 1)
        while len(self._knots) < whole.max() + 2:
            self._knots.append(self._random.uniform(-1, 1))
        first = int(whole.min())
        knots = self._knots[first:]
        eased = whole - first + np.sin(np.pi * part / 2) ** 2
        return np.asarray(1 + self._swing * np.interp(eased, np.arange(len(knots)), knots))

"""Made-up fields whose conditional laws are known, because they can be drawn again at any x."""

from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Law:
    conditions: int
    samples: int
    draw: Any  # (x in [-1, 1], random) -> fields

    def pairs(self, seed, count=None):
        random = np.random.default_rng(seed)
        x = random.uniform(-1, 1, (count or self.samples, self.conditions))
        return x, self.draw(x, random)

    def states(self, seed, count=40, draws=1000):
        random = np.random.default_rng(seed)
        x = random.uniform(-1, 1, (count, self.conditions))
        return x, np.stack([self.draw(np.tile(row, (draws, 1)), random) for row in x])


def waves(count, *shape):
    random, place = np.random.default_rng(count), np.linspace(0, 1, int(np.prod(shape)))
    return np.sin(np.outer(np.arange(1, count + 1) * 3, place) + random.uniform(0, 6, (count, 1))).reshape(
        -1, *shape
    )


def wing(x, random):
    """Loads that change sign, discrete flaps, scattered stiffness, and components a million times apart."""
    speed, z = 1 + 0.35 * x[:, 0], random.standard_normal((4, len(x)))
    flaps = random.integers(-1, 2, (2, len(x)))
    lift = speed**2 * (0.5 + x[:, 1] + 0.08 * flaps.sum(axis=0)) + 0.1 * speed * x[:, 4]
    roll = speed * 0.3 * x[:, 3] + speed**2 * (0.1 * x[:, 2] + 0.06 * (flaps[0] - flaps[1]))
    twist = speed**2 * (0.3 + 0.1 * flaps[0]) + 0.05 * x[:, 5]
    soft = 1 / (1 + 0.1 * z)
    loads = [lift * soft[0], roll * soft[0], twist * soft[1], 0.3 * lift * soft[2], 0.2 * lift**2 * soft[3]]
    tube = (1 + 0.15 * x[:, 6]) * (1 + 0.15 * x[:, 7])
    return np.tensordot(np.transpose(loads / tube), waves(5, 4, 12, 3), 1) * [1e3, 1, 1e-3]


def skewed(x, random):
    return np.sin(4 * x[:, 0]) + (0.3 + 0.2 * x[:, 0]) * random.exponential(size=len(x))


def two_modes(x, random):
    side = random.choice([-1.0, 1.0], len(x)) + 0.15 * random.standard_normal(len(x))
    parts = [np.exp(x[:, 0]) * x[:, 1], side * (0.4 + 0.2 * x[:, 2]), 0.1 * random.standard_normal(len(x))]
    return np.transpose(parts) @ waves(3, 50)


def noisy(x, random):
    parts = np.column_stack([x[:, 0] * x[:, 1], np.cos(2 * x[:, 2]), x[:, 3]])
    parts += 0.1 * np.exp(0.5 * x[:, :1]) * random.standard_normal(parts.shape)
    noise = np.linspace(0.03, 0.3, 300) * random.standard_normal((len(x), 300))
    return (parts @ waves(3, 300) + noise).astype(np.float32).reshape(-1, 15, 20)


def ridges(x, random):
    turned = x @ np.random.default_rng(0).normal(size=(x.shape[1], 3)) / np.sqrt(x.shape[1] / 3)
    parts = np.column_stack([np.tanh(2 * turned[:, 0]), np.sin(1.5 * turned[:, 1]), abs(turned[:, 2])])
    return (parts + 0.3 * random.standard_normal(parts.shape)) @ waves(3, 40)


def travelling(x, random):
    centre = 0.5 + 0.3 * x[:, :1] + 0.01 * random.standard_normal((len(x), 1))
    height = (1.5 + x[:, 1:2]) * (1 + 0.1 * random.standard_normal((len(x), 1)))
    return height * np.exp(-(((np.linspace(0, 1, 100) - centre) / 0.15) ** 2))


def rough(x, random):
    walk = np.cumsum(random.standard_normal((len(x), 500)), axis=1) / 50
    return x[:, :2] @ waves(2, 500) + (1 + 0.5 * x[:, 2:3]) * walk


def plain(x, random):
    return (x[:, :3] + 0.2 * random.standard_normal((len(x), 3))) @ waves(3, 20)


LAWS = {
    "wing": Law(8, 2000, wing),
    "skewed": Law(1, 2000, skewed),
    "two modes": Law(3, 2000, two_modes),
    "noisy": Law(4, 2000, noisy),
    "ridges": Law(30, 10_000, ridges),
    "travelling": Law(2, 2000, travelling),
    "rough": Law(3, 2000, rough),
    "few": Law(10, 100, plain),
}

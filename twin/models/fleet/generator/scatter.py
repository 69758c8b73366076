"""The decoder of the scatter about the conditional mean, in units of each direction's usual scatter:

    residual = s(x) (L(x) u + bend(u)) + d(x) e,    u = warp(z),    z and e standard normal.

L is linear in a few features of x, so a held z moves smoothly with x, and may change sign with the load.
L and bend reach the leading directions only; the learned output deviation d reaches all of them.
"""

from dataclasses import dataclass

import numpy as np

from twin.models.arrays import Array, library
from twin.models.fleet.generator.arrays import perceptron
from twin.models.fleet.generator.legendre import Polynomial
from twin.signals import Floats

WARP_REACH, WARP_KNOTS = 5.0, 401
_LEAST_DEVIATION = 0.03


@dataclass(frozen=True)
class Features:
    """Scatter in a structure mostly scales its response, so the mean itself is among the features."""

    mean_axes: Array  # (1 + shapes, axes), from the mean's coefficients to a few of unit variance
    level: Polynomial

    def __call__(self, x: Array, mean: Array) -> tuple[Array, Array]:
        """The features of the loadings, and the bounded ones of the log scales."""
        xp, response = library(x), perceptron((self.mean_axes,), mean)
        one, inside = xp.ones_like(x[:, :1]), xp.clip(x, -1, 1)
        level = 2 * xp.clip(self.level(inside), -3, 3)
        bounded = [one, level, xp.clip(response, -4, 4), 1.7 * inside, 3 * inside * inside - 1]
        return xp.concatenate([one, response, 1.7 * x], axis=1), xp.concatenate(bounded, axis=1)


@dataclass(frozen=True)
class Scatter:
    loadings: Array  # (features, latents, leading directions)
    log_scales: Array  # (bounded features, 3): of s, of the leading d and of the other d
    log_deviations: Array  # (bounded features, directions)
    bend: tuple[Array, ...]  # the layers of a network, or none
    warp: Floats | None  # (latents, knots): u at evenly spaced z

    def scales(self, bounded: Array) -> tuple[Array, Array]:
        """s as (rows, 1) and d as (rows, directions)."""
        xp, leading = library(bounded), self.loadings.shape[2]
        shared, own = bounded @ self.log_scales, bounded @ self.log_deviations
        scale = xp.exp(xp.clip(shared[:, :1], -8, 4))
        first = scale * (xp.exp(xp.clip(own[:, :leading] + shared[:, 1:2], -12, 4)) + _LEAST_DEVIATION)
        rest = xp.exp(xp.clip(own[:, leading:] + shared[:, 2:], -6, 4))
        return scale, xp.concatenate([first, rest], axis=1)

    def loadings_at(self, features: Array) -> Array:
        flat = features @ self.loadings.reshape(len(self.loadings), -1)
        return flat.reshape(len(features), *self.loadings.shape[1:])

    def warped(self, z: Array) -> Array:
        if self.warp is None:
            return z
        xp, (latents, knots) = library(z), self.warp.shape
        place = xp.clip((z + WARP_REACH) * ((knots - 1) / (2 * WARP_REACH)), 0, knots - 1.001)
        below = xp.floor(place)
        index = below.astype(np.intp) if xp is np else below.long()
        index += xp.arange(0, latents * knots, knots, device=z.device)
        table = self.warp.reshape(-1)
        return table[index] + (place - below) * (table[index + 1] - table[index])

    def draw(self, features: Array, bounded: Array, normals: Array) -> Array:
        """From (rows, draws, latents + directions) to (rows, draws, directions)."""
        _, latents, leading = self.loadings.shape
        (scale, deviations), u = self.scales(bounded), self.warped(normals[..., :latents])
        moved = u @ self.loadings_at(features)
        if self.bend:
            moved += perceptron(self.bend, u.reshape(-1, latents)).reshape(moved.shape)
        residuals = normals[..., latents:] * deviations[:, None]
        residuals[..., :leading] += scale[:, None] * moved
        return residuals

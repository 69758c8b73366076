"""Follows what the surroundings add to the readings, from the readings themselves.

Three things drift: the frame's temperature; an even heating, which stands for the air's temperature and for
the panel's lag behind the frame; and the loss from the faces, as draughts come and go.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from twin.models.multiscale.panel.settling import lagged
from twin.signals import Floats

MEMORY_SAMPLES = 8.0
SIZES = np.array([1e3, 1e3, 1.0])
"""The most to expect of each (K, W, share). It decides where the readings cannot, as without heating."""
NOISE_SHARE = 0.4
"""Of the noise's variance: noise alone makes the forecast miss by up to this much."""


class Outlook(NamedTuple):
    """For each sample, from the readings before it."""

    added_k: Floats
    """(samples, thermocouples)"""
    variance_k2: Floats
    """How far that has lately been off, beyond the noise."""
    drift_k: Floats
    """How far it moves within the memory."""
    even_w: Floats


@dataclass(frozen=True)
class Surroundings:
    lags: Floats = field(default_factory=lambda: np.full((2, len(SIZES)), np.nan))
    misses_k2: Floats = field(default_factory=lambda: np.zeros((2, 1)))

    def advance(
        self, unexplained_k: Floats, shapes: Floats, noise_k: float
    ) -> tuple["Surroundings", Outlook]:
        """`shapes` is (samples, 3, thermocouples). Missing readings are left out."""
        present = ~np.isnan(unexplained_k)
        normal = shapes * present[:, None] @ shapes.swapaxes(1, 2) + np.diag((noise_k / SIZES) ** 2)
        found = np.linalg.solve(normal, shapes @ np.nan_to_num(unexplained_k)[..., None])[..., 0]
        found[present.mean(axis=1) <= 0.5] = np.nan
        lags = lagged(found, self.lags, MEMORY_SAMPLES)
        once, twice = np.nan_to_num(lags[:-1]).swapaxes(0, 1)
        # Two lags in a row fall behind a ramp by the same amount each, so this forecast does not.
        forecast = 2 * once - twice
        added_k, drift_k, miss_k = np.einsum(
            "pkd,kds->pks", [forecast, once - twice, found - forecast], shapes
        )
        misses_k2 = lagged(np.mean(miss_k**2, axis=1, keepdims=True), self.misses_k2, MEMORY_SAMPLES)
        variance_k2 = np.maximum(misses_k2[:-1, 0, 0] - NOISE_SHARE * noise_k**2, 0)
        outlook = Outlook(added_k, variance_k2, np.abs(drift_k).max(axis=1), once[:, 1])
        return Surroundings(lags[-1].copy(), misses_k2[-1].copy()), outlook

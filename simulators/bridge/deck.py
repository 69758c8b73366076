"""The deck: a continuous beam on bearings, in a basis of sines."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from twin.signals import Floats

TERMS, POINTS = 24, 400
REFERENCE_C = 10.0


@dataclass(frozen=True)
class Deck:
    """Cold stiffens the deck, frost more so, and the piers' rubber bearings by a law of their own."""

    length_m: float = 75.0
    piers_m: tuple[float, ...] = (21.0, 51.0)
    mass_kg_per_m: float = 9000.0
    bending_n_m2: float = 2.4e10
    bearing_n_per_m: float = 2e9
    damping: float = 0.015
    softening_per_k: float = 0.0022
    frost_per_k: float = 0.004
    bearing_softening_per_k: float = 0.006
    sensors_m: tuple[float, ...] = (9.0, 29.0, 38.0, 64.0)
    weak_m: tuple[float, float] = (33.0, 39.0)
    """Where a loss of stiffness lies."""
    modes: int = 6

    def sines(self, places_m: Floats) -> Floats:
        return np.asarray(np.sin(np.pi * np.outer(places_m / self.length_m, np.arange(1, TERMS + 1))))

    def vibration(self, temperature_c: float, loss: float = 0.0) -> tuple[Floats, Floats]:
        """The frequencies in Hz, and the mass-normalised modes as (sines, modes)."""
        warmth_k, places_m = temperature_c - REFERENCE_C, (np.arange(POINTS) + 0.5) * self.length_m / POINTS
        factor = 1 - self.softening_per_k * warmth_k + self.frost_per_k * max(0.0, -temperature_c)
        weak = (places_m > self.weak_m[0]) & (places_m < self.weak_m[1])
        curvatures = self.sines(places_m) * (np.pi * np.arange(1, TERMS + 1) / self.length_m) ** 2
        bending = self.bending_n_m2 * factor * (1 - loss * weak) * self.length_m / POINTS
        piers = self.sines(np.array(self.piers_m))
        bearing_n_per_m = self.bearing_n_per_m * np.exp(-self.bearing_softening_per_k * warmth_k)
        stiffness = curvatures.T * bending @ curvatures + bearing_n_per_m * piers.T @ piers
        mass = np.eye(TERMS) * self.mass_kg_per_m * self.length_m / 2
        squares, shapes = linalg.eigh(stiffness, mass, subset_by_index=(0, self.modes - 1))
        return np.sqrt(squares) / (2 * np.pi), shapes

    def loss_for(self, drop: float) -> float:
        """The local loss of stiffness that lowers the most affected frequency by the share `drop`."""
        losses, healthy_hz = np.linspace(0, 0.9, 46), self.vibration(REFERENCE_C)[0]
        drops = [np.max(1 - self.vibration(REFERENCE_C, loss)[0] / healthy_hz) for loss in losses]
        return float(np.interp(drop, drops, losses))

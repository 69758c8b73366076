"""Rainflow counting and Miner's rule, a piece of the stress history at a time.

A cycle of range S about a mean M uses up 1 / N of the life, where

    N = cycles * (stress_range / S')^exponent,    S' = S / (1 - max(M, 0) / ultimate)    (Goodman),

and below the knee the exponent is Haibach's 2 * exponent - 1.
"""

from dataclasses import dataclass

import numpy as np

from twin.signals import Floats

HIGHEST_MEAN_SHARE = 0.99
"""Of the ultimate strength, where Goodman's rule has its pole."""


@dataclass(frozen=True)
class SnCurve:
    exponent: float
    stress_range_pa: float
    cycles: float
    """The life at `stress_range_pa`."""
    knee_cycles: float | None = None
    ultimate_pa: float | None = None

    def damage(self, starts_pa: Floats, ends_pa: Floats) -> Floats:
        """Of one whole cycle between each pair of stresses."""
        ranges_pa = np.abs(ends_pa - starts_pa)
        if self.ultimate_pa:
            ranges_pa /= 1 - np.clip((starts_pa + ends_pa) / 2 / self.ultimate_pa, 0, HIGHEST_MEAN_SHARE)
        damage = (ranges_pa / self.stress_range_pa) ** self.exponent / self.cycles
        if self.knee_cycles:
            damage *= np.minimum(damage * self.knee_cycles, 1) ** (1 - 1 / self.exponent)
        return np.asarray(damage)


@dataclass(frozen=True)
class Tally:
    """Several stress histories, each of which began at rest."""

    closed: Floats
    """The damage of each one's closed cycles."""
    residue_pa: Floats
    """(histories, turns): the turning points that are in no closed cycle yet, padded with the last value."""

    @classmethod
    def start(cls, histories: int, rest_pa: Floats | float = 0.0) -> "Tally":
        return cls(np.zeros(histories), np.full(histories, rest_pa)[:, None])

    def after(self, stress_pa: Floats, curve: SnCurve) -> "Tally":
        """`stress_pa` is (histories, samples)."""
        from pylife.stress.rainflow import FourPointDetector, LoopValueRecorder

        closed, residues = self.closed.copy(), []
        for place, history in enumerate(np.concatenate([self.residue_pa, stress_pa], axis=1)):
            loops = LoopValueRecorder()
            residues.append(FourPointDetector(recorder=loops).process(history).residuals)
            closed[place] += curve.damage(loops.values_from, loops.values_to).sum()
        residue_pa = np.empty((len(residues), max(map(len, residues))))
        for row, residue in zip(residue_pa, residues, strict=True):
            row[: len(residue)], row[len(residue) :] = residue, residue[-1]
        return Tally(closed, residue_pa)

    def total(self, curve: SnCurve, rest_pa: Floats | float = 0.0) -> Floats:
        """Each history's damage if it came to rest now. What stays open counts as half cycles."""
        unloaded = self.after(np.full(len(self.closed), rest_pa)[:, None], curve)
        halves = curve.damage(unloaded.residue_pa[:, :-1], unloaded.residue_pa[:, 1:]) / 2
        return np.asarray(unloaded.closed + halves.sum(axis=1))

"""Where a change is: Bayes' rule over a dictionary of disbonds, and of faults of the rig that mimic one.

Each suspect predicts the whitened residual as x @ signature, with x the powers and then 1.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from twin.compute.scientific import special
from twin.models.multiscale.panel.response import LEAST_EXCITATION
from twin.signals import Axis, Floats, Integers, Picture, Singles

WINDOWS = (16, 23, 32, 45, 64, 91, 128, 181, 256, 512, 1024)
"""How many judged samples ago the change may have come."""
SIZE_DEVIATION = 0.4
"""Of the factor by which the real change differs from a suspect's."""
DISTORTION, MISFIT = 0.002, 0.03
"""Fine structure distorts a signature. These shares of the explained energy, and of what no suspect explains,
count as more noise: however strong a change is, suspects that look alike keep their share."""
DRAUGHT_DEVIATION = 0.3
SPIKE = 10
"""A sample with this many times the energy of the one before it is left out."""
NEGLIGIBLE_NATS = -6
HEALTHY_MARGIN = 2.5
RIVAL_ODDS = 1e-3
"""A fault this likely is named beside a disbond: their prior odds differ by as much."""


@dataclass(frozen=True)
class Locator:
    signatures: Singles
    """(suspects, heaters + 1, thermocouples): the disbonds, then the faults."""
    log_odds: Floats
    """Each suspect's, against a healthy panel, before any data."""
    along_x: Singles
    along_y: Singles
    """(disbonds, cells along that axis): the cell that holds each one's centre, or the two that share it."""
    faults: tuple[str, ...]
    lasting: Floats
    """(heaters + 1, heaters + 1): the covariance of the signature that a healthy panel may have."""
    draught: Floats
    """The signature of more loss from the faces, which may come with any suspect or with none."""
    x_noise: Floats
    """The noise of each entry of x; a small one for the constant."""
    x: Axis
    y: Axis
    cells: tuple[str, ...]
    thermocouples: tuple[str, ...]
    places_mm: Floats

    @cached_property
    def _blank(self) -> Picture:
        sensors = tuple(zip(self.thermocouples, *self.places_mm.T.tolist(), strict=True))
        nothing = np.zeros((len(self.x.ticks), len(self.y.ticks)))
        return Picture("Likely place of a disbond", "%", self.x, self.y, nothing, False, sensors=sensors)

    @cached_property
    def _columns(self) -> tuple[Singles, Singles]:
        """Each suspect's signature, and that times its own transpose."""
        grams = self.signatures @ self.signatures.swapaxes(1, 2)
        return self.signatures.reshape(len(grams), -1).T.copy(), grams.reshape(len(grams), -1).T.copy()

    def draw(self, recent: Singles) -> Picture:
        """`recent` has a row for each judged sample: x, then the residual."""
        weights, moments, mixes = self._sums(recent)
        moments, matches, energies = self._compared(weights, moments)
        explained = 2 * np.maximum(_gains(matches, energies).max(axis=1), 1e-9)
        # The strongest window says whether something has changed, and the cleanest says what.
        if (nats := explained.max() / 2 + self.log_odds.max()) < NEGLIGIBLE_NATS:
            return self._blank
        energy = np.sum(moments * (np.linalg.pinv(weights, 1e-9, hermitian=True) @ moments), axis=(1, 2))
        unexplained = np.maximum(energy - mixes * moments.shape[2] - explained, 0)
        # A window that reaches back before the change, or into its settling, fits no suspect well.
        window = np.argmax(explained / (1 + unexplained / explained) ** 3)
        noise = 1 + DISTORTION * explained[window] + MISFIT * unexplained[window]
        matches, energies = matches[window] / noise, energies[window] / noise
        log_odds = self.log_odds + _gains(matches, energies) - np.log1p(SIZE_DEVIATION**2 * energies) / 2
        return self._picture(special.expit(nats) * special.softmax(log_odds))

    def calm_on(self, healthy: Iterable[Singles]) -> "Locator":
        """With longer odds, if these histories of the healthy panel would have stirred the map."""
        strongest = max(_gains(*self._compared(*self._sums(recent)[:2])[1:]).max() for recent in healthy)
        return replace(
            self, log_odds=self.log_odds - max(0, HEALTHY_MARGIN * strongest + self.log_odds.max())
        )

    def _sums(self, recent: Singles) -> tuple[Floats, Floats, Integers]:
        """For each window: x.T @ x, x.T @ residual, and how many mixes of heating it shows."""
        width = len(self.lasting)
        power = 1 + np.mean(recent[:, width:] ** 2, axis=1)
        rows = recent[power < SPIKE * np.append(1, power)[:-1]].astype(float)
        sums = np.array([rows[-count:, :width].T @ rows[-count:] for count in WINDOWS])
        # The powers' noise is in x and in the residual alike, and would pass for a heater's fault.
        sizes, axes = np.linalg.eigh(sums[..., :width] / np.outer(self.x_noise, self.x_noise))
        real = sizes > LEAST_EXCITATION * sums[:, -1:, width - 1]
        keep = self.x_noise[:, None] * (axes * real[:, None] @ axes.swapaxes(1, 2)) / self.x_noise
        sums = keep @ sums
        # What a healthy panel's lasting error could have given grows no surer with more samples.
        sums = np.linalg.solve(np.eye(width) + sums[..., :width] @ self.lasting, sums)
        return sums[..., :width], sums[..., width:], real.sum(axis=1)

    def _compared(self, weights: Floats, moments: Floats) -> tuple[Floats, Singles, Singles]:
        """Beyond what a draught explains: each window's moments, and each suspect's match and energy."""

        def against(part: Floats, columns: Singles) -> Singles:
            return part.reshape(len(part), -1).astype(np.float32) @ columns

        signatures, grams = self._columns
        draught = weights @ self.draught
        draught_energy = np.sum(draught * self.draught, axis=(1, 2), keepdims=True) + DRAUGHT_DEVIATION**-2
        moments = (
            moments - draught * np.sum(moments * self.draught, axis=(1, 2), keepdims=True) / draught_energy
        )
        energies = against(weights, grams) - against(draught / np.sqrt(draught_energy), signatures) ** 2
        return moments, against(moments, signatures), np.maximum(energies, 0)

    def _picture(self, chances: Floats) -> Picture:
        disbonds, faults = np.split(chances, [len(self.along_x)])
        percent = 100 * self.along_x.T * disbonds @ self.along_y
        i, j = np.unravel_index(np.argmax(percent), percent.shape)
        fault, place = self.faults[np.argmax(faults)], ""
        if chances.sum() > 0.5 and faults.sum() > disbonds.sum():
            place = f"probably no disbond, but {fault}"
        elif chances.sum() > 0.5:
            near = min(99, percent[max(i - 1, 0) : i + 2, max(j - 1, 0) : j + 2].sum())
            place = (
                f"disbond likely in cell {self.cells[i * percent.shape[1] + j]} "
                f"(x {self.x.ticks[i]:.4g} mm, y {self.y.ticks[j]:.4g} mm; {near:.0f} % within one cell)"
            )
            place += f", unless {fault}" * bool(faults.sum() > RIVAL_ODDS)
        return replace(self._blank, values=percent.round(1), place=place)


def _gains(matches: Singles, energies: Singles) -> Singles:
    """The log likelihood ratio at each suspect's likeliest size, less that size's own surprise."""
    precision = SIZE_DEVIATION**-2
    return np.asarray((np.maximum(matches + precision, 0) ** 2 / (energies + precision) - precision) / 2)

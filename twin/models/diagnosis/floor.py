"""The twin's own error, measured on the baseline in the terms of its sensitivities.

It looks like a change of the structure that depends on the level of activity, which is taken out; and like
changes that come and go, or last, which no amount of data can tell from damage.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from twin.models.diagnosis.ledger import BEYOND, BLOCKS, LEVEL, Ledger
from twin.signals import Floats

POWERS, PRIOR_BLOCKS = 3, 30
"""The bias is a parabola in the level, held back as if by so many blocks without one."""
SHORT_BLOCKS, LONG_PARTS, FEWEST_PARTS = 16, 10, 24
RIDGE = 1e-4
"""Sensitivities that cancel to below this share of their energy are one and the same."""
BIAS_BEYOND = 0.5
"""In standard deviations of a block, per unit of log level beyond the baseline's range."""


def ridged(information: Floats) -> Floats:
    result = information.copy()
    result.ravel()[:: len(result) + 1] += RIDGE * information.diagonal() + 1e-12
    return result


class Weighed(NamedTuple):
    """Normal equations whose inverse is the honest covariance, and `blend` b = pull."""

    information: Floats
    pull: Floats
    blend: Floats
    variances: Floats
    """Of the harmless changes."""

    def harmless(self, change: Floats) -> Floats:
        """Their likeliest sizes beside `change`."""
        return np.asarray(self.variances * (self.pull - self.information @ change))

    def estimate(self, basis: Floats) -> tuple[Floats, Floats]:
        """The sizes of the changes that are the columns of `basis`, and their covariance."""
        covariance = np.linalg.inv(ridged(basis.T @ self.information @ basis))
        return covariance @ (basis.T @ self.pull), covariance


def _spread(parts: Ledger, whitening: Floats) -> tuple[float, Floats]:
    """The parts' pulls scatter so many times more than white noise would; and beyond that, in the few
    directions that stand out from chance, by a matrix."""
    pulls = parts.normals[:, :, -1] @ whitening
    variances, axes = np.linalg.eigh(pulls.T @ pulls * len(parts) / max(1, len(parts) - 1))
    edge = (1 + np.sqrt(len(variances) / len(parts))) ** 2
    usual = max(1.0, float(np.minimum(variances, edge * max(1, np.median(variances))).mean()))
    return usual, axes * np.where(variances > edge * usual, variances - usual, 0) @ axes.T


@dataclass(frozen=True)
class Floor:
    levels: Floats
    """The baseline's lowest, middle and highest."""
    bias: Floats
    """(POWERS, sensitivities)"""
    dispersion: float
    flutter: Floats
    """The covariance of the apparent change in one block, beyond what noise gives."""
    wander: Floats
    """That of what stays over long stretches."""
    lasting: Floats
    """That, and the baseline's own noise."""
    beyond: Floats
    """More of it, per square unit of level beyond the baseline's."""

    @classmethod
    def fit(cls, baseline: Ledger) -> "Floor":
        """`baseline` has a row for each block."""
        count, level = len(baseline), baseline.sums[:, LEVEL]
        levels, total = np.quantile(level, [0.002, 0.5, 0.998]), ridged(baseline.information)
        powers = _powers(level, levels)
        pairs = (powers[:, :, None] * powers[:, None]).reshape(count, -1).astype(np.float32)
        moments = (pairs.T @ baseline.normals.reshape(count, -1)).reshape(POWERS, POWERS, len(total), -1)
        gram = np.block([list(row) for row in moments[..., :-1].astype(float)])
        prior = np.diag(np.mean(powers**2, axis=0) * (np.arange(POWERS) > 0)) * PRIOR_BLOCKS / count
        bias = np.linalg.solve(ridged(gram) + np.kron(prior, total), moments[0, :, :, -1].ravel())
        bias = bias.reshape(POWERS, -1)

        left, whitening = baseline.less(powers @ bias), np.linalg.inv(np.linalg.cholesky(total)).T
        short_blocks = int(np.clip(count // FEWEST_PARTS, 1, SHORT_BLOCKS))
        dispersion, bursts = _spread(left.grouped(np.arange(0, count, short_blocks)), whitening)
        slow, drifts = _spread(left.grouped(np.arange(LONG_PARTS) * count // LONG_PARTS), whitening)
        same = np.eye(len(total))
        excess, axes = np.linalg.eigh((slow - dispersion) * same + drifts - bursts)
        wander = LONG_PARTS * axes * np.maximum(excess, 0) @ axes.T
        # A parabola is less sure than a mean, but a long stretch sees many levels.
        lasting = wander + 2 * (dispersion * same + bursts)
        flutter, wander, lasting, unit = (
            whitening @ part @ whitening.T for part in (count * bursts, wander, lasting, count * same)
        )
        beyond = BIAS_BEYOND**2 * unit + 4 * np.outer(bias[1], bias[1])
        return cls(levels, bias, dispersion, flutter, wander, lasting, beyond)

    def unbiased(self, ledger: Ledger) -> Ledger:
        level, sums = ledger.sums[:, LEVEL] / ledger.sums[:, BLOCKS], ledger.sums.copy()
        inside = np.minimum(np.maximum(level, self.levels[0]), self.levels[2])
        sums[:, BEYOND] = np.abs(level - inside) * sums[:, BLOCKS]
        offset = (inside - self.levels[1])[:, None]
        return replace(ledger, sums=sums).less(self.bias[0] + offset * (self.bias[1] + offset * self.bias[2]))

    def weigh(self, ledger: Ledger, misfit: float, harmless: Floats) -> Weighed:
        """`misfit` is the share of a change that its sensitivities may get wrong, and `harmless` the
        variance of changes that are not of interest."""
        information, pull = ledger.information, ledger.pull
        noise = self.dispersion + (misfit and misfit**2 * pull @ np.linalg.solve(ridged(information), pull))
        doubt = self.lasting + self.flutter / ledger.blocks + self.beyond * ledger.means[BEYOND] ** 2
        blend = np.linalg.inv(noise * np.eye(len(pull)) + information @ (doubt + np.diag(harmless)))
        weighed = blend @ information
        return Weighed((weighed + weighed.T) / 2, blend @ pull, blend, harmless)


def _powers(level: Floats, levels: Floats) -> Floats:
    return np.vander(np.clip(level, levels[0], levels[2]) - levels[1], POWERS, increasing=True)

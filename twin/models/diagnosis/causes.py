"""Which few changes of the structure explain the residual best."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from twin.models.diagnosis.floor import RIDGE, Weighed, ridged
from twin.signals import Floats, Mask

WORTH = 10.0
"""The chi-squared that each further change must explain."""
ELSEWHERE, SEVERAL = 8.0, 12.0
"""What an explanation must gain over one region, if it is by the modes, or by several regions."""
FRICTION_FAVOUR, FRICTION_MISFIT = 4.0, 0.1
"""Joints fail by slipping more often than by turning viscous. Their friction follows no one law, so a change
beside it must explain that share of the whole."""
EVERY_MODE = "every mode's"
CLOSE = 5.0
"""An explanation that falls short by less is worth a mention."""


@dataclass(frozen=True)
class Suspect:
    place: str
    quantity: str
    unit: str
    channels: tuple[str, ...]
    in_region: bool


class Cause(NamedTuple):
    members: list[int]
    """Suspects, the clearest first."""
    sizes: Floats
    deviations: Floats
    rival: int | None
    likeliest: str | None = None
    """Of several regions, the one that explains most by itself."""


def _stepwise(information: Floats, pull: Floats, family: list[int], slips: Mask) -> tuple[float, list[int]]:
    """The members of `family` that are worth their place, and the chi-squared that they gain net of it."""
    chosen, gain, own = list[int](), 0.0, np.diag(information)
    for _ in range(2 * len(family) + 1):
        covariance = np.linalg.inv(ridged(information[chosen][:, chosen]))
        sizes, shared = covariance @ pull[chosen], information[chosen]
        worths, gain = sizes**2 / np.diag(covariance), float(sizes @ pull[chosen])
        needed = max(WORTH, FRICTION_MISFIT * gain * slips[chosen].any())
        if len(chosen) > 1 and worths.min() < needed:
            del chosen[np.argmin(worths)]
            continue
        left = own - np.sum(shared * (covariance @ shared), axis=0)
        gains = (pull - sizes @ shared) ** 2 / (left + 10 * RIDGE * own + 1e-30)
        gains = (gains + FRICTION_FAVOUR * slips * (pull > 0))[family]
        if gains.max() <= needed or (best := family[np.argmax(gains)]) in chosen:
            break
        chosen.append(best)
    return gain - WORTH * len(chosen) + FRICTION_FAVOUR * slips[chosen].any(), chosen


@dataclass(frozen=True)
class Lineup:
    suspects: tuple[Suspect, ...]
    basis: Floats
    """(sensitivities, suspects): the change that is one unit of each."""

    @cached_property
    def regions(self) -> list[list[int]]:
        places = dict.fromkeys(each.place for each in self.suspects if each.in_region)
        return [[i for i, each in enumerate(self.suspects) if each.place == place] for place in places]

    @cached_property
    def in_regions(self) -> list[int]:
        return [i for region in self.regions for i in region]

    @cached_property
    def _families(self) -> list[tuple[list[int], float]]:
        families = [(region, 0.0) for region in self.regions]
        for together in (False, True):
            modal = (i for i, each in enumerate(self.suspects) if (each.place == EVERY_MODE) == together)
            families.append(([i for i in modal if i not in self.in_regions], ELSEWHERE * bool(self.regions)))
        families.append((self.in_regions * (len(self.regions) > 1), SEVERAL))
        return [(family, handicap) for family, handicap in families if family]

    def explain(self, weighed: Weighed) -> Cause | None:
        """None if no suspect explains anything."""
        information, pull = self.basis.T @ weighed.information @ self.basis, self.basis.T @ weighed.pull
        slips = np.array([each.quantity == "friction" for each in self.suspects])
        tried = [
            (*_stepwise(information, pull, family, slips), handicap) for family, handicap in self._families
        ]
        ranked = sorted(
            ((gain - handicap, chosen) for gain, chosen, handicap in tried if chosen), reverse=True
        )
        if not ranked:
            return None
        gain, chosen = ranked[0]
        sizes, covariance = weighed.estimate(self.basis[:, chosen])
        order = np.argsort(-np.abs(sizes) * np.sqrt(np.diag(information)[chosen]))
        members = [chosen[i] for i in order]
        alone = pull**2 / (np.diag(information) + 1e-30) - WORTH
        rivals = [i for i in self.in_regions if i not in members and alone[i] > max(0, gain - CLOSE)]
        rival = max(rivals, key=lambda i: alone[i], default=None)
        best = max((each[:2] for each in tried[: len(self.regions)]), default=(0, []))[1]
        likeliest = self.suspects[best[0]].place if best and len(self.regions) > 1 else None
        return Cause(members, sizes[order], np.sqrt(np.diag(covariance))[order], rival, likeliest)

    def without_damping(self, cause: Cause) -> Cause:
        kept = [i for i, member in enumerate(cause.members) if self.suspects[member].quantity != "damping"]
        kept = kept or [0]
        members = [cause.members[i] for i in kept]
        return cause._replace(members=members, sizes=cause.sizes[kept], deviations=cause.deviations[kept])

"""What a panel's fit found, in figures and in words."""

from dataclasses import dataclass

import numpy as np

from twin.models.multiscale.panel.narrowing import Narrowed
from twin.models.multiscale.panel.scatter import Scatter
from twin.models.multiscale.panel.twin import PanelTwin
from twin.signals import Floats
from twin.signals.normal import DEVIATIONS_95

UNUSUAL_SHARE = 0.01


@dataclass(frozen=True)
class Review:
    """Before is for any panel of the description, after is for this one."""

    draws: int
    reach_before_k: float
    reach_after_k: float
    """Half of a settled reading's 95 % interval, on average."""
    coverage_before: float
    coverage_after: float
    """On the end of the baseline, by a twin that learned from the rest."""
    share_further_out: float
    heaters: int
    mixes: int

    @classmethod
    def of(
        cls, scatter: Scatter, narrowed: Narrowed, twin: PanelTwin, powers_w: Floats, coverage_after: float
    ) -> "Review":
        response = twin.response
        middle_k, reach_k = scatter.interval(powers_w)
        return cls(
            len(scatter.draws),
            float(np.hypot(reach_k, DEVIATIONS_95 * response.noise_k).mean()),
            float(DEVIATIONS_95 * response.noise_k.mean()),
            float(np.mean(np.abs(powers_w @ response.rises_k_w - middle_k) <= reach_k)),
            coverage_after,
            narrowed.share_further_out,
            powers_w.shape[1],
            narrowed.mixes,
        )

    def lines(self) -> list[str]:
        return [
            f"{'a settled reading':<28}95 % interval  coverage",
            f"{f'over {self.draws} drawn panels':<28}{f'+-{self.reach_before_k:.2f} K':>13}  "
            f"{100 * self.coverage_before:.1f} %",
            f"{'on this panel':<28}{f'+-{self.reach_after_k:.2f} K':>13}  "
            f"{100 * self.coverage_after:.1f} %, on data held out",
            f"This panel is {'unusual' if self.is_unusual else 'usual'} for its description: "
            f"{100 * self.share_further_out:.2g} % of such panels are as far from the average.",
        ]

    @property
    def is_unusual(self) -> bool:
        return self.share_further_out < UNUSUAL_SHARE

    def cautions(self) -> list[str]:
        unusual = (
            "check the description's places, channel names and material, or the map may point at the wrong "
            "cell. If they are right, the panel may be flawed already, and the twin takes that for healthy."
        )
        narrow = (
            f"the heaters do not all change on their own in the baseline: it shows {self.mixes} of "
            f"{self.heaters} independent mixes. Other patterns of heating will get no verdict."
        )
        return [unusual] * self.is_unusual + [narrow] * (self.mixes < self.heaters)

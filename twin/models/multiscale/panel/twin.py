"""A settled panel's readings, from its heaters' powers p (W):

    readings = offsets + p G + surroundings + noise

G holds the rises per W (K/W). The residual is blind to all that the surroundings can add.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

from twin.models.multiscale.panel.locator import WINDOWS, Locator
from twin.models.multiscale.panel.response import Response
from twin.models.multiscale.panel.settling import Heating, Settling
from twin.models.multiscale.panel.surroundings import Outlook, Surroundings
from twin.signals import Floats, Integers, Mask, Picture, Prediction, Sensitivity, Singles
from twin.signals.normal import DEVIATIONS_95
from twin.signals.prediction import FREE_RUN_START_SAMPLES

FASTEST_DRIFT = 3.0
"""In deviations of the noise. Under surroundings that drift faster the panel is not settled."""
MOST_EVEN_DOUBT = 0.1
"""Of the noise's variance: the error allowed for air that is far warmer or cooler than in the baseline."""


@dataclass(frozen=True)
class PanelState:
    heating: Heating
    surroundings: Surroundings
    recent: Singles
    """The last judged samples, as the locator takes them."""


@dataclass(frozen=True)
class PanelTwin:
    response: Response
    settling: Settling
    draughts_k_w: Floats
    """(heaters, thermocouples): the slope of G with the face loss, less what the other drifts can give."""
    unsettled_shares: Floats
    """Of the way that the panel still has to go, the part that each prediction may be off by."""
    locator: Locator
    derived: tuple[str, ...] = ()
    derived_unit: str = ""
    virtual: tuple[str, ...] = ()

    @property
    def sensitivities(self) -> tuple[Sensitivity, ...]:
        """Under any one pattern of heating the cells' sensitivities span every direction of the residual.
        So one test of the residual's lean is the test of all cells, and only the map names a place."""
        return tuple(Sensitivity(name, "temperatures", (name,)) for name in self.locator.thermocouples)

    def start(self) -> PanelState:
        heaters, thermocouples = self.draughts_k_w.shape
        recent = np.zeros((0, heaters + 1 + thermocouples), np.float32)
        return PanelState(Heating.start(heaters), Surroundings(), recent)

    def advance(self, state: PanelState, table: Floats) -> tuple[PanelState, Prediction]:
        response, (heaters, thermocouples) = self.response, self.draughts_k_w.shape
        powers_w, measured = np.hsplit(table, [heaters])
        heating, progress = self.settling.advance(state.heating, powers_w)
        heated = response.offsets_k + progress.felt_w @ response.rises_k_w
        heated[np.isnan(powers_w).any(axis=1)] = np.nan
        draught_k = np.nan_to_num(progress.felt_w) @ self.draughts_k_w
        shapes = np.stack(np.broadcast_arrays(*response.drifts, draught_k), axis=1)
        surroundings, outlook = state.surroundings.advance(measured - heated, shapes, response.noise_k.mean())

        extended = np.column_stack([powers_w, np.ones(len(table))])
        doubt = np.einsum("ki,ki->k", extended @ response.error, extended)
        strange = doubt > response.familiar
        variance_k2 = np.outer(1 + doubt, response.noise_k**2) + outlook.variance_k2[:, None]
        variance_k2 += np.outer(progress.unsettled_k, self.unsettled_shares) ** 2
        mean, reach_k = heated + outlook.added_k, DEVIATIONS_95 * np.sqrt(variance_k2)

        rises_k = powers_w @ response.rises_k_w
        whitened = (measured - response.offsets_k - rises_k) @ response.whitening
        residual = _without(whitened, draught_k @ response.whitening)
        valid = progress.settled & ~strange & self._calm(outlook, residual)
        history = np.vstack([state.recent, np.hstack([extended, whitened])[valid]], dtype=np.float32)
        level = np.nan_to_num(rises_k) / self.settling.strongest_k
        return PanelState(heating, surroundings, history[-WINDOWS[-1] :].copy()), Prediction(
            measured,
            mean,
            mean - reach_k,
            mean + reach_k,
            np.zeros((len(table), 0)),
            valid,
            np.where(valid[:, None], residual, 0).astype(np.float32),
            np.broadcast_to(np.eye(thermocouples, dtype=np.float32), (*measured.shape, thermocouples)),
            load=level,
            response=level,
            activity=np.mean(level**2, axis=1),
            driven=True,
            reach=np.zeros(len(table)),
            steady=True,
            outside=np.repeat(strange[:, None], heaters, axis=1),
            picture=self._painter(history, len(state.recent) + np.cumsum(valid)),
        )

    def free_run(self, table: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """From the powers alone, with the surroundings as the first rows show them."""
        blind = table.copy()
        blind[FREE_RUN_START_SAMPLES:, len(self.draughts_k_w) :] = np.nan
        prediction = self.advance(self.start(), blind)[1]
        reach_k = np.hypot(prediction.high - prediction.mean, DEVIATIONS_95 * self.response.wander_k)
        return prediction.mean, prediction.mean - reach_k, prediction.mean + reach_k, prediction.virtual

    def _calm(self, outlook: Outlook, residual: Floats) -> Mask:
        """Whether the surroundings allow a verdict; false too where a value is missing."""
        doubt, power = self.response.even_error * outlook.even_w**2, np.mean(residual**2, axis=1)
        # A large disbond also looks like even heating, but it leaves more than that one's error could.
        least_power = np.where(doubt < MOST_EVEN_DOUBT, 0, 2 + 9 * doubt)
        slow = outlook.drift_k < FASTEST_DRIFT * self.response.noise_k.mean()
        return np.asarray(slow & (power >= least_power))

    def _painter(self, history: Singles, ends: Integers) -> Callable[[int], Picture]:
        draw = cache(lambda end: self.locator.draw(history[max(0, end - WINDOWS[-1]) : end]))
        return lambda sample: draw(int(ends[sample]))


def _without(values: Floats, directions: Floats) -> Floats:
    """Each row, less its part along that row's direction. A direction far below the noise is left in."""
    shares = np.sum(values * directions, axis=1) / (np.sum(directions**2, axis=1) + 1)
    return np.asarray(values - shares[:, None] * directions)

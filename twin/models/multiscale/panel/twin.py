"""A settled panel's readings y, from its heaters' powers p:

    y = offset + p G + frame + even w + noise

G and w are the rises per W of each heater and of even heating (K/W). The frame's temperature, and the even
heating that stands for the air and for the panel's lag behind the frame, are unknown and may drift freely.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from twin.models.multiscale.panel.locator import WINDOWS, Locator
from twin.models.multiscale.panel.settling import Heating, Settling, lagged
from twin.signals import Floats, Mask, Picture, Prediction, Sensitivity, Singles

DEVIATIONS_95 = 1.96
DRIFT_MEMORY_SAMPLES = 8.0
FASTEST_DRIFT = 3.0
"""In deviations of the noise, over that memory. Under faster surroundings the panel is not settled."""
MOST_EVEN_DOUBT = 0.1
"""Of the noise's variance: the error allowed for air that is far warmer or cooler than in the baseline."""
START_ROWS = 50


@dataclass(frozen=True)
class PanelState:
    heating: Heating
    surroundings: Floats
    """Lags of the frame's temperature and of the even heating."""
    recent: Singles
    """The last judged samples, as the locator takes them."""


@dataclass(frozen=True)
class Response:
    """What is known of one panel."""

    rises_k_w: Floats
    """(heaters, thermocouples)"""
    offsets_k: Floats
    drifts: Floats
    """(2, thermocouples): what the frame and even heating do to the readings."""
    whitening: Floats
    """Blind to the drifts; it turns the noise into values of unit variance."""
    error: Floats
    """For x, the powers and then 1, x @ error @ x is the variance of the whitened prediction's own error."""
    even_error: float
    """The same, per W^2 of even heating."""
    familiar: float
    """The largest such variance at which a sample is judged."""
    noise_k: Floats
    wander_k: Floats
    """How far the surroundings moved each reading over the baseline."""


@dataclass(frozen=True)
class PanelTwin:
    response: Response
    settling: Settling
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
        heaters, thermocouples = self.response.rises_k_w.shape
        recent = np.zeros((0, heaters + 1 + thermocouples), np.float32)
        return PanelState(Heating.start(heaters), np.full((2, 2), np.nan), recent)

    def advance(self, state: PanelState, table: Floats) -> tuple[PanelState, Prediction]:
        response, count = self.response, len(self.response.offsets_k)
        powers_w, measured = np.hsplit(table, [len(response.rises_k_w)])
        heating, progress = self.settling.advance(state.heating, powers_w)
        heated = response.offsets_k + progress.felt_w @ response.rises_k_w
        lags = lagged(self._surroundings(measured - heated), state.surroundings, DRIFT_MEMORY_SAMPLES)
        once, twice = np.nan_to_num(lags[:-1]).swapaxes(0, 1)
        mean = heated + (2 * once - twice) @ response.drifts
        mean[np.isnan(powers_w).any(axis=1)] = np.nan

        extended = np.column_stack([powers_w, np.ones(len(table))])
        doubt = np.einsum("ki,ki->k", extended @ response.error, extended)
        strange = doubt > response.familiar
        rises_k = np.nan_to_num(powers_w) @ response.rises_k_w
        residual = (measured - response.offsets_k - rises_k) @ response.whitening
        valid = progress.settled & ~strange & self._calm(once, twice, residual)
        residual[~valid] = 0
        variance = (
            np.outer(1 + doubt, response.noise_k**2)
            + np.outer(progress.unsettled_k, self.unsettled_shares) ** 2
        )
        reach_k = DEVIATIONS_95 * np.sqrt(variance)

        history = np.vstack([state.recent, np.hstack([extended, residual])[valid]], dtype=np.float32)
        ends = len(state.recent) + np.cumsum(valid)
        draw = cache(lambda end: self.locator.draw(history[max(0, end - WINDOWS[-1]) : end]))

        def picture(sample: int) -> Picture:
            return draw(int(ends[sample]))

        level = rises_k / self.settling.strongest_k
        return PanelState(heating, lags[-1].copy(), history[-WINDOWS[-1] :].copy()), Prediction(
            measured,
            mean,
            mean - reach_k,
            mean + reach_k,
            np.zeros((len(table), 0)),
            valid,
            residual.astype(np.float32),
            np.broadcast_to(np.eye(count, dtype=np.float32), (len(table), count, count)),
            load=level,
            response=level,
            activity=np.mean(level**2, axis=1),
            driven=True,
            reach=np.zeros(len(table)),
            steady=True,
            outside=np.repeat(strange[:, None], powers_w.shape[1], axis=1),
            picture=picture,
        )

    def free_run(self, table: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """From the powers alone, with the surroundings as the first rows show them."""
        blind = table.copy()
        blind[START_ROWS:, len(self.response.rises_k_w) :] = np.nan
        prediction = self.advance(self.start(), blind)[1]
        reach_k = np.hypot(prediction.high - prediction.mean, DEVIATIONS_95 * self.response.wander_k)
        return prediction.mean, prediction.mean - reach_k, prediction.mean + reach_k, prediction.virtual

    def _calm(self, once: Floats, twice: Floats, residual: Floats) -> Mask:
        """Whether the surroundings allow a verdict; false too where a reading is missing."""
        response, power = self.response, np.mean(residual**2, axis=1)
        slow = np.abs((once - twice) @ response.drifts).max(axis=1) < FASTEST_DRIFT * response.noise_k.mean()
        # A large disbond also looks like even heating, but leaves more than that one's error could.
        doubt = response.even_error * once[:, 1] ** 2
        return np.asarray(slow & np.where(doubt < MOST_EVEN_DOUBT, power >= 0, power > 2 + 9 * doubt))

    def _surroundings(self, unexplained_k: Floats) -> Floats:
        """(samples, 2): by least squares over the readings that are there; NaN where too few are."""
        drifts, present = self.response.drifts, ~np.isnan(unexplained_k)
        normal = np.tensordot(present, drifts.T[:, :, None] * drifts.T[:, None], 1)
        normal += 1e-6 * np.diag(np.sum(drifts**2, axis=1))
        found = np.linalg.solve(normal, (np.nan_to_num(unexplained_k) @ drifts.T)[..., None])[..., 0]
        return np.where(present.mean(axis=1, keepdims=True) > 0.5, found, np.nan)

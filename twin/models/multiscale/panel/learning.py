"""Learns a panel's twin from its description and its healthy recordings."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from twin.errors import InputError
from twin.mechanics.panel_file import Panel
from twin.models.multiscale.panel.effective import EffectivePanel
from twin.models.multiscale.panel.narrowing import FINEST_K, Narrowed, narrow
from twin.models.multiscale.panel.review import Review
from twin.models.multiscale.panel.scatter import Scatter
from twin.models.multiscale.panel.settling import Heating, Progress, fit_settling
from twin.models.multiscale.panel.suspects import locator
from twin.models.multiscale.panel.twin import PanelTwin
from twin.models.protocol import predictions
from twin.signals import Floats, Mask, Singles
from twin.signals.normal import DEVIATIONS_95

FEWEST_SETTLED = 300
WEAKEST_HEATING_K = 1.0
POWER_NOISE_SHARES = (1e-5, 0.02)
"""Of the highest power. What changes more than this from sample to sample is real."""
LASTING_ERROR = 0.12
"""Of the noise: how far a healthy panel's readings may lean for good."""
HELD_OUT_SHARE = 0.25
MAP_CHECK_SAMPLES = 512


@dataclass(frozen=True)
class _Baseline:
    tables: Sequence[Floats]
    powers_w: Floats
    readings_k: Floats
    power_noise_w: Floats
    progress: Progress

    @property
    def settled(self) -> Mask:
        return np.asarray(self.progress.settled & ~np.isnan(self.readings_k).any(axis=1))

    def narrowed(self, scatter: Scatter, rows: Mask) -> Narrowed:
        return narrow(scatter, self.powers_w[rows], self.readings_k[rows], self.power_noise_w)

    def errors_k(self, twin: PanelTwin) -> tuple[Floats, Floats]:
        """Each prediction's error, and how far its interval reaches."""
        pieces = [(abs(p.measured - p.mean), p.high - p.mean) for p in predictions(twin, self.tables, 1)]
        errors_k, reach_k = map(np.concatenate, zip(*pieces, strict=True))
        return errors_k, reach_k

    def histories(self, twin: PanelTwin) -> Iterator[Singles]:
        for table in self.tables:
            state = twin.start()
            for first in range(0, len(table), MAP_CHECK_SAMPLES):
                state = twin.advance(state, table[first : first + MAP_CHECK_SAMPLES])[0]
                yield state.recent

    def with_intervals(self, twin: PanelTwin, rows: Mask) -> PanelTwin:
        """Sized by the errors on these settled rows, and on all the unsettled ones."""
        deviations_k = self.errors_k(twin)[0] / DEVIATIONS_95
        noise_k = np.maximum(np.quantile(deviations_k[rows], 0.95, axis=0), FINEST_K)
        excess_k = np.sqrt(np.maximum(np.nan_to_num(deviations_k) ** 2 - noise_k**2, 0))
        moving = self.progress.unsettled_k > twin.settling.creep_k
        ratios = excess_k[moving] / self.progress.unsettled_k[moving, None]
        shares = np.quantile(ratios, 0.95, axis=0) if moving.any() else np.ones(len(noise_k))
        return replace(twin, response=replace(twin.response, noise_k=noise_k), unsettled_shares=shares)


def learn_panel(panel: Panel, scatter: Scatter, tables: Sequence[Floats]) -> tuple[PanelTwin, Review]:
    """Each table is (samples, heaters then thermocouples)."""
    heaters, joined = len(panel.heaters), np.vstack(tables)
    powers_w, readings_k = np.hsplit(joined, [heaters])
    noise = _noise(joined, heaters)
    settling = fit_settling(tables, scatter.mean[:-1], noise)
    if settling.strongest_k < WEAKEST_HEATING_K:
        raise InputError(
            f"by the description, these powers warm the panel by only {settling.strongest_k:.2g} K, and "
            f"{WEAKEST_HEATING_K:g} K is needed; are the heaters on, and logged in W?"
        )
    pieces = [settling.advance(Heating.start(heaters), table[:, :heaters])[1] for table in tables]
    progress = Progress(*map(np.concatenate, zip(*pieces, strict=True)))
    baseline = _Baseline(tables, powers_w, readings_k, noise[:heaters], progress)
    if (count := (settled := baseline.settled).sum()) < FEWEST_SETTLED:
        raise InputError(
            f"too little data: {count} samples show a settled panel, and {FEWEST_SETTLED} are needed. "
            f"Its time constant seems to be {settling.samples:.3g} samples: record for longer, change the "
            f"heating a few times, and keep each pattern for {np.ceil(20 * settling.samples):.0f} samples"
        )
    narrowed = baseline.narrowed(scatter, settled)
    if not narrowed.mixes:
        raise InputError("the heating never changes in the settled data; a twin learns from those changes")
    response = narrowed.response
    sizes = np.append(np.full(heaters, 1 / np.sum(powers_w[settled] ** 2) * count), 1)
    lasting = response.error + LASTING_ERROR**2 * np.diag(sizes)
    model = EffectivePanel.fit(panel, response.rises_k_w)
    draughts_k_w = model.draughts_k_w - model.draughts_k_w @ np.linalg.pinv(response.drifts) @ response.drifts
    shares = np.zeros(len(panel.thermocouples))
    twin = PanelTwin(response, settling, draughts_k_w, shares, locator(model, response, lasting))

    early = settled & (np.cumsum(settled) <= (1 - HELD_OUT_SHARE) * count)
    trial = replace(twin, response=baseline.narrowed(scatter, early).response)
    errors_k, reach_k = baseline.errors_k(baseline.with_intervals(trial, early))
    twin = baseline.with_intervals(twin, settled)
    twin = replace(twin, locator=twin.locator.calm_on(baseline.histories(twin)))
    coverage = float(np.mean((errors_k <= reach_k)[settled & ~early]))
    return twin, Review.of(scatter, narrowed, twin, powers_w[settled], coverage)


def _noise(table: Floats, heaters: int) -> Floats:
    """Each column's, from second differences. The largest tenth are left out, for they hold the steps."""
    squares = np.diff(table[~np.isnan(table).any(axis=1)], 2, axis=0) ** 2 / 6
    if len(squares) < FEWEST_SETTLED:
        raise InputError(
            f"too little data: at least {FEWEST_SETTLED} samples must have every channel's value"
        )
    # The rest of a normal sample has 62 % of its variance.
    noise = np.sqrt(np.sort(squares, axis=0)[: int(0.9 * len(squares))].mean(axis=0) / 0.62)
    limits_w = np.outer(POWER_NOISE_SHARES, np.nanmax(np.abs(table[:, :heaters]), axis=0))
    return np.append(np.clip(noise[:heaters], *limits_w), np.maximum(noise[heaters:], FINEST_K))

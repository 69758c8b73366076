"""Learns from a calibrated baseline what a diagnosis needs."""

from collections.abc import Sequence

import numpy as np

from twin.detect.baseline import Calibration
from twin.detect.blocks import Blocks
from twin.models.diagnosis.causes import EVERY_MODE, Lineup, Suspect
from twin.models.diagnosis.diagnoser import Diagnoser
from twin.models.diagnosis.floor import Floor
from twin.models.diagnosis.ledger import Ledger
from twin.models.diagnosis.overview import NaturalMode, Overview
from twin.models.diagnosis.poles import Poles, in_units, term_slopes, unit_slopes
from twin.models.diagnosis.sight import visible_changes
from twin.models.diagnosis.survey import natural_modes, overall_stiffness_percent, survey
from twin.models.diagnosis.trends import Trends
from twin.models.dynamic.sensitivities import HARMLESS, REGION_LAWS
from twin.models.dynamic.training_data import Segment, sample_count, thinned
from twin.models.dynamic.twin import DynamicTwin
from twin.signals import Floats, Integers, Prediction

LINEARISED_SAMPLES, SURVEYED_SAMPLES = 400_000, 50_000
READING_BLOCKS = 64
ROUND_SECONDS = (0.1, 0.2, 0.5, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 21_600, 86_400)
TRACKED_FREQUENCY = 0.005
"""How far the tracking of the surroundings may be off, as when it takes part of a damage for weather."""
UNBOUNDED = 100.0
"""In the units of a sensitivity, of which 1 moves the residual by its own size."""
SHOWN_MODES = 3


class Examiner:
    """Takes the baseline's predictions in the order in which the detector is calibrated on them."""

    def __init__(self, twin: DynamicTwin, segments: Sequence[Segment], rate_hz: float) -> None:
        self._twin, self._segments, self._rate_hz = twin, segments, rate_hz
        self._rows: list[Ledger] = []

    def add(self, prediction: Prediction, blocks: Blocks) -> None:
        self._rows.append(Ledger.of(prediction, blocks, np.zeros(len(blocks.levels), int)))

    def conclude(self, calibration: Calibration) -> tuple[Diagnoser, Overview]:
        twin, rate_hz, block = self._twin, self._rate_hz, calibration.observer.block_samples
        baseline = Ledger.joined(*self._rows)[calibration.scores.blocks]
        floor, tracker = Floor.fit(baseline), twin.stepper.tracker
        segments, network, rest = self._segments, tracker.network, np.zeros(tracker.network.states)
        traces = (
            network.run(rest, *each, traced=True).trace for each in thinned(segments, LINEARISED_SAMPLES)
        )
        features = np.concatenate(
            [trace[len(trace) // 4 :, network.feature_columns].copy() for trace in traces]
        )
        poles = Poles.of(network, term_slopes(network, features[np.isfinite(features).all(axis=1)]))
        surveyed = thinned(segments, SURVEYED_SAMPLES)
        pairs, noise = survey(twin, poles, surveyed, sample_count(segments), rate_hz)

        shifts, widths = poles.shifts(tracker.directions.T)[pairs], poles.widths[pairs]
        reference = in_units(poles.exponents[pairs], rate_hz)
        slopes = unit_slopes(poles.exponents[pairs], shifts, rate_hz)
        columns = _mode_columns(twin)
        trended = np.flatnonzero([pair in columns for pair in pairs])
        own = np.array([columns[pair] for pair in pairs[trended]], int).reshape(-1, 2)
        basis = np.eye(len(twin.sensitivities))[:, own.ravel()]
        # What the baseline's residual still leans to, as a change of these modes alone.
        total = baseline.information
        modal = slopes @ basis @ np.linalg.pinv(basis.T @ total @ basis) @ basis.T @ total
        values = reference + modal @ floor.bias[0]
        wander = np.sum(modal @ floor.wander * modal, axis=2) / 3
        deviations = np.sqrt(floor.dispersion * noise**2 + wander + (values - reference) ** 2 / 4)
        modes = natural_modes(twin, poles, pairs, values, deviations)
        followed = tuple(modes[i] for i in trended)
        trends = Trends(
            np.array([mode.number for mode in followed], int),
            pairs[trended],
            poles.slopes,
            rate_hz,
            values[trended],
            reference[trended],
            basis,
            slopes[trended],
            (np.stack([shifts.real, shifts.imag], axis=1) / widths[:, None, None])[trended],
        )
        lineup = _lineup(twin, followed, own, trends)
        reading_s = next((s for s in ROUND_SECONDS if s * rate_hz >= READING_BLOCKS * block), None)
        interval = round(reading_s * rate_hz) if reading_s else READING_BLOCKS * block
        building = float(np.sqrt(np.mean(widths[trended] ** -2))) if len(trended) else 0.0
        diagnoser = Diagnoser(
            followed, trends, lineup, floor, *_harmless(twin, trends), block, interval, building
        )
        first = len(lineup.in_regions)
        shown = [*range(first), *range(first, len(lineup.suspects))[: 2 * SHOWN_MODES]]
        visible = visible_changes(calibration, baseline, lineup, shown) if shown else ()
        return diagnoser, Overview(modes, overall_stiffness_percent(modes), visible, interval / rate_hz)


def _mode_columns(twin: DynamicTwin) -> dict[int, list[int]]:
    """For each pair of states that has them, the sensitivities to its frequency and to its damping."""
    tracker, columns = twin.stepper.tracker, dict[int, list[int]]()
    for column, each in enumerate(twin.sensitivities):
        if each.frequency_hz is not None and not each.harmless:
            pair = np.flatnonzero(tracker.directions[:, column])[0] // 4
            columns.setdefault(int(pair), []).append(column)
    return columns


def _harmless(twin: DynamicTwin, trends: Trends) -> tuple[Floats, Floats]:
    is_harmless = np.array([each.harmless for each in twin.sensitivities])
    is_recorder = np.array([each.group == HARMLESS for each in twin.sensitivities])
    pull = np.abs(trends.slopes[:, 0] / trends.reference[:, :1]).max(axis=0, initial=1e-30)
    tracked = np.minimum(TRACKED_FREQUENCY / pull, UNBOUNDED) ** 2
    return UNBOUNDED**2 * is_recorder, tracked * (is_harmless & ~is_recorder)


def _lineup(twin: DynamicTwin, modes: Sequence[NaturalMode], columns: Integers, trends: Trends) -> Lineup:
    directions, units = twin.stepper.tracker.directions, np.eye(len(twin.sensitivities))
    names, suspects, basis = [each.name for each in twin.sensitivities], [], []
    for part in twin.anatomy.parts if twin.anatomy else ():
        sizes = (100 * part.stiffness_share, part.damping_n_s_per_m, part.slip_n)
        for law, unit, size in zip(REGION_LAWS, ("%", "N s/m", "N"), sizes, strict=True):
            column = names.index(f"{part.name} {law}")
            channels = part.sensors or twin.sensitivities[column].channels
            suspects.append(Suspect(part.name, law, unit, channels, in_region=True))
            basis.append(units[column] / (size * directions[:, column].max()))
    for i, mode in enumerate(modes):
        for j, quantity in enumerate(("frequency", "damping")):
            channels = twin.sensitivities[columns[i, j]].channels
            suspects.append(Suspect(mode.name, quantity, "%", channels, in_region=False))
            basis.append(
                units[columns[i, j]] * trends.baseline[i, j] / 100 / trends.slopes[i, j, columns[i, j]]
            )
    if len(modes) > 1:
        first = len(basis) - 2 * len(modes)
        channels = tuple(dict.fromkeys(name for each in suspects[first:] for name in each.channels))
        suspects += [Suspect(EVERY_MODE, each.quantity, "%", channels, False) for each in suspects[-2:]]
        basis += list(np.reshape(basis[first:], (len(modes), 2, -1)).sum(axis=0))
    return Lineup(tuple(suspects), np.reshape(basis, (-1, len(units))).T)

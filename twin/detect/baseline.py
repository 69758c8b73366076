"""Calibrates the detector on a twin's predictions of healthy data."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from twin.detect.bands import band_weights
from twin.detect.blocks import Blocks
from twin.detect.excitation import LOAD, RESPONSE, Excitation
from twin.detect.exposure import Exposure, ambient_scores
from twin.detect.observation import Observer
from twin.detect.questions import list_questions
from twin.detect.repertoire import Repertoire
from twin.detect.rule import Rule
from twin.detect.scores import FULL_TRUST, GENTLE_TRUST, Scores, self_normalised
from twin.detect.sequential import Question, SequentialTest
from twin.detect.shapes import Shapes
from twin.detect.spectral import Spectral
from twin.detect.table import Table
from twin.errors import InputError
from twin.signals import Floats, Mask, Sensitivity

FEWEST_BLOCKS = 12
SPECTRAL_MISFIT = 0.25
SHORTEST_BLOCK, LONGEST_BLOCK, LONGEST_SPAN_BLOCKS = 16, 256, 16
STEPS_WANTED, BLOCKS_PER_RECORDING = 32, 8
LONG_BLOCKS, REFERENCE_BLOCKS = 256, 2048


def _power_of_two(wanted: float, lowest: int, highest: int) -> int:
    return int(np.clip(1 << max(0, int(wanted).bit_length() - 1), lowest, highest))


def block_length(healthy_samples: int, recording_samples: float) -> int:
    """Shorter blocks for a short baseline or short recordings, so that there are still enough of them."""
    wanted = min(healthy_samples / STEPS_WANTED, recording_samples / BLOCKS_PER_RECORDING)
    return _power_of_two(wanted, SHORTEST_BLOCK, LONGEST_BLOCK)


@dataclass(frozen=True)
class Setting:
    """What the detector needs to know about a twin."""

    rate_hz: float
    block_samples: int
    memory_samples: int
    overload_factor: float
    trusted_share: float
    """Of the baseline's blocks: the rest, with the highest peaks, mark where the twin stops judging."""
    residual_floor: float
    optimism: float
    outputs: tuple[str, ...]
    names: tuple[str, ...]
    sensitivities: tuple[Sensitivity, ...]
    wander: float = 0.0
    """How far healthy evidence may lean for good, in standard deviations of one block, at the usual
    activity. It grows in proportion to the activity's root."""
    spectral: bool = True
    """False where the residual's spectrum tells only of the logger's rate and filters."""
    linear: bool = False
    """True where `wander` is all of the twin's error, so that it holds at levels that it has not seen."""
    novel_bias: float | None = None
    """How far the evidence may lean for each unit of the load's novelty, in standard deviations of one block.
    None where the load's spectrum is nothing to the twin."""
    driven: bool = True
    """Whether the loads are measured."""
    score_misfit: float = 0.0
    brief_caution: float = 0.0
    """For both, see `SequentialTest.fit`."""


def require_hours(false_alarm_hours: float) -> None:
    if not 0 < false_alarm_hours < np.inf:
        raise InputError(
            f"the time between false alarms must be a positive number of hours, not {false_alarm_hours:g}"
        )


def _require_blocks(count: int, setting: Setting) -> None:
    if count < FEWEST_BLOCKS:
        raise InputError(
            f"too little data: {count} unbroken, excited blocks of {setting.block_samples} samples are left "
            f"to calibrate on, and at least {FEWEST_BLOCKS} are needed; give longer recordings with fewer "
            "missing values (NaN)"
        )


def _fit_repertoire(loads: list[list[Floats]], excitation: Excitation, setting: Setting) -> Repertoire:
    levels, scores, marks, bands = map(np.concatenate, zip(*loads, strict=True))
    rows = (levels >= excitation.floors)[:, [LOAD, RESPONSE]].all(axis=1)
    bins = None if setting.driven else band_weights(setting.block_samples).sum(axis=1)
    return Repertoire.fit(Shapes(marks[rows], bands[rows]), levels[rows], scores[rows], excitation, bins)


def _fit_observer(healthy: Iterable[Blocks], setting: Setting, expected_blocks: int) -> Observer:
    span_blocks = _power_of_two(expected_blocks / STEPS_WANTED, 1, LONGEST_SPAN_BLOCKS)
    every = max(1, expected_blocks // REFERENCE_BLOCKS)
    levels, kept, loads = [], [], []
    for blocks in healthy:
        levels.append(blocks.levels[blocks.usable])
        if setting.novel_bias is not None:
            parts = (blocks.levels, self_normalised(blocks.scores), *Shapes.of(blocks, driven=setting.driven))
            loads.append([part[blocks.usable] for part in parts])
        whole = np.flatnonzero(blocks.usable)
        whole = whole[np.arange(len(whole)) // span_blocks % every == 0]
        scores = blocks.scores[whole]
        kept.append((blocks.levels[whole], blocks.residual[whole], scores.mT @ scores))
    _require_blocks(sum(map(len, levels)), setting)
    excitation = Excitation.fit(np.concatenate(levels), setting.overload_factor, setting.trusted_share)
    kept_levels, residual, products = (np.concatenate(part) for part in zip(*kept, strict=True))
    excited = kept_levels[:, RESPONSE] >= excitation.floors[RESPONSE]
    residual, products = residual[excited], products[excited]
    _require_blocks(len(residual), setting)
    span_blocks = min(span_blocks, _power_of_two(len(residual) / FEWEST_BLOCKS, 1, LONGEST_SPAN_BLOCKS))
    spans = residual[: len(residual) // span_blocks * span_blocks].reshape(
        -1, span_blocks * setting.block_samples, residual.shape[2]
    )
    repertoire = _fit_repertoire(loads, excitation, setting) if loads else None
    # A short baseline of steady, unmeasured noise has thresholds too wide to spare much of the evidence.
    is_gentle = not (setting.driven or excitation.is_transient or expected_blocks >= LONG_BLOCKS)
    trust = (GENTLE_TRUST if is_gentle else FULL_TRUST) if loads else None
    return Observer(
        setting.block_samples,
        span_blocks,
        -(-setting.memory_samples // setting.block_samples),
        setting.residual_floor,
        excitation,
        Scores.fit(products.mean(axis=0, dtype=float) / setting.block_samples, setting.sensitivities, trust),
        Spectral.fit(spans, setting.block_samples),
        repertoire,
    )


def _exposure(question: Question, setting: Setting, excitation: Excitation) -> Exposure | None:
    if setting.novel_bias is None:
        return None
    if setting.driven or question.source != "scores":
        return Exposure(setting.novel_bias * question.blocks_per_step**0.5)
    group = question.name.removeprefix("score: ")
    return ambient_scores(group, setting.novel_bias, transient=excitation.is_transient)


@dataclass(frozen=True)
class Calibration:
    observer: Observer
    rule: Rule
    highest_score: float
    strongest: Floats
    """For each judged block, the score feature that wanders most over the baseline."""
    scores: Table
    """The judged blocks' score features."""


def calibrate(
    healthy: Iterable[Blocks],
    again: Iterable[Blocks],
    setting: Setting,
    expected_blocks: int,
    false_alarm_hours: float,
) -> Calibration:
    """The first pass over the baseline fixes the features, and the second measures them."""
    require_hours(false_alarm_hours)
    observer = _fit_observer(healthy, setting, expected_blocks)
    pending, pieces, masks = observer.start(), dict[str, list[Table]](), list[Mask]()
    for blocks in again:
        pending, judged, tables = observer.observe(pending, blocks)
        for source, table in tables.items():
            pieces.setdefault(source, []).append(table._replace(blocks=table.blocks + sum(map(len, masks))))
        masks.append(judged)
    joined = {
        source: Table(*map(np.concatenate, zip(*tables, strict=True))) for source, tables in pieces.items()
    }
    if observer.regimes > 1 and not setting.driven:
        # Such intervals are sized by the last errors, so under bursts their misses tell only of the past.
        del joined["interval misses"]
    scores, judged = joined["scores"], np.concatenate(masks)
    _require_blocks(len(scores.blocks), setting)
    block_s, tests = setting.block_samples / setting.rate_hz, []
    frequencies_hz = observer.spectral.frequencies_hz(setting.rate_hz) if setting.spectral else np.zeros(0)
    for question in list_questions(
        setting.sensitivities,
        setting.names,
        setting.outputs,
        frequencies_hz,
        observer.span_blocks,
        len(scores.blocks) * block_s,
    ):
        if (
            question.source in joined
            and np.count_nonzero((table := joined[question.source]).weights) >= FEWEST_BLOCKS
        ):
            tests.append(
                SequentialTest.fit(
                    question,
                    table,
                    block_s / 3600 / false_alarm_hours,
                    setting.optimism,
                    setting.wander,
                    linear=setting.linear,
                    regimes=observer.regimes,
                    exposure=_exposure(question, setting, observer.excitation),
                    misfit=setting.score_misfit if question.source == "scores" else SPECTRAL_MISFIT,
                    brief_caution=setting.brief_caution,
                )
            )
    rule = Rule(tuple(tests), false_alarm_hours, block_s)
    highest_score = np.nanmax(rule.judge(rule.start(), judged, joined, np.arange(len(judged)))[1].score)
    unexplained = scores.features - scores.regressors @ np.linalg.lstsq(scores.regressors, scores.features)[0]
    wandering = np.abs(np.cumsum(unexplained, axis=0)).max(axis=0)
    return Calibration(observer, rule, float(highest_score), unexplained[:, np.argmax(wandering)], scores)

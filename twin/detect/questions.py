"""The tests that a twin gets, and how the false alarms are shared among them."""

from dataclasses import replace

import numpy as np

from twin.detect.exposure import BROAD_PEAKS, SHARP_MODES
from twin.detect.sequential import Feature, Question
from twin.detect.spectral import DOMAINS
from twin.signals import Floats, Sensitivity
from twin.signals.prediction import REGIONS

METHODS = ("KS", "CvM")
SHARP_CYCLES = 200
TRUSTED_CYCLES = 1000
OVERLAP = 1.2
"""KS and CvM, or a region's tests, mostly fire together, so each may cross somewhat more than its share."""
REGION_SHARE, MODE_SHARE, INTERVAL_SHARE, SPECTRAL_SHARE = 0.6, 0.2, 0.05, 0.15


def _trust(
    frequencies_hz: list[float | None], baseline_s: float, needed: Floats | float = TRUSTED_CYCLES
) -> list[float]:
    """A lightly damped mode swells and fades over hundreds of cycles. Where the baseline holds too few to
    have seen that, a frequency counts for less than those that it knows better."""
    cycles = np.array([np.inf if hz is None else max(hz * baseline_s, 1) for hz in frequencies_hz])
    trust = 1 / np.hypot(1, needed / cycles)
    return list(map(float, trust / trust.max(initial=0)))


def _score_questions(sensitivities: tuple[Sensitivity, ...], baseline_s: float) -> list[Question]:
    needed = np.where([each.group == SHARP_MODES for each in sensitivities], SHARP_CYCLES, TRUSTED_CYCLES)
    trust = _trust([each.frequency_hz for each in sensitivities], baseline_s, needed)
    features = [
        Feature(each.name, each.channels, weight) for each, weight in zip(sensitivities, trust, strict=True)
    ]
    suspects = {each.group for each in sensitivities if each.localised}
    questions = []
    for group in dict.fromkeys(each.group for each in sensitivities if each.group != BROAD_PEAKS):
        members = tuple(i for i, each in enumerate(sensitivities) if each.group == group)
        alone = [i for i in members if sensitivities[i].localised]
        # Several regions compete in one test, whose leader is the likeliest.
        pointing = bool(alone) or group == REGIONS
        share = REGION_SHARE / max(1, len(suspects)) / (1 + len(alone)) if pointing else MODE_SHARE
        questions.append(
            Question(
                f"score: {group}",
                "scores",
                members,
                tuple(features[i] for i in members),
                share,
                localised=pointing,
            )
        )
        # One feature needs less evidence than a group does, and most faults are nearly one of them.
        questions += [
            Question(
                f"score: {features[i].label}",
                "scores",
                (len(features) + i,),
                (features[i],),
                share,
                localised=True,
            )
            for i in alone
        ]
    return questions


def list_questions(
    sensitivities: tuple[Sensitivity, ...],
    names: tuple[str, ...],
    outputs: tuple[str, ...],
    frequencies_hz: Floats,
    span_blocks: int,
    baseline_s: float,
) -> list[Question]:
    def over_all(name: str, features: list[Feature], share: float, blocks: int = 1) -> Question:
        return Question(name, name, tuple(range(len(features))), tuple(features), share, blocks)

    questions = _score_questions(tuple(each for each in sensitivities if not each.harmless), baseline_s)
    questions.append(
        over_all("interval misses", [Feature(f"misses on {name}", (name,)) for name in names], INTERVAL_SHARE)
    )
    whole = [Feature(f"residual of {name}", (name,)) for name in outputs]
    bins = list(zip(frequencies_hz, _trust(list(frequencies_hz), baseline_s), strict=True))
    cells = [Feature(f"{name} at {hz:.4g} Hz", (name,), weight) for name in outputs for hz, weight in bins]
    for domain, features, weight in zip(DOMAINS, (whole, whole, cells), (0.1, 0.1, 0.3), strict=True):
        questions += [
            over_all(f"{method} {domain}", features, SPECTRAL_SHARE * weight, span_blocks)
            for method in METHODS
            if len(frequencies_hz)
        ]
    total = np.sum([question.share for question in questions])
    return [
        replace(
            each,
            share=float(each.share / total)
            * (OVERLAP if each.localised or each.name.startswith(METHODS) else 1),
        )
        for each in questions
    ]

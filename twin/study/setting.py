"""What every part of the study works on: realisations of the structure, and the two trained networks."""

from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from matplotlib.figure import Figure

from twin.signals import Floats
from twin.study.specimen import Specimen

LEVELS = (1, 10, 20)
TRAINING_NOISE, INTEGRATION_NOISE = 0.05, 0.01
"""The noise's variance over the signal's, as in the paper."""
SIGNIFICANCE = 0.05
SETTLING_S = 1.0

Numbers: TypeAlias = dict[str, Any]


@dataclass(frozen=True)
class Size:
    training_s: float = 20.0
    test_s: float = 20.0
    calibration_samples: int = 1000
    ensemble_s: float = 2.0
    members: int = 100


class Claim(NamedTuple):
    """One of the paper's findings in our words, and what this run found. `agrees` is None for our own."""

    paper: str
    agrees: bool | None
    found: str


class Part(NamedTuple):
    key: str
    title: str
    method: str
    numbers: Numbers
    claims: list[Claim]
    figures: dict[str, Figure]


class Setting:
    def __init__(self, specimen: Specimen, size: Size, seed: int) -> None:
        self.specimen, self.size, self.rate_hz = specimen, size, specimen.rate_hz
        self.random = np.random.default_rng(seed)
        training_seed, calibration_seed, test_seed = map(int, self.random.integers(1 << 31, size=3))
        self.settled = slice(round(SETTLING_S * self.rate_hz), None)
        training = specimen.realise(training_seed, 0, SETTLING_S + size.training_s)
        motion, force_n = training.motion[self.settled], training.force_n[self.settled]
        self._deviation = motion.std(axis=0)
        self.clean = specimen.train(motion, force_n)
        self.noisy = specimen.train(motion + self.noise(TRAINING_NOISE, len(motion)), force_n)
        self.calibration = specimen.realise(calibration_seed, 0, SETTLING_S + size.test_s)
        self.cases = {
            level: specimen.realise(test_seed, level, SETTLING_S + size.test_s) for level in (0, *LEVELS)
        }
        """Under one and the same load, which the networks have not seen."""

    def noise(self, factor: float, samples: int | None = None) -> Floats:
        shape = (samples or len(self.calibration.motion), len(self._deviation))
        return np.asarray(np.sqrt(factor) * self._deviation * self.random.standard_normal(shape))

    def excerpt(self, seconds: float) -> tuple[slice, Floats]:
        """The first settled samples, and their times in ms."""
        first, count = self.settled.start, round(seconds * self.rate_hz)
        return slice(first, first + count), 1000 * np.arange(count) / self.rate_hz


def relative_rms(error: Floats, signal: Floats) -> float:
    return float(np.sqrt(np.mean(error**2) / np.mean(signal**2)))


def percent(share: float) -> str:
    return f"{float(f'{100 * share:.3g}'):g} %"


def listed(shares: Any) -> str:
    *first, last = (percent(share).removesuffix(" %") for share in shares)
    return f"{', '.join(first)} and {last} %"


def figure(rows: int, columns: int, height: float, **sharing: Any) -> tuple[Figure, Any]:
    """`height` is in inches."""
    made = Figure(figsize=(12, height), layout="constrained")
    return made, made.subplots(rows, columns, **sharing)

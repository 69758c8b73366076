"""What the monitor reports. Positions are sample indices of the stream; an end is exclusive."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from twin.signals import Floats, Integers, Mask, Picture, Wear

Kind: TypeAlias = Literal["damage", "sensor-fault", "no-data", "outside-calibration"]
Change: TypeAlias = Literal["raised", "cleared"]


@dataclass(frozen=True)
class Evidence:
    """What one test saw."""

    test: str
    score: float
    """Evidence over this test's threshold; 1 raises an alarm."""
    seconds: float
    """Length of the data that the evidence was summed over."""
    channels: tuple[str, ...]
    detail: str


@dataclass(frozen=True)
class Finding:
    """An alarm is raised or cleared. At most one alarm of each kind is open at a time."""

    kind: Kind
    change: Change
    index: int
    """End of the block that decided it."""
    channels: tuple[str, ...] = ()
    message: str = ""
    evidence: tuple[Evidence, ...] = ()


@dataclass(frozen=True)
class Gap:
    """Samples that the stream skipped."""

    index: int
    samples: int


@dataclass(frozen=True)
class Spectrum:
    """One column of the STFT map: Kolmogorov-Smirnov p-values of the residual against the baseline's."""

    index: int
    frequencies_hz: Floats
    p_values: Floats
    """(outputs, frequencies)"""


@dataclass(frozen=True)
class Trace:
    """Measured and predicted values of whole blocks, as (blocks, samples, names), NaN where there are none.

    The names are the outputs, then the twin's derived channels: deviatoric forces, or stresses.
    """

    names: tuple[str, ...]
    measured: Floats
    mean: Floats
    low: Floats
    high: Floats


@dataclass(frozen=True)
class Report:
    """Everything that one frame decided. Arrays have an entry for each block that it completed."""

    ends: Integers
    judged: Mask
    """False where a block allowed no verdict: a gap, a start, no excitation, a dead sensor."""
    score: Floats
    """The health score: the strongest evidence over its threshold, NaN where not judged."""
    rarity_hours: Floats
    """A healthy asset shows evidence this strong once in so many hours; NaN where not judged."""
    trace: Trace
    spectra: tuple[Spectrum, ...]
    findings: tuple[Finding, ...]
    gaps: tuple[Gap, ...]
    pictures: tuple[Picture, ...] = ()
    wear: tuple[Wear, ...] = ()
    """Each flight that these blocks belong to, as it now stands."""

    @classmethod
    def joined(cls, reports: Sequence["Report"]) -> "Report":
        """Consecutive reports as one."""
        if len(reports) == 1:
            return reports[0]
        blocks = zip(
            *((each.ends, each.judged, each.score, each.rarity_hours) for each in reports), strict=True
        )
        traces = [each.trace for each in reports]
        values = zip(*((each.measured, each.mean, each.low, each.high) for each in traces), strict=True)
        ends, judged, score, rarity_hours = map(np.concatenate, blocks)
        return cls(
            ends,
            judged,
            score,
            rarity_hours,
            Trace(traces[0].names, *map(np.concatenate, values)),
            tuple(spectrum for each in reports for spectrum in each.spectra),
            tuple(finding for each in reports for finding in each.findings),
            tuple(gap for each in reports for gap in each.gaps),
            tuple(picture for each in reports for picture in each.pictures),
            tuple({flight.start: flight for each in reports for flight in each.wear}.values()),
        )

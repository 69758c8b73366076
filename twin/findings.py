"""What the monitor reports. Positions are sample indices of the stream; an end is exclusive."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from twin.signals import Floats, Integers, Mask, Picture, Wear

Kind: TypeAlias = Literal["damage", "sensor-fault", "no-data", "outside-calibration", "limit"]
Change: TypeAlias = Literal["raised", "cleared"]
Trend: TypeAlias = Literal["too early to tell", "steady", "growing", "shrinking"]


@dataclass(frozen=True)
class Estimate:
    """A value and its 95 % interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Shift:
    """How far one property of the structure is from the baseline's, corrected for conditions."""

    place: str
    """A region's name, or a mode such as "mode 2 (51.3 Hz)"."""
    quantity: str
    """A region's "stiffness", "damping" or "friction"; a mode's "frequency" or "damping"."""
    unit: str
    """Either "%" of the healthy value, or "N s/m" or "N" added to it."""
    size: Estimate


@dataclass(frozen=True)
class Diagnosis:
    """What an open damage alarm amounts to, from the data up to `index`."""

    index: int
    place: str
    channels: tuple[str, ...]
    shifts: tuple[Shift, ...]
    """What has changed, as it stands now, the clearest first. Never empty."""
    since: int
    """When the change most likely began."""
    trend: Trend
    per_hour: Estimate | None
    """The first shift's rate in its unit, unless it is too early to tell."""
    message: str
    """All of that in a sentence."""


@dataclass(frozen=True)
class ModeReading:
    """One natural mode. The corrected values are those at the baseline's reference conditions."""

    number: int
    """From 1, as `twin fit` lists the modes."""
    baseline_hz: float
    baseline_damping_percent: float
    frequency_hz: Estimate
    corrected_frequency_hz: Estimate
    damping_percent: Estimate
    """Of critical damping."""
    corrected_damping_percent: Estimate


@dataclass(frozen=True)
class Reading:
    """One point of the trends, from the judged data since the last one. It comes with or without an alarm."""

    index: int
    seconds: float
    """Of judged data."""
    modes: tuple[ModeReading, ...]
    regions: tuple[Shift, ...]
    conditions: dict[str, float]
    """The mean of each of `Surroundings.names`."""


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
    diagnosis: Diagnosis | None = None
    """Of a raised damage alarm, where the twin can explain it."""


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
    readings: tuple[Reading, ...] = ()
    diagnoses: tuple[Diagnosis, ...] = ()
    """Of the open damage alarm: one as it is raised, then better ones at growing intervals."""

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
            tuple(reading for each in reports for reading in each.readings),
            tuple(diagnosis for each in reports for diagnosis in each.diagnoses),
        )

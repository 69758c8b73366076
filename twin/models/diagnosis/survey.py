"""Which of a twin's poles are the structure's natural modes, and how well the baseline pins them down."""

from collections.abc import Sequence

import numpy as np

from twin.findings import Estimate
from twin.models.diagnosis.floor import ridged
from twin.models.diagnosis.overview import NaturalMode
from twin.models.diagnosis.poles import Poles, in_units, unit_slopes
from twin.models.diagnosis.trends import estimate
from twin.models.diagnosis.trial import Trial
from twin.models.dynamic import directions
from twin.models.dynamic.network import Network
from twin.models.dynamic.training_data import Segment, sample_count
from twin.models.dynamic.twin import DynamicTwin
from twin.signals import Floats, Integers

MOST_DAMPING, MOST_AMBIENT_DAMPING, HIGHEST_ANGLE_RAD = 0.25, 0.1, 0.9 * np.pi
"""Beyond these a pole describes a recorder's filter, or the colour of a load that is not measured."""
MOST_DOUBT = 0.35
"""Of a mode's damping. A pole that a zero nearly cancels, as one fitted to noise, is less certain."""
FADING = 6.0
"""The list ends where all higher modes are this many times as doubtful as the surest: the load ends there."""
SAME_SHAPE = 0.9
FITTED_SAMPLES = 300_000
"""A fit uses at least so many, if the baseline has them."""
LEAST_DOUBT, AMBIENT_DOUBT = np.array([2e-4, 0.01]), np.array([1e-3, 0.1])
"""Relative, of frequency and damping: what a small model of a sampled structure gets wrong regardless;
and one that must take its load for steady white noise, twice so if the modes also move with the weather."""
SURE_FREQUENCY = 1e-3
"""Modes that are known to this share count alike towards the overall stiffness."""


def _candidates(twin: DynamicTwin, poles: Poles) -> Integers:
    network, exponents = poles.network, poles.exponents
    most = MOST_DAMPING if twin.anatomy or network.packed.inputs else MOST_AMBIENT_DAMPING
    is_mode = (exponents.real < 0) & (-exponents.real < most * np.abs(exponents))
    is_mode &= exponents.imag < HIGHEST_ANGLE_RAD
    if twin.anatomy:
        is_mode &= np.isin(np.arange(len(is_mode)), np.flatnonzero(twin.anatomy.frequencies_hz))
    elif network.packed.inputs:
        # States that neither a load nor a learned force drives are the model of the noise.
        driven = network.drive_of(slice(network.input_columns.start, network.force_columns.stop))
        is_mode &= driven.reshape(len(is_mode), -1).any(axis=1)
    return np.flatnonzero(is_mode)


def _changes(network: Network, pair: int) -> list[Floats]:
    """A mode's frequency and damping, and its strength and phase, which are as unknown."""
    states = np.s_[:, 2 * pair : 2 * pair + 2]
    shape = network.readout[states]
    turned = (
        directions.direction(network, "readout", states, each) for each in (shape, shape[:, ::-1] * [1, -1])
    )
    return [*directions.poles(network, [pair], 0.01, 1.0), *turned]


def _clear(poles: Poles, pairs: Integers, doubts: Floats, whitening: Floats) -> list[int]:
    """The poles that the data fixes. A nonlinear mode can take two of one shape: the surer stands for it."""
    shapes, exponents, kept = poles.shapes(whitening)[pairs], poles.exponents[pairs], list[int]()
    overlap = np.abs(exponents.imag - exponents.imag[:, None]) < -(exponents.real + exponents.real[:, None])
    same = overlap & (np.abs(shapes @ shapes.conj().T) ** 2 > SAME_SHAPE)
    for i in np.argsort(doubts):
        kept += [int(i)] * bool(doubts[i] < MOST_DOUBT and not same[i, kept].any())
    highest = exponents.imag[doubts <= FADING * doubts.min()].max()
    return sorted((i for i in kept if exponents[i].imag <= highest), key=lambda i: exponents[i].imag)


def survey(
    twin: DynamicTwin, poles: Poles, segments: Sequence[Segment], samples: int, rate_hz: float
) -> tuple[Integers, Floats]:
    """The pairs of states that are modes, and the deviations of their frequencies and damping that the noise
    leaves after a baseline of `samples`, of which `segments` are a part."""
    network, whitening = poles.network, twin.stepper.tracker.whitening
    if not len(pairs := _candidates(twin, poles)):
        return pairs, np.zeros((0, 2))
    changes = [change for pair in pairs for change in _changes(network, int(pair))]
    none, information = np.zeros(len(changes)), np.zeros((len(changes),) * 2)
    for segment in segments:
        trial = Trial(
            network,
            np.column_stack(changes),
            whitening,
            segment,
            np.ones((len(segment.inputs), 1), np.float32),
        )
        normal = trial.normal(none, trial.start(none, np.zeros(network.states, np.float32)))[0]
        information += normal[:, :-1] if np.isfinite(normal).all() else 0
    covariance = np.linalg.inv(ridged(information)) * sample_count(segments) / min(samples, FITTED_SAMPLES)
    exponents = poles.exponents[pairs]
    values, slopes = (
        in_units(exponents, rate_hz),
        unit_slopes(exponents, poles.shifts(changes)[pairs], rate_hz),
    )
    deviations = np.sqrt(np.abs(np.sum(slopes @ covariance * slopes, axis=2)) + (LEAST_DOUBT * values) ** 2)
    kept = _clear(poles, pairs, deviations[:, 1] / values[:, 1], whitening)
    ambient = AMBIENT_DOUBT * (not network.packed.inputs) * (1 + bool(twin.stepper.tracker.variation))
    return pairs[kept], np.hypot(deviations, ambient * values)[kept]


def natural_modes(
    twin: DynamicTwin, poles: Poles, pairs: Integers, values: Floats, deviations: Floats
) -> tuple[NaturalMode, ...]:
    exponents, anatomy = poles.network.terms[:, [2, 4]], twin.anatomy
    is_linear = (exponents >= 0).all(axis=1) & (exponents.sum(axis=1) == 1)
    small = Poles.of(poles.network, poles.slopes * is_linear[:, None]).exponents[pairs]
    ratios = np.nan_to_num(np.abs(small / poles.exponents[pairs]), nan=1)
    return tuple(
        NaturalMode(
            int(np.count_nonzero(anatomy.frequencies_hz[: pair + 1])) if anatomy else i + 1,
            estimate(values[i, 0], deviations[i, 0]),
            estimate(values[i, 1], deviations[i, 1]),
            float(values[i, 0] * ratios[i]),
            float(anatomy.frequencies_hz[pair]) if anatomy else None,
            float(100 * anatomy.damping_ratios[pair]) if anatomy else None,
        )
        for i, pair in enumerate(pairs)
    )


def overall_stiffness_percent(modes: Sequence[NaturalMode]) -> Estimate | None:
    """Its interval covers the modes' own, and how far they disagree."""
    ratios = np.array([(mode.linear_hz / mode.matrices_hz) ** 2 for mode in modes if mode.matrices_hz])
    if not len(ratios):
        return None
    own = np.array([mode.frequency_hz.high / mode.frequency_hz.value - 1 for mode in modes])
    weights = 1 / (own**2 + SURE_FREQUENCY**2)
    weights /= weights.sum()
    mean = weights @ ratios
    apart = np.sqrt(weights**2 @ (ratios - mean) ** 2)
    return estimate(100 * (mean - 1), 100 * np.hypot(weights @ own, apart))

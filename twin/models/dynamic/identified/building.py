"""Builds a free-running network one mode or force at a time, for as long as held-out data says that it pays.

It serves where one linear model with polynomial forces will not do: friction, hysteresis, or a load that
fills so little of the spectrum that a one-step predictor spends its states on the noise elsewhere.
"""

from collections.abc import Iterable, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from twin.models.dynamic import closure
from twin.models.dynamic.identified import growth
from twin.models.dynamic.identified.descent import descend, with_best_readout
from twin.models.dynamic.identified.leftovers import Leftovers
from twin.models.dynamic.identified.moves import MOVES, Move, with_mode, with_slip
from twin.models.dynamic.initial_state import settled_state
from twin.models.dynamic.misfit import errors_of, starts_of
from twin.models.dynamic.network import Network
from twin.models.dynamic.training_data import Segment, sample_count, thinned
from twin.signals import Floats

LEAST_NATS, CHANCE_NATS = 0.015, 3.0
"""Growth must cut the held-out error by 1.5 %, and by 3 over the root of the number of samples judged."""
PATIENCE = 2
"""So many steps may do that together."""
ENOUGH_NATS = 1e-3
"""Per sample and output."""
STALE_SHARE = 0.7
"""What a move is expected to gain, of what it gained on an earlier network."""
REPEATED: dict[Move, float] = {with_mode: 2.0, with_slip: 0.5}
"""Structures have many modes and joints, and each one found bares the next. So more is expected of these
moves at every step, in multiples of the least gain; most of a mode, which costs few weights."""
LARGEST_CHANGE = 3.0
"""Times the errors."""
REPEATS, LARGEST_GROWTH = 10, 1.25
SEARCH_SAMPLES = 32_768
FEWEST_ITERATIONS, MOST_ITERATIONS = 10, 100
STEP_WORK, FINISHING_WORK, MOST_WORK = 6e10, 8e11, 4e12
"""A core does about 5e10 a second. Work, unlike time, gives the same twin on every machine."""


class _Trial(NamedTuple):
    network: Network
    starts: Floats
    nats_per_sample: float


def _best(trials: Iterable[_Trial]) -> _Trial:
    return min(trials, key=lambda trial: trial.nats_per_sample)


def _work(network: Network) -> int:
    """Of one iteration on one sample."""
    return 20_000 + network.weights.size * (350 + network.weights.size * network.packed.sensors)


def _whitening(network: Network, segments: Sequence[Segment], starts: Sequence[Floats]) -> Floats:
    errors = errors_of(network, segments, starts)
    return errors.whitening if np.isfinite(errors.nats_per_sample) else np.eye(network.packed.sensors)


def _starts(network: Network, segments: Sequence[Segment], samples: int) -> list[Floats]:
    whitening = _whitening(network, segments[-1:], starts_of(network, segments[-1:]))
    return [settled_state(network, whitening, segment.piece(0, samples)) for segment in segments]


def _with_other_phases(segments: Sequence[Segment]) -> Segment:
    """One long load with the spectrum of the segments' own."""
    inputs, measured = map(np.concatenate, zip(*segments, strict=True))
    lines = np.fft.rfft(inputs, axis=0)
    lines[1:] *= np.exp(2j * np.pi * np.random.default_rng(0).random((len(lines) - 1, 1)))
    return Segment(np.fft.irfft(lines, len(inputs), axis=0).astype(np.float32), np.nan * measured)


def _joined(segments: Sequence[Segment]) -> list[Segment]:
    """Segments made one where the outputs run on without a jump."""
    runs = [segments[0]]
    for segment in segments[1:]:
        jump = np.abs(segment.measured[0] - runs[-1].measured[-1])
        is_smooth = (jump <= np.nanmax(np.abs(np.diff(segment.measured, axis=0)), axis=0)).all()
        if is_smooth and len(runs[-1].inputs) < SEARCH_SAMPLES:
            runs[-1] = Segment(*map(np.concatenate, zip(runs[-1], segment, strict=True)))
        else:
            runs.append(segment)
    return runs


def _is_steady(network: Network, segments: Sequence[Segment]) -> bool:
    """Whether the response stays in bounds under stronger loads, and under loads that go on for far longer
    than a segment: learned forces can feed a motion of their own too slowly for one segment to show."""
    if not network.packed.forces:
        return True
    # What does not ring, such as a free body, may rightly wander off under a load that repeats.
    rings = network.rotation[:, 1, 0].any()
    for segment, level in product(segments, (0.85, 1.15) if rings else ()):
        inputs, measured = (np.tile(part, (REPEATS, 1)) for part in segment)
        response = network.run(np.zeros(network.states), level * inputs, np.nan * measured).predicted
        sizes = response.reshape(REPEATS, -1, response.shape[1]).std(axis=1)
        if not (sizes[-1] < LARGEST_GROWTH * sizes[:2].max(axis=0)).all():
            return False
    return closure.is_tame(network, segments)


class Builder:
    def __init__(self, train: Sequence[Segment], held: Sequence[Segment]) -> None:
        train, held = thinned(train, SEARCH_SAMPLES), thinned(held, SEARCH_SAMPLES)
        self._train, self._held, self._work_left = train, held, MOST_WORK
        self._other_load = _with_other_phases(train)
        self._half = min(len(segment.inputs) for segment in held) // 2
        least_nats = max(LEAST_NATS, CHANCE_NATS / np.sqrt(sample_count(held) / 2))
        self._least_nats = least_nats * np.sqrt(train[0].measured.shape[1])

    def nats_per_sample(self, network: Network) -> float:
        """On the second half of each held-out segment, from two starting states. A slow mode needs one from
        all of the first half, and one from its first samples shows whether an error rings on."""
        starts = starts_of(network, self._held), _starts(network, self._held, self._half)
        return float(np.mean([errors_of(network, self._held, x, self._half).nats_per_sample for x in starts]))

    def _refined(self, network: Network, starts: Floats, segments: Sequence[Segment], work: float) -> _Trial:
        samples = sample_count(segments)
        iterations = int(np.clip(work / _work(network) / samples, FEWEST_ITERATIONS, MOST_ITERATIONS))
        enough_nats = max(10, ENOUGH_NATS * samples * network.packed.sensors)
        fit = with_best_readout(
            network, np.pad(starts, ((0, 0), (0, network.states - starts.shape[1]))), segments
        )
        fit, iterations = descend(fit, segments, iterations, enough_nats)
        self._work_left -= (iterations + 2) * _work(network) * samples
        sizes = Leftovers(fit.network, segments, fit.starts).state_sizes
        network = closure.with_limits(growth.rescaled(fit.network, sizes), segments)
        is_tame = _is_steady(network, self._train)
        return _Trial(network, fit.starts / sizes, self.nats_per_sample(network) if is_tame else np.inf)

    def _tried(self, network: Network, starts: Floats) -> _Trial:
        try:
            return self._refined(network, starts, self._train, STEP_WORK)
        except np.linalg.LinAlgError:
            return _Trial(network, starts, np.inf)

    def _strays(self, network: Network, last: _Trial) -> bool:
        """Whether a step changes the response to another load far more than the errors could justify.

        A baseline that repeats itself, or sweeps, has held-out data too like the rest to show this.
        """
        new, old = (
            each.run(np.zeros(each.states), *self._other_load).predicted for each in (network, last.network)
        )
        change = (new - old) @ _whitening(last.network, self._train, list(last.starts))
        return not np.sqrt(np.mean(change**2)) < LARGEST_CHANGE

    def _next(self, last: _Trial, gains: dict[Move, float]) -> _Trial:
        """Moves are tried in the order of what they last gained, so most steps cost one refinement."""
        leftovers = Leftovers(last.network, self._train, last.starts)
        trials: list[_Trial] = []
        step_nats = self._least_nats / PATIENCE
        for move in REPEATED.keys() & gains.keys():
            gains[move] = max(gains[move], 0) + REPEATED[move] * self._least_nats
        for move in sorted(gains, key=gains.__getitem__, reverse=True):
            gained = last.nats_per_sample - _best([last, *trials]).nats_per_sample
            if gained > max(step_nats, STALE_SHARE * gains[move]) or self._work_left < 0:
                break
            trial = self._tried(move(leftovers), last.starts)
            if last.network.packed.forces and self._strays(trial.network, last):
                trial = trial._replace(nats_per_sample=np.inf)
            trials.append(trial)
            gains[move] = last.nats_per_sample - trials[-1].nats_per_sample
        paying = [each for each in trials if last.nats_per_sample - each.nats_per_sample > step_nats]
        # Where two moves gain about as much, the smaller one is likelier to hold under other loads.
        return min(
            paying or [_best([last, *trials])],
            key=lambda each: each.nats_per_sample + self._least_nats * each.network.weights.size / 10,
        )

    def _pruned(self, best: _Trial) -> Network:
        """Without the modes that later steps have made needless."""
        allowed_nats = best.nats_per_sample + self._least_nats / PATIENCE
        for mode in reversed(range(len(best.network.rotation))):
            if best.network.states > 2:
                starts = np.delete(best.starts, [2 * mode, 2 * mode + 1], axis=1)
                network = with_best_readout(
                    growth.without_mode(best.network, mode), starts, self._train
                ).network
                nats = self.nats_per_sample(network)
                if nats < allowed_nats and _is_steady(network, self._train):
                    best = _Trial(network, starts, nats)
        return best.network

    def built(self, beginnings: Iterable[Network]) -> Network:
        gains, waited = dict.fromkeys(MOVES, np.inf), 0
        with np.errstate(all="ignore"):
            best = last = _best(
                self._tried(each, np.array(starts_of(each, self._train), float)) for each in beginnings
            )
            while np.isfinite(last.nats_per_sample) and waited < PATIENCE:
                before, last, waited = last, self._next(last, gains), waited + 1
                if last is before:
                    break
                if best.nats_per_sample - last.nats_per_sample > self._least_nats:
                    best, waited = last, 0
            return self._pruned(best)

    def finished(self, network: Network, segments: Sequence[Segment]) -> Network:
        """Refined on as many of `segments` as the work allows.

        A free body adds up small errors over far more than a segment, so it is refined on longer runs, even
        at some cost to short ones.
        """
        samples = max(sample_count(self._train), int(FINISHING_WORK / FEWEST_ITERATIONS / _work(network)))
        poles = np.linalg.eigvals(network.rotation)
        drifts = ((poles.imag == 0) & (poles.real > 1 - 1 / self._half)).any()
        segments = thinned(_joined(segments) if drifts else segments, samples)
        with np.errstate(all="ignore"):
            starts = np.array(_starts(network, segments, self._half), float)
            final = self._refined(network, starts, segments, FINISHING_WORK / 4)
        allowed_nats = self.nats_per_sample(network) + (1 if drifts else self._least_nats)
        return final.network if final.nats_per_sample < allowed_nats else network

"""Builds a free-running network one mode or force at a time, for as long as held-out data says that it pays.

It serves where one linear model with polynomial forces will not do: friction, hysteresis, or a load that
fills so little of the spectrum that a one-step predictor spends its states on the noise elsewhere.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from twin.models.dynamic import closure, directions, growth
from twin.models.dynamic.initial_state import settled_state
from twin.models.dynamic.leftovers import Leftovers
from twin.models.dynamic.moves import MOVES, Move
from twin.models.dynamic.network import Network
from twin.models.dynamic.refinement import LARGEST_POLE, errors_of, held_out_errors, refine
from twin.models.dynamic.training_data import Segment, sample_count, thinned
from twin.signals import Floats

LEAST_NATS, CHANCE_NATS = 0.015, 3.0
"""A step must cut the held-out error by 1.5 %, and by 3 over the root of the number of samples judged."""
ENOUGH_NATS = 1e-4
"""Per sample and output: an iteration that gains less ends a refinement."""
STALE_SHARE = 0.7
"""What a move is expected to gain, of what it gained on an earlier network."""
FEWEST_ITERATIONS, MOST_ITERATIONS = 9, 150
STEP_WORK, FINISHING_WORK, MOST_WORK = 1e11, 1e12, 7e12
"""A core does about 5e10 a second. Work, unlike time, gives the same twin on every machine."""


class Candidate(NamedTuple):
    network: Network
    nats_per_sample: float


def best_of(candidates: Iterable[Candidate]) -> Candidate:
    return min(candidates, key=lambda candidate: candidate.nats_per_sample)


def _work(network: Network) -> int:
    """Of one iteration on one sample."""
    return network.weights.size * (350 + network.weights.size * network.packed.sensors)


def _poles(network: Network, *, pinned: bool) -> list[Floats]:
    """With `pinned`, a pole at the edge of stability stays there: pushing it further stalls a refinement."""
    changes = []
    for mode, block in enumerate(network.rotation):
        free = (np.abs(np.linalg.eigvals(block)) < LARGEST_POLE - 1e-9) | (not pinned)
        if block[1, 0]:
            changes += directions.poles(network, [mode], 0.1, 1.0)[: 2 if free[0] else 1]
        else:
            changes += [
                directions.direction(network, "rotation", (mode, i, i), max(1 - abs(block[i, i]), 1e-4))
                for i in np.flatnonzero(free)
            ]
    return changes


class Builder:
    def __init__(self, train: Sequence[Segment], held: Sequence[Segment]) -> None:
        self._train, self._held, self._work_left = train, held, MOST_WORK
        self._least_nats = max(LEAST_NATS, CHANCE_NATS / np.sqrt(sample_count(held) / 2))
        self._least_nats *= np.sqrt(train[0].measured.shape[1])

    def judged(self, network: Network) -> Candidate:
        """By the second half of each held-out segment. A slow mode's starting state needs all the first."""
        half = min(len(segment.inputs) for segment in self._held) // 2
        whitening = held_out_errors(network, self._held[-1:]).whitening
        starts = [settled_state(network, whitening, segment.piece(0, half)) for segment in self._held]
        return Candidate(network, errors_of(network, self._held, starts, half).nats_per_sample)

    def _refined(self, network: Network, segments: Sequence[Segment], work: float) -> Candidate:
        samples = sample_count(segments)
        iterations = int(np.clip(work / _work(network) / samples, FEWEST_ITERATIONS, MOST_ITERATIONS))
        self._work_left -= iterations * _work(network) * samples
        enough_nats = max(3, ENOUGH_NATS * samples * network.packed.sensors)
        for pinned, count in ((False, iterations // 3), (True, iterations - iterations // 3)):
            changes = _poles(network, pinned=pinned) + growth.entries(network, offset=True)
            network = refine(network, changes, segments, count, prior=network, enough_nats=enough_nats)
        network = growth.with_unit_states(network, Leftovers(network, segments).signals[:, : network.states])
        return self.judged(closure.with_limits(network, segments))

    def _tried(self, network: Network) -> Candidate:
        try:
            with np.errstate(all="ignore"):
                trial = self._refined(network, self._train, STEP_WORK)
        except np.linalg.LinAlgError:
            return Candidate(network, np.inf)
        return trial if closure.is_tame(trial.network, self._train) else Candidate(network, np.inf)

    def built(self, starts: Iterable[Network]) -> Candidate:
        """Moves are tried in the order of what they last gained, so most steps cost one refinement."""
        best = best_of(map(self._tried, starts))
        gains: dict[Move, float] = dict.fromkeys(MOVES, np.inf)
        while np.isfinite(best.nats_per_sample) and self._work_left > 0:
            leftovers, trials = Leftovers(best.network, self._train), {}
            while len(trials) < len(MOVES):
                move = max((move for move in MOVES if move not in trials), key=gains.__getitem__)
                gained = max((gains[move] for move in trials), default=0)
                if gained > max(self._least_nats, STALE_SHARE * gains[move]) or (
                    trials and self._work_left < 0
                ):
                    break
                trials[move] = self._tried(move(leftovers))
                gains[move] = best.nats_per_sample - trials[move].nats_per_sample
            trial = best_of(trials.values())
            if not best.nats_per_sample - trial.nats_per_sample > self._least_nats:
                break
            best = trial
        return best

    def finished(self, network: Network, segments: Sequence[Segment]) -> Network:
        """Refined on as many of `segments` as the work allows."""
        samples = max(sample_count(self._train), int(FINISHING_WORK / FEWEST_ITERATIONS / _work(network)))
        final = self._refined(network, thinned(segments, samples), FINISHING_WORK / 4)
        is_tame = closure.is_tame(final.network, self._train)
        return best_of([self.judged(network), final]).network if is_tame else network

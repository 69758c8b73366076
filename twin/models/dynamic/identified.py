"""The twin of a structure known only by its recordings: with measured inputs, or from outputs alone."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from twin.errors import InputError
from twin.models.dynamic import closure, directions
from twin.models.dynamic.network import Network
from twin.models.dynamic.refinement import held_out_errors, refine
from twin.models.dynamic.subspace import Subspace
from twin.models.dynamic.training_data import Segment, hold_out, sample_count, thinned
from twin.signals import Floats

ORDERS = (2, 4, 6, 8, 12, 16, 20, 24, 32, 40, 48, 64)
MOST_REFINED_WEIGHTS = 700
MOST_LINKS, MOST_LINK_STARTS = 3, 4
COARSE_SAMPLES, FINE_SAMPLES = 50_000, 300_000
LINK_LAWS = (closure.STIFFNESS, *closure.CUBIC, *closure.MIXED)


class _Candidate(NamedTuple):
    network: Network
    nats_per_sample: float


def _changes(network: Network, *, gain: bool = True) -> list[Floats]:
    drive = np.ones_like(network.drive)
    drive[:, network.error_columns.start - network.states :] = gain
    drive[:, 0] = network.packed.forces > 0
    links = zip(network.terms[:, 0], network.terms[:, 2], network.terms[:, 4], strict=True)
    return [
        *directions.poles(network, range(len(network.rotation)), 0.1, 1.0),
        *directions.each_entry(network, "drive", drive),
        *directions.each_entry(network, "readout", np.ones_like(network.readout)),
        *directions.each_entry(network, "feature_map", np.ones_like(network.feature_map)),
        *(closure.law_change(network, [link], (a, b)) for link, a, b in links),
    ]


def _refined(network: Network, segments: list[Segment], iterations: int, *, gain: bool = True) -> Network:
    if network.weights.size > MOST_REFINED_WEIGHTS:
        return network
    return closure.with_limits(refine(network, _changes(network, gain=gain), segments, iterations), segments)


def _with_link(network: Network, output: int, segments: list[Segment]) -> Network:
    """One more link, which starts as a cubic spring on an output and so far pushes nothing."""
    link, states, column = network.packed.forces, network.states, network.force_columns.stop
    position = network.readout[output, :states]
    features = np.pad(
        [position, position @ network.transition - position], ((0, 0), (0, 1 + network.packed.inputs))
    )
    network = replace(
        network,
        drive=np.insert(network.drive, column - states, 0, axis=1),
        readout=np.insert(network.readout, column, 0, axis=1),
        feature_map=np.vstack([network.feature_map, features]),
        limits=np.append(network.limits, [1e3, 1e3]),
    )
    network = closure.with_laws(network, [link], LINK_LAWS)
    sizes = closure.trace_sizes(network, segments)[0][network.feature_columns]
    sizes[:-2] = 1
    network = network.with_weights(network.weights + closure.law_change(network, [link], (3, 0)))
    return closure.with_limits(
        replace(network, feature_map=network.feature_map / (sizes[:, None] + 1e-30)), segments
    )


class _Search:
    """Grows a model for as long as held-out data says that it pays."""

    def __init__(self, segments: list[Segment]) -> None:
        train, held = hold_out(segments)
        self.train, self.held = thinned(train, COARSE_SAMPLES), thinned(held, 2 * COARSE_SAMPLES)

    def judged(self, network: Network) -> _Candidate:
        return _Candidate(network, held_out_errors(network, self.held).nats_per_sample)

    def polished(self, network: Network, iterations: int) -> _Candidate:
        both = (self.judged(network), self.judged(_refined(network, self.train, iterations)))
        return min(both, key=lambda candidate: candidate.nats_per_sample)

    def beats(self, new: _Candidate, old: _Candidate) -> bool:
        """By more than chance, and by more than a fiftieth of a per cent in the error."""
        extra = max(new.network.weights.size - old.network.weights.size, 1)
        return old.nats_per_sample - new.nats_per_sample > max(2e-4, np.sqrt(extra) / sample_count(self.held))

    def linear(self, progress: Callable[[str], None]) -> _Candidate:
        subspace, best, misses = Subspace(self.train), None, 0
        for states in (order for order in ORDERS if order <= max(2, subspace.most_states)):
            progress(f"Trying {states} states")
            try:
                candidate = self.polished(subspace.network(states), 4)
            except (np.linalg.LinAlgError, ValueError):
                continue  # This order has no stable predictor.
            print(states, candidate.nats_per_sample)
            if best is None or self.beats(candidate, best):
                best, misses = candidate, 0
            elif (misses := misses + 1) == 3:
                break
        if best is None or not np.isfinite(best.nats_per_sample):
            raise InputError(
                "no stable model fits these recordings; are they a structure's response over time?"
            )
        return best

    def nonlinear(self, best: _Candidate, progress: Callable[[str], None]) -> _Candidate:
        outputs = best.network.packed.sensors
        starts = np.unique(np.linspace(0, outputs - 1, MOST_LINK_STARTS).round().astype(int))
        for link in range(MOST_LINKS):
            progress(f"Trying learned force {link + 1}")
            trials = [self.polished(_with_link(best.network, output, self.train), 4) for output in starts]
            trial = min(trials, key=lambda candidate: candidate.nats_per_sample)
            if self.beats(trial, best):
                trial = self.polished(trial.network, 20)
            print("link", [t.nats_per_sample for t in trials], trial.nats_per_sample)
            if not self.beats(trial, best):
                break
            best = trial
            for laws in (closure.QUINTIC, closure.ROUGH):
                richer = self.polished(closure.with_laws(best.network, [link], laws), 6)
                print(laws, richer.nats_per_sample)
                best = richer if self.beats(richer, best) else best
        return best


def fit_identified(segments: list[Segment], progress: Callable[[str], None]) -> tuple[Network, Network]:
    """The one-step predictor, and the network for free runs."""
    search = _Search(segments)
    best = search.linear(progress)
    driven = best.network.packed.inputs > 0
    if driven:
        best = search.nonlinear(best, progress)
    progress("Fitting to all the data")
    everything = thinned(segments, FINE_SAMPLES)
    network = closure.with_limits(_refined(best.network, everything, 6), segments)
    if not driven:
        return network, network
    progress("Fitting the free run")
    simulator = _refined(
        network.with_gain(0 * network.gain), thinned(segments, 2 * COARSE_SAMPLES), 30, gain=False
    )
    return network, closure.with_limits(simulator, everything)

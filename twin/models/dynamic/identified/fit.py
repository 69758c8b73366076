"""The twin of a structure known only by its recordings: with measured inputs, or from outputs alone.

A predictor that leans on the last measurements hides a nonlinearity from the fit. So the learned forces are
found on free runs, and the gain then acts on a model of what those leave over.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from twin.errors import InputError
from twin.models.dynamic import closure, directions
from twin.models.dynamic.identified.building import Builder
from twin.models.dynamic.identified.growth import entries, with_link, with_memory, with_noise_model
from twin.models.dynamic.identified.moves import first_mode
from twin.models.dynamic.identified.subspace import Subspace, choose_lags
from twin.models.dynamic.levels import spectrum
from twin.models.dynamic.misfit import held_out_errors, starts_of
from twin.models.dynamic.network import Network
from twin.models.dynamic.refinement import refine
from twin.models.dynamic.training_data import Segment, hold_out, sample_count, thinned
from twin.signals import Floats

ORDERS = (2, 4, 6, 8, 12, 16, 20, 24, 32, 40, 48, 64)
MOST_REFINED_WEIGHTS = 800
MOST_LINKS, MOST_LINK_STARTS, MOST_MEMORIES = 2, 4, 3
COARSE_SAMPLES, FINE_SAMPLES = 50_000, 300_000
WORTHWHILE_NATS = 1e-3
"""Per sample and output: a larger model must cut the held-out error by a tenth of a per cent."""
GROWTH_NATS, RISKY_NATS = 0.01, 0.1
"""A cubic force or more memory must cut it by 1 %, and richer forces by 10 %: held-out data cannot show how
they behave beyond its own range."""
NARROW_BAND, NEGLIGIBLE_POWER = 0.2, 1e-3
"""A load is narrow if it has a thousandth of its greatest power in less than a fifth of the spectrum."""
MOST_REBUILT_STATES = 8


class _Candidate(NamedTuple):
    network: Network
    nats_per_sample: float


def _best(candidates: Iterable[_Candidate]) -> _Candidate:
    return min(candidates, key=lambda candidate: candidate.nats_per_sample)


def _changes(network: Network) -> list[Floats]:
    """Every weight, but a network without a gain stays without."""
    return [
        *directions.poles(network, range(len(network.rotation)), 0.1, 1.0),
        *entries(network, offset=network.packed.forces > 0),
    ]


def _refined(network: Network, segments: list[Segment], iterations: int) -> Network:
    if network.weights.size > MOST_REFINED_WEIGHTS or not network.packed.inputs:
        return network
    enough_nats = max(3, 0.1 * WORTHWHILE_NATS * sample_count(segments) * network.packed.sensors)
    refined = refine(network, _changes(network), segments, iterations, prior=network, enough_nats=enough_nats)
    return closure.with_limits(refined, segments)


class _Search:
    """Grows a model for as long as held-out data says that it pays."""

    def __init__(self, segments: list[Segment]) -> None:
        train, held = hold_out(segments)
        self.train, self.held = thinned(train, COARSE_SAMPLES), thinned(held, 2 * COARSE_SAMPLES)
        self.lags = choose_lags(self.train)
        self.subspace = Subspace(self.train, self.lags)

    def judged(self, network: Network) -> _Candidate:
        return _Candidate(network, held_out_errors(network, self.held).nats_per_sample)

    def polished(
        self, network: Network, iterations: int, segments: list[Segment] | None = None
    ) -> _Candidate:
        return _best(map(self.judged, (network, _refined(network, segments or self.train, iterations))))

    def beats(self, new: _Candidate, old: _Candidate, nats: float = WORTHWHILE_NATS) -> bool:
        chance = np.sqrt(max(new.network.weights.size - old.network.weights.size, 1)) / sample_count(
            self.held
        )
        return bool(
            old.nats_per_sample - new.nats_per_sample > max(nats * new.network.packed.sensors, chance)
        )

    def grown(self, best: _Candidate, network: Network, nats: float = GROWTH_NATS) -> _Candidate:
        trial = self.polished(network, 12)
        pays = self.beats(trial, best, nats)
        return trial if pays and closure.is_tame(trial.network, self.train) else best

    def _linear_networks(self) -> Iterator[Network]:
        for states in ORDERS:
            # An order may have no stable predictor.
            with suppress(np.linalg.LinAlgError, ValueError):
                if states <= max(2, self.subspace.most_states):
                    yield self.subspace.network(states)

    def linear(self, *, free_run: bool) -> _Candidate:
        best, misses = None, 0
        for network in self._linear_networks():
            candidate = self.polished(network.with_gain(network.gain * (not free_run)), 4)
            if best is None or self.beats(candidate, best):
                best, misses = candidate, 0
            elif (misses := misses + 1) == 3:
                break
        if best is None:
            raise InputError(
                "no stable model fits these recordings; are they a structure's response over time?"
            )
        return best

    def nonlinear(self, best: _Candidate) -> _Candidate:
        starts = np.unique(
            np.linspace(0, best.network.packed.sensors - 1, MOST_LINK_STARTS).round().astype(int)
        )
        for link in range(MOST_LINKS):
            trial = _best(self.polished(with_link(best.network, output, self.train), 4) for output in starts)
            best = self.grown(best, trial.network, RISKY_NATS if link else GROWTH_NATS)
            if best.network.packed.forces == link:
                break
            for _ in range(MOST_MEMORIES):
                before = best
                for signal in ("input_columns", "force_columns"):
                    best = self.grown(best, with_memory(best.network, getattr(best.network, signal).stop - 1))
                if best is before:
                    break
            for laws in (closure.MIXED, closure.QUINTIC, closure.ROUGH):
                best = self.grown(best, closure.with_laws(best.network, [link], laws), RISKY_NATS)
        return best


def _linear_from_outputs(segments: list[Segment]) -> Network:
    search = _Search(segments)
    states = search.linear(free_run=False).network.states
    return Subspace(thinned(segments, FINE_SAMPLES), search.lags).network(states)


def _corrected(simulator: Network, segments: list[Segment]) -> Network:
    """The free-running network, with a twin of its errors beside it."""
    starts = starts_of(simulator, segments)
    errors = [
        each.measured - simulator.run(start, *each).predicted
        for each, start in zip(segments, starts, strict=True)
    ]
    sizes = np.nanstd(np.concatenate(errors), axis=0)
    noise = _linear_from_outputs([Segment(error[:, :0], error / sizes) for error in errors])
    return with_noise_model(simulator, noise, sizes)


def _is_narrow(segments: list[Segment]) -> bool:
    powers = spectrum(segments, 0, 64)
    return bool(np.mean((powers > NEGLIGIBLE_POWER * powers.max(axis=0)).any(axis=1)) < NARROW_BAND)


def _simulator(search: _Search, predictor: _Candidate, everything: list[Segment]) -> Network:
    """Polynomial forces on a linear model, unless a network that is built step by step does far better."""
    linear = plain = None
    if not _is_narrow(search.train):
        linear = search.linear(free_run=True).network
        found = search.nonlinear(search.judged(linear))
        plain = search.polished(found.network, 10, everything).network
        if not search.beats(predictor, found, RISKY_NATS):
            return plain
    builder = Builder(search.train, search.held)
    starts = [first_mode(search.train)]
    with suppress(np.linalg.LinAlgError, ValueError):
        starts.append(search.subspace.network(2))
    if linear and linear.states > MOST_REBUILT_STATES:
        starts.append(linear)
    built = builder.built(start.with_gain(0 * start.gain) for start in starts)
    margin = RISKY_NATS * built.packed.sensors
    if plain and not builder.nats_per_sample(built) < builder.nats_per_sample(plain) - margin:
        return plain
    return builder.finished(built, everything)


def fit_identified(segments: list[Segment], progress: Callable[[str], None]) -> tuple[Network, Network]:
    """The one-step predictor, and the network for free runs."""
    progress("Choosing the order")
    if not segments[0].inputs.shape[1]:
        network = _linear_from_outputs(segments)
        return network, network
    search, everything = _Search(segments), thinned(segments, FINE_SAMPLES)
    linear = search.linear(free_run=False)
    progress("Looking for nonlinear forces")
    simulator = _simulator(search, linear, everything)
    progress("Fitting to all the data")
    predictor = search.polished(linear.network, 10, everything).network
    if simulator.packed.forces:
        simulator = closure.with_limits(simulator, segments)
        predictor = _best(map(search.judged, (predictor, _corrected(simulator, everything)))).network
    return predictor, simulator

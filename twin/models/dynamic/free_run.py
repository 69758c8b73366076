"""Predictions from the inputs alone, after the first few samples."""

from functools import cached_property
from itertools import pairwise

import numpy as np

from twin.models.dynamic.directions import frequency
from twin.models.dynamic.follower import Follower
from twin.models.dynamic.initial_state import settled_state
from twin.models.dynamic.spread import Errors
from twin.models.dynamic.stepper import Stepper
from twin.models.dynamic.training_data import Segment
from twin.models.dynamic.variation import moved
from twin.models.dynamic.weather.resonances import Resonances
from twin.signals import Floats
from twin.signals.prediction import FREE_RUN_START_SAMPLES

RETUNING_SAMPLES = 4096


class FreeRun:
    """Goes through one recording, however that is cut."""

    def __init__(self, stepper: Stepper, head: Segment, conditions: Floats) -> None:
        """`head` holds at least the samples that give the starting state, and `conditions` are theirs."""
        self._stepper, self._power, self._done = stepper, stepper.start().power, 0
        self._follower = follower = self._under(conditions[0])
        whitening = follower.whitening if stepper.free_whitening is None else stepper.free_whitening
        start = settled_state(follower.network, whitening, self._known(head.piece(0, FREE_RUN_START_SAMPLES)))
        self._states: tuple[Floats, Floats] = start, follower.ideal_state(start)

    @cached_property
    def _quickening(self) -> Floats:
        """The change in the simulator's weights that raises all of its frequencies."""
        simulator = self._stepper.simulator
        changes = [frequency(simulator, mode) for mode in Resonances.of(simulator).modes]
        return np.asarray(np.sum([0 * simulator.weights, *changes], axis=0))

    def _under(self, conditions: Floats) -> Follower:
        """The simulator, with its frequencies where these conditions put them."""
        tracker, simulator = self._stepper.tracker, self._stepper.simulator
        if not (shift := tracker.variation.expected_shift(conditions) if tracker.variation else 0.0):
            return tracker.follower.along(simulator, tracker.ideal)
        network = moved(simulator, shift * self._quickening)
        return tracker.follower.along(network, tracker.ideal and tracker.ideal.behind(network, simulator))

    def _known(self, segment: Segment) -> Segment:
        known = Segment(np.nan_to_num(segment.inputs), segment.measured.copy())
        known.measured[max(0, FREE_RUN_START_SAMPLES - self._done) :] = np.nan
        return known

    def advance(self, segment: Segment, conditions: Floats) -> tuple[Errors, Floats]:
        """Through the next samples. Also gives the ideal structure's outputs."""
        known, count, pieces = self._known(segment), len(conditions), []
        retunings = range(-self._done % RETUNING_SAMPLES, count, RETUNING_SAMPLES)
        for first, stop in pairwise(sorted({0, *retunings, count})):
            if first in retunings:
                self._follower = self._under(conditions[first])
            main, ideal = self._follower.run(*self._states, known.piece(first, stop))
            self._states = main.state, ideal.state
            pieces.append((main.predicted, ideal.predicted))
        self._done += count
        predicted, derived = map(np.concatenate, zip(*pieces, strict=True))
        predicted[segment.blind] = derived[segment.blind] = np.nan
        powers = np.ones((1, count), np.float32)
        if self._stepper.scaling.inputs:
            self._power, powers = self._power.advance(predicted, pooled=True)
        return Errors(*self._stepper.compared(predicted, derived, segment.measured), powers), derived

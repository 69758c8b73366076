"""A dynamic twin that does without some of its outputs.

In innovation form the gain K and the innovations' covariance S say all there is about the noise: K S K' on
the states, S on the sensors and K S between them. One Riccati equation gives the best gain for any subset.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from statistics import NormalDist

import numpy as np

from twin.compute.scientific import linalg
from twin.detect.intervals import MISS_RATE
from twin.models.dynamic.stepper import TwinState
from twin.models.dynamic.twin import DynamicTwin
from twin.signals import Floats, Mask, Prediction

LOST_WEIGHT = 1e-5
"""In the whitening, which must stay invertible."""


@dataclass(frozen=True)
class Survivors:
    twin: DynamicTwin
    """With the whole twin's state layout, so that either can go on from the other's state."""
    live: Mask
    deviations: Floats
    """Of each output's standardised error, lost or not."""

    @classmethod
    def of(cls, twin: DynamicTwin, live: Mask) -> "Survivors | None":
        """None where the `live` outputs cannot keep the state on course."""
        tracker, network = twin.stepper.tracker, twin.stepper.tracker.network
        noise = np.linalg.inv(tracker.whitening.T @ tracker.whitening)
        if live.all() or not live.any():
            return cls(twin, live, np.sqrt(np.diag(noise))) if live.any() else None
        transition, readout, kept = (
            network.transition,
            network.readout[:, : network.states],
            np.ix_(live, live),
        )
        cross = network.gain @ noise
        process = cross @ network.gain.T + 1e-14 * np.eye(network.states)
        noise, process = (noise + noise.T) / 2, (process + process.T) / 2
        try:
            spread = linalg.solve_discrete_are(
                transition.T, readout[live].T, process, noise[kept], s=cross[:, live]
            )
        except (np.linalg.LinAlgError, ValueError):
            return None
        innovation = readout @ spread @ readout.T + noise
        gain, whitening = np.zeros_like(cross), LOST_WEIGHT * np.eye(len(live))
        gain[:, live] = np.linalg.solve(innovation[kept], (transition @ spread @ readout.T + cross).T[live]).T
        variances, axes = np.linalg.eigh(innovation[kept])
        whitening[kept] = axes / np.sqrt(variances) @ axes.T
        growth = np.pad(np.diag(innovation) / np.diag(noise), (0, len(twin.derived)), constant_values=1)
        one_step = replace(
            twin.one_step, floor=twin.one_step.floor * growth, slope=twin.one_step.slope * growth
        )
        tracker = replace(tracker, network=network.with_gain(gain), whitening=whitening)
        if variation := tracker.variation:
            # Nor may the conditions give a lost sensor a gain.
            heard = network.with_weights(np.ones(network.weights.size)).with_gain(
                np.where(live, np.ones_like(gain), 0.0)
            )
            tracker = replace(tracker, variation=replace(variation, slopes=variation.slopes * heard.weights))
        twin = replace(twin, stepper=replace(twin.stepper, tracker=tracker), one_step=one_step)
        return cls(twin, live, np.sqrt(np.diag(innovation)))

    @cached_property
    def _lost(self) -> list[tuple[int, int, float]]:
        """Each lost output's number, its column in a table, and half of its interval."""
        scaling, reaches = (
            self.twin.stepper.scaling,
            NormalDist().inv_cdf(1 - MISS_RATE / 2) * self.deviations,
        )
        lost = np.flatnonzero(~self.live).tolist()
        return [(o, scaling.inputs + o, reaches[o] * scaling.scale[scaling.inputs + o]) for o in lost]

    def advance(self, state: TwinState, table: Floats) -> tuple[TwinState, Prediction]:
        """A lost output is still predicted. Forces as the sensors give them are not."""
        filled = table.copy()
        for _, column, _ in self._lost:
            filled[:, column] = self.twin.stepper.scaling.offset[column]
        state, prediction = self.twin.advance(state, filled)
        prediction.measured[:, len(self.live) :] = np.nan
        for output, column, reach in self._lost:
            prediction.measured[:, output], mean = table[:, column], prediction.mean[:, output]
            prediction.low[:, output], prediction.high[:, output] = mean - reach, mean + reach
        if prediction.driven:
            return state, prediction
        # The load's level and spectrum are read off the outputs, so a lost one gets a noisy stand-in.
        noise = prediction.residual[:, self.live][:, :1] * self.deviations.astype(np.float32)
        return state, replace(
            prediction, load=np.where(self.live, prediction.load, prediction.response + noise)
        )

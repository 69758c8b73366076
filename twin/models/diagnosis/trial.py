"""Runs a changed network over kept samples: for changes so large that one linear step is off."""

from dataclasses import dataclass

import numpy as np

from twin.models.dynamic.gauss_newton import steadied
from twin.models.dynamic.initial_state import PRIOR_DEVIATION, estimate_state
from twin.models.dynamic.network import Network
from twin.models.dynamic.tangent import Tangent
from twin.models.dynamic.tracking import Tracker
from twin.models.dynamic.training_data import Segment
from twin.models.dynamic.variation import moved
from twin.signals import Floats
from twin.signals.runs import runs

START_SAMPLES, HEAD_SAMPLES = 256, 1024
"""The starting state is estimated on the first, and its error is allowed for on the second."""


@dataclass(frozen=True)
class Trial:
    network: Network
    directions: Floats
    whitening: Floats
    segment: Segment
    weights: Floats
    """(samples, 1): the inverse of the size that the residual has under each sample's load."""

    @classmethod
    def on(cls, samples: Floats, network: Network, tracker: Tracker) -> "Trial":
        """On the longest run without NaN of `samples`: the standardised channels, then the weights."""
        whole = runs(np.asarray(np.isfinite(samples).all(axis=1)))
        first, stop = max(whole, key=lambda run: run[1] - run[0], default=(0, 0))
        *channels, weights = np.split(samples[first:stop], [tracker.network.packed.inputs, -1], axis=1)
        return cls(network, tracker.directions, tracker.whitening, Segment(*channels), weights)

    def start(self, change: Floats, guess: Floats) -> Floats:
        head = self.segment.piece(0, min(START_SAMPLES, len(self.segment.inputs) // 3))
        return estimate_state(self._at(change), self.whitening, 0 * guess, guess, head).state

    def _at(self, change: Floats) -> Network:
        if not change.any():
            return self.network
        return steadied(moved(self.network, self.directions @ change))

    def power(self, change: Floats, start: Floats) -> float:
        """Of the whitened residual; infinite if the network runs away."""
        errors = self.segment.measured - self._at(change).run(start, *self.segment).predicted
        with np.errstate(all="ignore"):
            return float(np.nan_to_num(np.mean((self.weights * errors @ self.whitening.T) ** 2), nan=np.inf))

    def normal(self, change: Floats, start: Floats) -> tuple[Floats, float]:
        """[H, b] for a further change, with the starting state eliminated; and the residual's power."""
        network, seen, count = self._at(change), self.segment.seen, self.directions.shape[1]
        trace = network.run(start, *self.segment, traced=True).trace
        residual = self.weights * trace[:, network.error_columns] @ self.whitening.T.astype(np.float32)
        tangent = Tangent(network, self.directions, self.whitening)

        def sums(derivatives: Floats, samples: slice) -> tuple[Floats, Floats]:
            derivatives, slopes = tangent.run(derivatives, trace[samples], seen[samples])
            flat = (slopes * self.weights[samples, None]).reshape(-1, derivatives.shape[1])
            normal = np.column_stack([flat.T @ flat, residual[samples].ravel() @ flat])
            return derivatives, normal.astype(float)

        with np.errstate(all="ignore"):
            derivatives, head = sums(tangent.at_rest(initial_state=True), slice(HEAD_SAMPLES))
            own, rest = head[count:, count:-1], np.delete(head, np.s_[count:-1], axis=1)
            own = own + np.diag(PRIOR_DEVIATION**-2 + 1e-5 * np.diag(own))
            followed = np.linalg.solve(own, rest[count:])
            derivatives = derivatives[:, :count] - derivatives[:, count:] @ followed[:, :-1]
            tail = sums(derivatives, slice(HEAD_SAMPLES, None))[1]
            return rest[:count] - head[:count, count:-1] @ followed + tail, float(np.mean(residual**2))

"""Linear models of any order from one pass over the data, by canonical variate analysis (Larimore, 1990).

The state is the combination of past samples that best predicts the future outputs, given the future inputs.
"""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from twin.compute.scientific import linalg
from twin.errors import InputError
from twin.mechanics.blocks import block_diagonal, pulled_inside
from twin.models.dynamic.directions import pair_norms
from twin.models.dynamic.gain import with_kalman_gain
from twin.models.dynamic.network import Network
from twin.models.dynamic.training_data import Segment, sample_count
from twin.signals import Floats
from twin.signals.runs import runs

MOST_PAST_VALUES, MOST_LAGS = 400, 64
SAMPLES_PER_PAST_VALUE = 25
RIDGE = 1e-10
LARGEST_POLE = 0.9999


def choose_lags(segments: Sequence[Segment]) -> int:
    """How many samples of the past the data can support."""
    width = sum(part.shape[1] for part in segments[0])
    values = min(MOST_PAST_VALUES, sample_count(segments) // SAMPLES_PER_PAST_VALUE)
    typical = int(np.median([stop - start for segment in segments for start, stop in runs(segment.seen)]))
    return max(2, min(values // width, MOST_LAGS, typical // 4))


class Subspace:
    def __init__(self, segments: Sequence[Segment], lags: int) -> None:
        inputs, outputs = segments[0].inputs.shape[1], segments[0].measured.shape[1]
        width = inputs + outputs
        # Each window is `lags` samples of past and as many of future, the present first.
        moments, count = np.zeros((2 * lags * width,) * 2), 0
        for segment in (segment for segment in segments if len(segment.inputs) >= 2 * lags):
            windows = sliding_window_view(np.hstack(segment, dtype=float).ravel(), len(moments))[::width]
            windows = windows[~np.isnan(windows).any(axis=1)]
            moments += windows.T @ windows
            count += len(windows)
        if count < 2 * len(moments):
            raise InputError(
                f"too little data: only {count} unbroken stretches of {2 * lags} samples for {width} channels"
            )
        self._moments = moments / count + RIDGE * np.eye(len(moments))
        columns = np.arange(len(moments)).reshape(2 * lags, width)
        self._past, self._next_past = columns[:lags].ravel(), columns[1 : lags + 1].ravel()
        self._inputs, self._outputs = columns[lags, :inputs], columns[lags, inputs:]
        future, known = columns[lags:, inputs:].ravel(), columns[lags:, :inputs].ravel()
        given = self._moments - self._moments[:, known] @ np.linalg.solve(
            self._moments[np.ix_(known, known)], self._moments[known]
        )
        past_root, future_root = (_inverse_root(given[np.ix_(part, part)]) for part in (self._past, future))
        self._variates = (
            linalg.svd(future_root @ given[np.ix_(future, self._past)] @ past_root)[2] @ past_root
        )
        self.most_states = (lags - 1) * outputs + 1

    def network(self, states: int) -> Network:
        picks = np.eye(len(self._moments))
        state, following = (self._variates[:states] @ picks[past] for past in (self._past, self._next_past))
        sources, targets = (
            np.vstack([state, picks[self._inputs]]),
            np.vstack([following, picks[self._outputs]]),
        )
        system = np.linalg.solve(sources @ self._moments @ sources.T, sources @ self._moments @ targets.T).T
        blocks, basis = block_diagonal(system[:states, :states])
        modal = np.linalg.solve(basis, state)
        basis = basis * pair_norms(np.sqrt(np.einsum("ij,jk,ik->i", modal, self._moments, modal) / 2))
        into_modal = linalg.block_diag(np.linalg.inv(basis), np.eye(len(self._outputs)))
        errors = into_modal @ (targets - system @ sources)
        noise = errors @ self._moments @ errors.T
        drive = np.pad(into_modal[:states] @ system[:, states:], ((0, 0), (1, len(self._outputs))))
        readout = np.hstack(
            [system[states:, :states] @ basis, np.zeros((len(self._outputs), 1)), system[states:, states:]]
        )
        network = Network(
            pulled_inside(blocks, LARGEST_POLE), drive, np.zeros((0, readout.shape[1])), readout, np.zeros(0)
        )
        noise += 1e-9 * np.diag(np.diag(noise))
        return with_kalman_gain(
            network, noise[:states, :states], noise[states:, states:], noise[:states, states:]
        )


def _inverse_root(covariance: Floats) -> Floats:
    variances, axes = np.linalg.eigh(covariance)
    return np.asarray(axes / np.sqrt(np.maximum(variances, RIDGE)) @ axes.T)

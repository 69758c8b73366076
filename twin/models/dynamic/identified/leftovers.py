"""What a free run leaves unexplained, and where another mode or another force would explain most of it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import fft

from twin.models.dynamic import directions
from twin.models.dynamic.misfit import errors_of
from twin.models.dynamic.network import Network
from twin.models.dynamic.tangent import Tangent
from twin.models.dynamic.training_data import Segment
from twin.signals import Floats

FEWEST_DECAYS, FASTEST_DECAY, DECAY_STEPS = 8, 0.25, 6
"""A new mode dies away at least so many times within a segment, and at most by so much in a sample."""
PIECE_SAMPLES = 1024


class Resonance(NamedTuple):
    pole: complex
    column: int
    """The signal of the trace that drives it."""
    rms: float
    """Of each of its states, under a drive of 1."""


class Leftovers:
    def __init__(self, network: Network, segments: Sequence[Segment], starts: Floats) -> None:
        self.network, self._whitening = network, errors_of(network, segments, list(starts)).whitening
        self._seen = [segment.seen for segment in segments]
        self._traces = [
            network.run(start, *segment, traced=True).trace
            for start, segment in zip(starts, segments, strict=True)
        ]
        self.signals: Floats = np.concatenate(self._traces).astype(float)
        """(samples, [x, 1, u, f, e, s])"""

    @property
    def state_sizes(self) -> Floats:
        """The rms of each pair of states."""
        powers = np.mean(self.signals[:, : self.network.states] ** 2, axis=0)
        return directions.pair_norms(np.sqrt(powers / 2)) + 1e-6

    def resonance(self) -> Resonance:
        """The mode, driven by an input or a force, whose motion goes best with the errors."""
        network, longest = self.network, max(map(len, self._traces))
        size, columns = fft.next_fast_len(2 * longest), np.r_[network.input_columns, network.force_columns]
        sources, errors = (
            np.array([fft.rfft(each - each.mean(axis=0), size, axis=0) for each in part], complex)
            for part in (
                [trace[:, columns] for trace in self._traces],
                [trace[:, network.error_columns] @ self._whitening for trace in self._traces],
            )
        )
        cross = fft.irfft(np.einsum("nfs,nfo->fso", sources.conj(), errors), size, axis=0)[1:longest]
        own = fft.irfft(np.sum(np.abs(sources) ** 2, axis=0), size, axis=0)[: longest - 1]
        own[0] /= 2
        found = []
        # Fading the correlations by a decay and transforming them tries that decay at every frequency.
        for decay in np.geomspace(min(FEWEST_DECAYS / longest, FASTEST_DECAY), FASTEST_DECAY, DECAY_STEPS):
            fading = np.exp(-decay * np.arange(longest - 1))[:, None]
            energy = 2 * fft.rfft(own * fading, size, axis=0).real / -np.expm1(-2 * decay)
            energy = np.maximum(energy, 1e-6 * energy.max(axis=0) + 1e-30)
            explained = np.sum(np.abs(fft.rfft(cross * fading[:, None], size, axis=0)) ** 2, axis=2) / energy
            explained[0] = explained[-1] = 0
            line, source = np.unravel_index(explained.argmax(), explained.shape)
            pole, rms = (
                np.exp(2j * np.pi * line / size - decay),
                np.sqrt(energy[line, source] / 2 / len(self.signals)),
            )
            found.append((explained[line, source], Resonance(pole, int(columns[source]), rms)))
        return max(found, key=lambda each: each[0])[1]

    def explained_by(self, forces: Floats) -> Floats:
        """How much of the errors each column of `forces` could explain, pushing every mode as it likes."""
        network, count = self.network, forces.shape[1]
        known, column = self.signals[:, : network.error_columns.start], network.input_columns.stop
        gram = known.T @ known
        forces = forces - known @ np.linalg.lstsq(gram, known.T @ forces, rcond=1e-10)[0]
        # As further inputs, which so far push nothing.
        places = [column] * count
        probed = replace(
            network,
            drive=np.insert(network.drive, [column - network.states] * count, 0, axis=1),
            feature_map=np.insert(network.feature_map, places, 0, axis=1),
            readout=np.insert(network.readout, places, 0, axis=1),
        )
        changes = [
            directions.direction(probed, name, (row, first + force))
            for force in range(count)
            for name, first in (("drive", column - network.states), ("readout", column))
            for row in range(len(getattr(network, name)))
        ]
        tangent, width = Tangent(probed, np.column_stack(changes), self._whitening), len(changes) // count
        information, gradient = np.zeros((count, width, width)), np.zeros((count, width, 1))
        signals = np.insert(self.signals, places, forces, axis=1).astype(np.float32)
        traces = np.split(signals, np.cumsum(list(map(len, self._traces)))[:-1])
        for trace, seen in zip(traces, self._seen, strict=True):
            derivatives = tangent.at_rest()
            for first in range(0, len(trace), PIECE_SAMPLES):
                piece = slice(first, first + PIECE_SAMPLES)
                derivatives, slopes = tangent.run(derivatives, trace[piece], seen[piece])
                jacobians = slopes.reshape(-1, count, width).transpose(1, 2, 0)
                errors = (trace[piece, probed.error_columns] @ self._whitening).astype(np.float32)
                information += jacobians @ jacobians.swapaxes(1, 2)
                gradient += jacobians @ errors.reshape(-1, 1)
        information += np.eye(width) * (1 + 1e-4 * information)
        return np.asarray(np.sum(gradient * np.linalg.solve(information, gradient), axis=(1, 2)))

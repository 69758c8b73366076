"""How strongly each mode moves, going by the recorded spectra alone."""

from collections.abc import Sequence

import numpy as np

from twin.compute.scientific import signal
from twin.mechanics.sampling import Sampled
from twin.models.dynamic.training_data import Segment
from twin.signals import Floats

LONGEST_WINDOW, FEWEST_WINDOWS = 1024, 16
BAND_FACTOR = 1.12
"""A mode is looked for within this factor of its computed frequency."""


def spectrum(segments: Sequence[Segment], part: int, bins: int) -> Floats:
    """The power of the inputs (part 0) or outputs (1), as (bins + 1, channels); 1 for unit white noise."""
    values = np.nan_to_num(np.concatenate([segment[part] for segment in segments]))
    return np.asarray(signal.welch(values, nperseg=2 * bins, axis=0, detrend=False)[1] / 2, float)


def sensor_noise(segments: Sequence[Segment]) -> Floats:
    """Each sensor's noise variance, from the quietest part of its spectrum."""
    return np.asarray(np.quantile(spectrum(segments, 1, 32)[1:-1], 0.1, axis=0))


class Spectra:
    """Short Fourier transforms of standardised data, scaled so that their powers add up to its variance."""

    def __init__(self, segments: Sequence[Segment]) -> None:
        values = np.nan_to_num(np.concatenate([np.hstack(segment) for segment in segments]))
        length = min(LONGEST_WINDOW, len(values) // FEWEST_WINDOWS)
        window = signal.get_window("hann", length)[:, None]
        pieces = values[: len(values) // length * length].reshape(-1, length, values.shape[1])
        lines = np.fft.rfft(pieces * window, axis=1) * np.sqrt(2 / np.sum(window**2) / length / len(pieces))
        self._inputs, self._outputs = np.split(lines.swapaxes(0, 1), [segments[0].inputs.shape[1]], axis=2)
        self._noise = np.diag(sensor_noise(segments)) * 2 / length
        self._step_rad = 2 * np.pi / length

    def driven_rms(self) -> Floats:
        """Of each output: the part that goes with the inputs, less what would by chance."""
        windows, inputs = self._inputs.shape[1:]
        explained = np.sum(
            np.abs(self._inputs @ (np.linalg.pinv(self._inputs) @ self._outputs)) ** 2, axis=(0, 1)
        )
        chance = (1 - explained) * 2 * inputs / max(windows - inputs, 1)
        return np.asarray(np.sqrt(np.maximum(explained - chance, 0)))

    def mode_sizes(self, system: Sampled, readout: Floats) -> Floats:
        """The rms norm of each pair of states, from the motion near its frequency that has its shape."""
        sizes, angles = [], self._step_rad * np.arange(len(self._outputs))
        for mode, block in enumerate(system.blocks):
            angle = np.abs(np.angle(np.linalg.eigvals(block))).max()
            near = np.abs(angles - angle) < (BAND_FACTOR - 1) * angle + self._step_rad
            lines, pair = self._outputs[near].reshape(-1, len(readout)), readout[:, 2 * mode : 2 * mode + 2]
            covariance, shape = np.real(lines.conj().T @ lines) - near.sum() * self._noise, pair @ pair.T / 2
            sizes.append(np.sqrt(max(np.sum(covariance * shape), 0) / (np.sum(shape**2) + 1e-300)))
        return np.array(sizes)

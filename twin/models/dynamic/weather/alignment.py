"""How far each healthy segment's resonances lie from the usual, going by its spectrum alone.

A stiffer structure is nearly the same one running faster. Stretching each segment in time takes that out, so
that a fit sees sharp resonances where the seasons would have smeared them.
"""

from collections.abc import Sequence

import numpy as np
from scipy import fft, ndimage, signal

from twin.models.dynamic.training_data import Segment
from twin.signals import Floats

STEP, WIDEST_SHIFT = 1e-3, 0.12
"""Of the frequency's logarithm."""
LOWEST_BIN, HIGHEST_SHARE_OF_RATE, TREND_WIDTH = 8, 0.45, 0.15
FEWEST_SEGMENTS, SHORTEST_SEGMENT = 8, 1024
MOST_OUTPUTS = 8
LEAST_SHIFT, LEAST_LIKENESS, SIGNIFICANCE = 3e-4, 0.5, 4.0
LEAST_CORRELATION = 0.85
STEADY_LOAD = 0.03
"""A load that varies by less explains nothing, and among few segments would only seem to."""


def _peaks(segment: Segment, length: int) -> Floats:
    """(halves, outputs, frequencies): the log spectrum over the inputs', on a log grid, less its trend."""
    inputs, outputs = (
        segment.inputs.shape[1],
        segment.measured[:, :: -(-segment.measured.shape[1] // MOST_OUTPUTS)],
    )
    values = np.nan_to_num(np.hstack([segment.inputs, outputs])[: len(outputs) // 2 * 2])
    power = signal.welch(values.T.reshape(values.shape[1], 2, -1), nperseg=length)[1] + 1e-20
    logs = np.log(power[inputs:])
    if inputs:
        load = power[:inputs].sum(axis=0)
        logs -= np.log(load + 0.01 * load.mean())
    bins = np.exp(np.arange(np.log(LOWEST_BIN), np.log(HIGHEST_SHARE_OF_RATE * length), STEP))
    below = bins.astype(int)
    logs = logs[..., below] + (logs[..., below + 1] - logs[..., below]) * (bins - below)
    peaks = logs - ndimage.uniform_filter1d(logs, round(2 * TREND_WIDTH / STEP))
    # A stretch of this grid counts for as many bins as it covers.
    return np.asarray((peaks * np.sqrt(bins)).swapaxes(0, 1), np.float32)


def _best_shifts(spectra: Floats, templates: Floats) -> Floats:
    """In steps of the grid, from the Fourier transforms of (segments, outputs, frequencies)."""
    reach = round(WIDEST_SHIFT / STEP)
    matches = np.roll(fft.irfft(np.sum(spectra * templates.conj(), axis=1)), reach, axis=1)[
        :, : 2 * reach + 1
    ]
    best = 1 + np.argmax(matches[:, 1:-1], axis=1)
    before, top, after = np.take_along_axis(matches, best[:, None] + np.arange(-1, 2), axis=1).T
    return np.asarray(
        best - reach + np.clip((after - before) / (2 * (2 * top - before - after) + 1e-30), -1, 1)
    )


def unexplained_by_load(values: Floats, segments: Sequence[Segment]) -> Floats:
    """A nonlinear structure's resonances move with its amplitude, and a twin's error with the kind of load.

    Neither is weather.
    """
    sizes = np.array([np.sqrt(np.nanmean(segment.measured**2)) for segment in segments])
    powers = np.vander(sizes, 3)
    if segments[0].inputs.shape[1]:
        loads = np.array([(each.inputs.std(), np.diff(each.inputs, axis=0).std()) for each in segments])
        if (loads.std(axis=0) < STEADY_LOAD * loads.mean(axis=0)).all():
            return np.asarray(values - values.mean(axis=0))
        pitches = loads[:, 1] / (loads[:, 0] + 1e-9)
        if len(segments) > 2 * FEWEST_SEGMENTS:
            powers = np.column_stack([powers, pitches, pitches**2])
    return np.asarray(values - powers @ np.linalg.lstsq(powers, values)[0])


def frequency_shifts(segments: Sequence[Segment]) -> Floats:
    """Each segment's, relative to the usual frequencies; all zero unless there plainly are any."""
    none, shortest = np.zeros(len(segments)), min(len(segment.inputs) for segment in segments)
    length = int(np.median([len(segment.inputs) for segment in segments]))
    if len(segments) < FEWEST_SEGMENTS or length < SHORTEST_SEGMENT:
        return none
    length = 1 << (length // 8).bit_length() - 1
    if shortest < 2 * length:
        usable = np.array([len(segment.inputs) >= 2 * length for segment in segments])
        shifts = frequency_shifts([segment for segment, keep in zip(segments, usable, strict=True) if keep])
        return np.interp(np.arange(len(segments)), np.flatnonzero(usable), shifts)
    peaks = np.array([_peaks(segment, length) for segment in segments])
    size = 2 * fft.next_fast_len((peaks.shape[-1] + round(2 * WIDEST_SHIFT / STEP)) // 2)
    halves = fft.rfft(peaks, size)
    spectra, turns = halves.mean(axis=1), 2j * np.pi * fft.rfftfreq(size)
    # The mean of two seasons has each peak twice, so the search starts from one typical segment.
    others = spectra[[np.argmax(np.einsum("sof,of->s", spectra, spectra.mean(axis=0).conj()).real)]]
    for _ in range(3):
        steps = _best_shifts(spectra, others)
        steps -= np.median(steps)
        aligned = spectra * np.exp(turns * steps[:, None, None]).astype(np.complex64)
        others = aligned.sum(axis=0) - aligned
    likeness = np.sum(aligned * others.conj(), axis=(1, 2)).real / (
        np.linalg.norm(aligned, axis=(1, 2)) * np.linalg.norm(others, axis=(1, 2)) + 1e-30
    )
    first, second = (unexplained_by_load(STEP * _best_shifts(halves[:, i], others), segments) for i in (0, 1))
    shifts = unexplained_by_load(STEP * steps, segments)
    agreement = np.mean(np.sign(first - np.median(first)) * np.sign(second - np.median(second)))
    is_plain = agreement > min(SIGNIFICANCE / np.sqrt(len(segments)), 0.75) and agreement > 0.4
    # Signs say little where one season is much shorter than the other, as in an extended baseline.
    is_plain |= first @ second > LEAST_CORRELATION * np.linalg.norm(first) * np.linalg.norm(second)
    # A small remainder of shifts that go with the load is only the regression's misfit.
    least = max(LEAST_SHIFT, 0.2 * np.std(STEP * steps - shifts))
    if not is_plain or np.median(likeness) < LEAST_LIKENESS or np.median(np.abs(shifts)) < least:
        return none
    return np.asarray(np.expm1(shifts))


def slowed(segment: Segment, shift: float) -> Segment:
    """The segment as it would be with its frequencies lower by the share `shift`."""
    count, length = len(segment.inputs), round(len(segment.inputs) * (1 + shift))
    if length == count:
        return segment
    values, seen = np.hstack(segment), np.flatnonzero(segment.seen)
    if len(seen) < count:
        values = np.column_stack([np.interp(np.arange(count), seen, column[seen]) for column in values.T])
    # New frequencies at the top mirror those below them: left empty, they would be a notch to be fitted.
    lines = np.pad(fft.dct(values, axis=0), ((0, max(0, length - count)), (0, 0)), mode="reflect")
    values = fft.idct(lines[:length] * (length / count), axis=0).astype(np.float32)
    edge = min(32, length // 16)
    return Segment(
        *map(np.ascontiguousarray, np.split(values[edge:-edge], [segment.inputs.shape[1]], axis=1))
    )

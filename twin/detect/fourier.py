"""Power spectra of many short frames, one in each lane: a library's call alone would cost more."""

from functools import cache

import numpy as np

from twin.detect.loops import singles
from twin.jit import compiled
from twin.lanes import WIDTH, get, inlined, put
from twin.signals import Floats, Integers, Singles


@cache
def _plan(length: int) -> tuple[Integers, Singles]:
    """The places with their bits reversed, and half a turn's cosines and sines."""
    if length < 2 or length.bit_count() != 1:
        raise ValueError(f"a frame's length must be a power of two, not {length}")
    places = np.arange(length, dtype=np.uint32).reshape((2,) * (length.bit_length() - 1)).T.ravel()
    angles = 2 * np.pi * np.arange(length // 2) / length
    return places, singles(np.column_stack([np.cos(angles), np.sin(angles)]))


@inlined
def _transform(real: Singles, imaginary: Singles, turns: Singles) -> None:
    """Cooley and Tukey's butterflies, in place."""
    half = 1
    while half < len(real):
        for offset in range(half):
            turn = offset * (len(turns) // half)
            cosine, sine = turns[turn, 0], turns[turn, 1]
            for i in range(offset, len(real), 2 * half):
                a, b, c, d = get(real, i), get(imaginary, i), get(real, i + half), get(imaginary, i + half)
                x, y = c * cosine + d * sine, d * cosine - c * sine
                put(real, i, a + x), put(imaginary, i, b + y)
                put(real, i + half, a - x), put(imaginary, i + half, b - y)
        half *= 2


@compiled()
def _powers(spans: Singles, window: Singles, places: Integers, turns: Singles, centred: bool) -> Singles:
    length, channels, frames = len(window), spans.shape[2], spans.shape[1] // len(window)
    powers = np.empty((len(spans), channels, length // 2 + 1, frames), np.float32)
    count = len(spans) * channels * frames
    for first in range(0, count, WIDTH):
        real, imaginary = np.zeros((length, WIDTH), np.float32), np.zeros((length, WIDTH), np.float32)
        for lane in range(min(WIDTH, count - first)):
            series, frame = divmod(first + lane, frames)
            samples = spans[series // channels, frame * length :, series % channels]
            for k in range(length):
                real[places[k], lane] = np.float32(0) if np.isnan(samples[k]) else samples[k]
        mean = get(imaginary, 0)
        for k in range(length * centred):
            mean = mean + get(real, k) / length
        for k in range(length):
            put(real, places[k], (get(real, places[k]) - mean) * window[k])
        _transform(real, imaginary, turns)
        for k in range(length // 2 + 1):
            put(real, k, get(real, k) * get(real, k) + get(imaginary, k) * get(imaginary, k))
        for lane in range(min(WIDTH, count - first)):
            series, frame = divmod(first + lane, frames)
            spectrum = powers[series // channels, series % channels, :, frame]
            for k in range(len(spectrum)):
                spectrum[k] = real[k, lane]
    return powers


def frame_powers(spans: Floats, window: Singles, *, centred: bool = False) -> Singles:
    """From (spans, samples, channels), (spans, channels, bins, frames). Frames do not overlap; NaN is 0."""
    return _powers(singles(spans), window, *_plan(len(window)), centred)

"""Power spectra of many short frames, one in each lane: a library's call alone would cost more."""

from functools import cache

import numpy as np

from twin.compute.jit import compiled
from twin.compute.lanes import WIDTH, get, inlined, lanes_of, put, unless_nan
from twin.detect.loops import singles
from twin.signals import Floats, Integers, Singles


@cache
def _plan(length: int) -> tuple[Integers, Singles]:
    """The places in half a frame with their bits reversed, and the cosines and sines of half a turn."""
    if length < 2 or length.bit_count() != 1:
        raise ValueError(f"a frame's length must be a power of two, not {length}")
    places = np.arange(length // 2).reshape((2,) * (length.bit_length() - 2)).T.ravel()
    angles = 2 * np.pi * np.arange(length // 2 + 1) / length
    return places, singles(np.column_stack([np.cos(angles), np.sin(angles)]))


@inlined
def _transform(pairs: Singles, turns: Singles, powers: Singles) -> None:
    """Cooley and Tukey's butterflies on pairs of samples as complex numbers, and a last one to part them."""
    count, half = len(pairs) // 2, 1
    while half < count:
        stride = count // half
        for offset in range(half):
            cosine, sine = turns[offset * stride, 0], turns[offset * stride, 1]
            for group in range(stride // 2):
                i, j = 4 * half * group + 2 * offset, 4 * half * group + 2 * offset + 2 * half
                a, b, c, d = get(pairs, i), get(pairs, i + 1), get(pairs, j), get(pairs, j + 1)
                x, y = c * cosine + d * sine, d * cosine - c * sine
                put(pairs, i, a + x), put(pairs, i + 1, b + y), put(pairs, j, a - x), put(pairs, j + 1, b - y)
        half *= 2
    for k in range(count + 1):
        i, j, cosine, sine = 2 * (k & (count - 1)), 2 * (-k & (count - 1)), turns[k, 0], turns[k, 1]
        a, b, c, d = get(pairs, i), get(pairs, i + 1), get(pairs, j), get(pairs, j + 1)
        x, y = a + c + (b + d) * cosine + (c - a) * sine, b - d + (c - a) * cosine - (b + d) * sine
        put(powers, k, (x * x + y * y) * 0.25)


@compiled()
def _powers(spans: Singles, window: Singles, places: Integers, turns: Singles, centred: bool) -> Singles:
    length, channels, frames = len(window), spans.shape[2], spans.shape[1] // len(window)
    powers = np.empty((len(spans), channels, len(turns), frames), np.float32)
    work, pairs = np.zeros((length, WIDTH), np.float32), np.empty((length, WIDTH), np.float32)
    count = len(spans) * channels * frames
    for first in range(0, count, WIDTH):
        for lane in range(min(WIDTH, count - first)):
            series, frame = divmod(first + lane, frames)
            samples = spans[series // channels, frame * length :, series % channels]
            for k in range(length):
                work[k, lane] = samples[k]
        mean = lanes_of(0)
        for k in range(length * centred):
            mean = mean + unless_nan(get(work, k), 0) * (1 / length)
        for k in range(length):
            put(pairs, 2 * places[k >> 1] + (k & 1), (unless_nan(get(work, k), 0) - mean) * window[k])
        _transform(pairs, turns, work)
        for lane in range(min(WIDTH, count - first)):
            series, frame = divmod(first + lane, frames)
            spectrum = powers[series // channels, series % channels, :, frame]
            for k in range(len(spectrum)):
                spectrum[k] = work[k, lane]
    return powers


def frame_powers(spans: Floats, window: Singles, *, centred: bool = False) -> Singles:
    """From (spans, samples, channels), (spans, channels, bins, frames). Frames do not overlap; NaN is 0."""
    return _powers(singles(spans), window, *_plan(len(window)), centred)

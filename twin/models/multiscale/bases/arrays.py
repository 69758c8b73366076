"""The few operations of the networks that differ between NumPy and torch."""

from functools import cache
from typing import TypeAlias

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from twin.models.arrays import Array, library
from twin.signals import Singles

Weights: TypeAlias = dict[str, Array]


def like(values: Array, other: Array) -> Array:
    """`values` with the type, precision and device of `other`."""
    return library(other).asarray(values, dtype=other.dtype, device=other.device)


def swish(x: Array) -> Array:
    return x / (1 + np.exp(-x)) if library(x) is np else library(x).nn.functional.silu(x)


def convolve(images: Array, weight: Array, bias: Array, stride: int = 1) -> Array:
    """3 x 3, padded with zeros. Images are (count, m, k, channels), the weight (outputs, 9 * channels)."""
    if library(images) is np:
        padded = np.pad(images, ((0, 0), (1, 1), (1, 1), (0, 0)))
        windows = sliding_window_view(padded, (3, 3), axis=(1, 2))[:, ::stride, ::stride]
        flat = np.moveaxis(windows, 3, 5).reshape(-1, weight.shape[1]) @ weight.T + bias
        return flat.reshape(*windows.shape[:3], -1)
    from twin.models.tensors import full_precision

    kernel = weight.view(len(weight), 3, 3, -1).permute(0, 3, 1, 2)
    with full_precision():
        return library(images).conv2d(images.permute(0, 3, 1, 2), kernel, bias, stride, 1).permute(0, 2, 3, 1)


def enlarge(images: Array, m: int, k: int) -> Array:
    """Bilinear interpolation of (count, rows, columns, channels) to m x k."""
    count, rows, columns, _ = images.shape
    if library(images) is np:
        wide = (_stretch(columns, k) @ images).reshape(count, rows, -1)
        return (_stretch(rows, m) @ wide).reshape(count, m, k, -1)
    interpolate = library(images).nn.functional.interpolate
    return interpolate(images.permute(0, 3, 1, 2), (m, k), mode="bilinear").permute(0, 2, 3, 1)


@cache
def _stretch(old: int, new: int) -> Singles:
    centres = ((np.arange(new) + 0.5) * old / new - 0.5).clip(0, old - 1)
    return np.asarray((1 - np.abs(centres[:, None] - np.arange(old))).clip(0), np.float32)

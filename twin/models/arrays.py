"""Networks are written once, for NumPy arrays and for torch tensors. On arrays, torch is never imported."""

import sys
from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = Any
"""A NumPy array, or a torch tensor on any device."""


def library(array: Array) -> Any:
    return np if isinstance(array, np.ndarray) else sys.modules["torch"]


def single(array: Array) -> Array:
    """Floats as float32; indices and masks stay as they are."""
    if library(array) is np:
        return array.astype(np.float32, copy=False) if array.dtype.kind == "f" else array
    return array.float() if array.is_floating_point() else array

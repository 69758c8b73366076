"""What a generator accepts as conditions and fields."""

from collections.abc import Sequence
from math import prod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from twin.errors import InputError
from twin.signals import Floats

MIN_SAMPLES, MAX_CONDITIONS, MAX_NODES, MAX_VALUES = 30, 100, 1_000_000, 1_000_000_000


def numbers(values: ArrayLike, what: str) -> NDArray[Any]:
    """`values` as they are, once they prove to be finite real numbers."""
    try:
        array = np.asarray(values)
    except ValueError:
        raise InputError(f"the rows of {what} differ in length") from None
    if array.dtype.kind not in "fiub":
        raise InputError(f"{what} holds {array.dtype.name} values, and must hold real numbers")
    if array.size and not np.isfinite([array.min(), array.max()]).all():
        bad = ~np.isfinite(array)
        place = np.unravel_index(bad.argmax(), array.shape)
        kind, count = "NaN" if np.isnan(array[place]) else "infinite", int(bad.sum())
        more = f", and {count - 1} more values are NaN or infinite" if count > 1 else ""
        raise InputError(f"{what}[{', '.join(map(str, place))}] is {kind}{more}")
    return array


def conditions(x: ArrayLike, names: Sequence[str]) -> Floats:
    """(rows, conditions). A flat array is one row, or one value a row if there is only one condition."""
    array = numbers(x, "x")
    table = array if array.ndim > 1 else array.reshape((-1, 1) if len(names) == 1 else (1, -1))
    if table.shape[1:] != (len(names),):
        raise InputError(
            f"x has shape {array.shape}, and the model needs (rows, {len(names)}): "
            f"a column for each of {', '.join(names)}"
        )
    return table.astype(np.float64, copy=False)


def training_set(
    x: ArrayLike, y: ArrayLike, names: Sequence[str] | None
) -> tuple[Floats, NDArray[Any], tuple[str, ...]]:
    table, fields = numbers(x, "x"), numbers(y, "y")
    if table.ndim not in (1, 2) or 0 in table.shape[1:]:
        raise InputError(f"x has shape {table.shape}, and must be (samples, conditions)")
    if fields.ndim == 0 or 0 in fields.shape[1:]:
        raise InputError(f"y has shape {fields.shape}, and must be (samples, field...)")
    if len(table) != len(fields):
        raise InputError(
            f"x has {len(table)} samples (shape {table.shape}) and y has {len(fields)} "
            f"(shape {fields.shape}); the first axis of both must count the samples"
        )
    if len(table) < MIN_SAMPLES:
        raise InputError(f"{len(table)} samples are too few: a generator needs at least {MIN_SAMPLES}")
    table = table.reshape(len(table), -1).astype(np.float64)
    for count, limit, what in (
        (table.shape[1], MAX_CONDITIONS, "conditions in x"),
        (prod(fields.shape[1:]), MAX_NODES, "values in each field of y"),
        (fields.size, MAX_VALUES, "values in y"),
    ):
        if count > limit:
            raise InputError(f"there are {count:,} {what}, and the limit is {limit:,}")
    labels = [f"x{place + 1}" for place in range(table.shape[1])] if names is None else list(map(str, names))
    if len(labels) != table.shape[1]:
        raise InputError(f"there are {len(labels)} names for the {table.shape[1]} conditions in x")
    for label in labels:
        if labels.count(label) > 1:
            raise InputError(f"two conditions are both named {label!r}")
    if np.array_equal(fields.min(axis=0), fields.max(axis=0)):
        raise InputError("y is the same in every sample, so there is nothing to learn")
    return table, fields, tuple(labels)

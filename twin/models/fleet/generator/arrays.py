"""Trees of arrays, and the plainest network."""

import dataclasses
from collections.abc import Callable, Iterator
from typing import Any, TypeVar, cast

from twin.models.arrays import Array, library

_Tree = TypeVar("_Tree")


def converted(tree: _Tree, convert: Callable[[Array], Array]) -> _Tree:
    """The same tree of dataclasses, with `convert` applied to each array."""
    if dataclasses.is_dataclass(tree):
        parts = {name: converted(part, convert) for name, part in vars(tree).items()}
        return cast(_Tree, dataclasses.replace(cast(Any, tree), **parts))
    if isinstance(tree, tuple):
        return cast(_Tree, tuple(converted(part, convert) for part in tree))
    return cast(_Tree, convert(tree)) if getattr(tree, "ndim", 0) else tree


def spans(count: int, step: int) -> Iterator[slice]:
    step = max(step, 1)
    return (slice(start, min(start + step, count)) for start in range(0, count, step))


def perceptron(layers: tuple[Array, ...], inputs: Array) -> Array:
    """Tanh between layers of shape (..., 1 + inputs, outputs), whose first row is the bias."""
    for depth, layer in enumerate(layers):
        inputs = (library(inputs).tanh(inputs) if depth else inputs) @ layer[..., 1:, :] + layer[..., :1, :]
    return inputs

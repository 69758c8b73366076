"""The joint form: one dense network for all pixels of a basis, for the paper's fields and linear edge data.

It maps principal components of log(a) to those of the first basis, less its bilinear part. Mirror images of
the cell give the other three. It takes no step of any solver.
"""

from twin.mechanics.diffusion.fields import CELL
from twin.models.arrays import Array, library
from twin.models.multiscale.bases.arrays import Weights, like, swish
from twin.models.multiscale.bases.gradients import centred_logarithm

INPUTS, WIDTH, DEPTH, OUTPUTS = 48, 128, 3, 96
LAYERS = {
    "first": (WIDTH, INPUTS),
    **{f"{part} {depth}": (WIDTH, WIDTH) for depth in range(DEPTH) for part in ("gate", "value")},
    "last": (OUTPUTS, WIDTH),
}
MIRRORS = ((), (-1,), (-2,), (-2, -1))
"""The axes to reverse to bring each corner to the first."""


def predict(weights: Weights, cells: Array, boundary: Array) -> Array:
    """Cells of another size are left as they came, for the residual check to refuse."""
    if tuple(cells.shape[1:]) != (CELL, CELL):
        return boundary
    count = len(cells)
    features = (centred_logarithm(cells).reshape(count, -1) @ weights["encoder"]).reshape(count * 4, -1)
    components = network(weights, features).reshape(count, 4, -1)
    change = library(cells).stack([components[:, c] @ weights["decoder"][c] for c in range(4)], axis=1)
    return boundary + like(change.reshape(boundary.shape), boundary)


def network(weights: Weights, features: Array) -> Array:
    def layer(name: str, values: Array) -> Array:
        return values @ weights[name].T + weights[f"{name} bias"]

    hidden = layer("first", features)
    for depth in range(DEPTH):
        hidden = hidden + swish(layer(f"gate {depth}", hidden)) * layer(f"value {depth}", hidden)
    return layer("last", hidden)

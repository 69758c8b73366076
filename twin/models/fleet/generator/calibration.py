"""One factor on the scatter, so that 95 % intervals hold 95 % of values that the mean never saw."""

import numpy as np

from twin.models.arrays import single
from twin.models.fleet.generator.arrays import converted, spans
from twin.models.fleet.generator.autoencoder import Rows
from twin.models.fleet.generator.scatter import Scatter
from twin.signals import Floats

_FACTORS = np.exp(np.linspace(-0.12, 0.48, 61))
_DRAWS, _NODES, _ROWS = 199, 48, 4000  # a new value falls between the 5th and the 195th of 199 with odds 0.95


def _coverage(
    scatter: Scatter, rows: Rows, shapes: Floats, noise: Floats, random: np.random.Generator
) -> Floats:
    """(rows, factors): the share of nodes within their intervals."""
    scatter, rows, count = converted(scatter, single), converted(rows, single), len(shapes)
    size = scatter.loadings.shape[1] + rows.residuals.shape[1]
    unit = np.hypot(np.linalg.norm(shapes, axis=0), noise)
    varying, shares = np.flatnonzero(unit), []
    for block in spans(len(rows.residuals), 32):
        part, nodes = rows[block], random.permutation(varying)[:_NODES]
        to_nodes, level = single(shapes[:, nodes] / unit[nodes]), single(noise[nodes] / unit[nodes])
        normals = random.standard_normal((len(part.residuals), _DRAWS, size), np.float32)
        draws = scatter.draw(part.features, part.bounded, normals)[..., :count] @ to_nodes
        truth = part.residuals[:, :count] @ to_nodes
        if level.any():
            level = level * scatter.scales(part.bounded)[1][:, -1:]
            draws += level[:, None] * random.standard_normal(draws.shape, np.float32)
            truth += level * random.standard_normal(truth.shape)
        ordered, narrowed = np.sort(draws, axis=1)[..., None], truth[..., None] / _FACTORS
        shares.append(np.mean((ordered[:, 4] <= narrowed) & (narrowed <= ordered[:, -5]), axis=1))
    return np.concatenate(shares)


def widening(
    checked: Scatter,
    final: Scatter,
    rows: Rows,
    held_out: int,
    shapes: Floats,
    noise: Floats,
    random: np.random.Generator,
) -> float:
    """The factor nearest to 1 that the evidence allows.

    All rows measure the coverage of `final` closely but may flatter it; the rows that `checked` never saw
    are few, and can only show that it is too low.
    """
    seen = _coverage(final, rows[:_ROWS], shapes, noise, random)
    unseen = _coverage(checked, rows[:held_out], shapes, noise, random)
    doubt = [shares.std(axis=0) / np.sqrt(len(shares)) for shares in (seen, unseen)]
    enough = (seen.mean(axis=0) + doubt[0] / 2 >= 0.95) & (unseen.mean(axis=0) + 1.5 * doubt[1] >= 0.95)
    not_too_much = seen.mean(axis=0) - doubt[0] <= 0.955
    least = _FACTORS[enough].min(initial=_FACTORS[-1])
    return float(max(least, min(1, _FACTORS[not_too_much].max(initial=_FACTORS[0]))))

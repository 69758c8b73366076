"""The changes that a panel's twin looks for."""

import numpy as np

from twin.mechanics.panel import cell_names
from twin.models.multiscale.panel.effective import ELEMENTS_PER_CELL, EffectivePanel, cell_counts
from twin.models.multiscale.panel.locator import RIVAL_ODDS, Locator
from twin.models.multiscale.panel.response import Response
from twin.signals import Axis, Floats

DISBONDS = ((4, 1, 0.9), (4, 2, 0.5), (4, 2, 0.2), (8, 2, 0.9))
"""Each kind's side and spacing, in elements, and its severity."""
SHIFTS_K, GAINS = (0.1, 0.4, 2.0, 10.0), (0.01, 0.04, 0.2, 0.8)
ODDS = 1e-6
"""Of a disbond, at any one moment."""


def locator(model: EffectivePanel, response: Response, lasting: Floats) -> Locator:
    grid, panel = model.grid, model.grid.panel
    kinds = [model.disbonds(*kind) for kind in DISBONDS if kind[0] <= min(grid.shape)]
    changes, centres = map(np.concatenate, zip(*kinds, strict=True))
    faults = _faults(tuple(panel.heaters), tuple(panel.thermocouples), response.rises_k_w)
    signatures = np.vstack([np.pad(changes, ((0, 0), (0, 1), (0, 0))), [change for _, change in faults]])
    counts = [len(nodes) for _, nodes in kinds]
    odds = np.repeat([*(1 / len(kinds) / np.array(counts)), RIVAL_ODDS / len(faults)], [*counts, len(faults)])
    shares, axes = [], []
    for name, nodes, ticks_m, cells in zip(
        "xy", np.divmod(centres, grid.shape[1] + 1), grid.ticks_m, cell_counts(grid), strict=True
    ):
        sides = np.eye(cells, dtype=np.float32)[np.array([nodes - 1, nodes]) // ELEMENTS_PER_CELL]
        shares.append(sides.mean(axis=0))
        borders_m = np.append(ticks_m[:-1:ELEMENTS_PER_CELL], ticks_m[-1])
        axes.append(Axis(name, "mm", 500 * (borders_m[:-1] + borders_m[1:])))
    return Locator(
        (signatures @ response.whitening).astype(np.float32),
        np.log(ODDS * odds),
        shares[0],
        shares[1],
        tuple(words for words, _ in faults),
        lasting,
        np.pad(model.draughts_k_w, ((0, 1), (0, 0))) @ response.whitening,
        np.append(response.power_noise_w, 0.01),
        axes[0],
        axes[1],
        cell_names(*cell_counts(grid)),
        tuple(panel.thermocouples),
        1000 * np.array([each.at_m for each in panel.thermocouples.values()]),
    )


def _faults(
    heaters: tuple[str, ...], thermocouples: tuple[str, ...], rises_k_w: Floats
) -> list[tuple[str, Floats]]:
    faults, rows, columns = [], np.eye(len(heaters) + 1), np.eye(len(thermocouples))
    for sign, reading, heat in ((1, "high", "more"), (-1, "low", "less")):
        for name, column in zip(thermocouples, columns, strict=True):
            faults += [
                (f"{name} reads {reading}", sign * size * np.outer(rows[-1], column)) for size in SHIFTS_K
            ]
        for name, row, rises in zip(heaters, rows, rises_k_w, strict=False):
            words = f"{name} gives {heat} heat than its channel says"
            faults += [(words, sign * size * np.outer(row, rises)) for size in GAINS]
    return faults

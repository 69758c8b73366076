"""How good a basis model is on fields that it has not seen."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy.stats import spearmanr

from twin.mechanics.diffusion.cells import Edges, edge_data, solve_cells
from twin.mechanics.diffusion.fields import CELL, LogGaussian, RandomField, TwoPhase, layered
from twin.mechanics.diffusion.msfem import solve_msfem
from twin.models.multiscale.bases.examples import PAPER
from twin.models.multiscale.bases.model import BasisModel, squared_errors
from twin.multiscale.learned import solve_learned
from twin.signals import Floats


@dataclass(frozen=True)
class Case:
    name: str
    field: RandomField
    edges: Edges = "linear"
    cell: int = CELL


CASES = (
    Case("the paper's: 0.1 x 1", PAPER),
    Case("the same, oscillatory edges", PAPER, "oscillatory"),
    Case("the same, cells of 16", LogGaussian(cell=16), cell=16),
    Case("the same, cells of 64", LogGaussian(cell=64), cell=64),
    Case("0.3 x 0.3", LogGaussian((0.3, 0.3))),
    Case("0.1 x 0.1", LogGaussian((0.1, 0.1))),
    Case("0.05 x 0.05", LogGaussian((0.05, 0.05))),
    Case("two phases, contrast 10", TwoPhase()),
    Case("layers, contrast 10", layered()),
    Case("two phases, contrast 1,000", TwoPhase(contrast=1000)),
)


@dataclass(frozen=True)
class Figures:
    fields: str
    mse: float
    mse_without_network: float
    rank_correlation: float
    """Between the error that the residual predicts and the true one."""
    coverage: float
    fallback_share: float
    coupled_error: float
    """Against exact MsFEM in L2: the worst of several grids."""


def measure(
    model: BasisModel, count: int, rng: np.random.Generator, tell: Callable[[str], None]
) -> Iterator[Figures]:
    """`count` cells of each case, or fewer large ones."""
    for case in CASES:
        if model.form == "joint" and (case.edges, case.cell) != ("linear", CELL):
            continue
        tell(f"Testing on fresh fields: {case.name}")
        cells = case.field.sample((case.cell,) * 2, count * CELL**2 // max(CELL, case.cell) ** 2, rng)
        boundary = edge_data(cells, case.edges)
        predicted, exact = model.predict(cells, boundary), solve_cells(cells, boundary)
        squares = squared_errors(predicted.bases, exact)
        errors = np.sqrt(squares)
        grids = (case.field.sample((side * case.cell,) * 2, 1, rng)[0] for side in (2, 2, 4, 8))
        yield Figures(
            case.name,
            float(squares.mean()),
            float(squared_errors(model.without_network().unchecked(cells, boundary), exact).mean()),
            float(spearmanr(predicted.error, errors).statistic),
            float(np.mean((predicted.low <= errors) & (errors <= predicted.high))),
            float(np.mean(~predicted.passed)),
            max(coupled_error(model, grid, case.cell, case.edges) for grid in grids),
        )


def coupled_error(model: BasisModel, conductivity: Floats, cell: int, edges: Edges) -> float:
    exact = solve_msfem(conductivity, cell=cell, edges=edges)
    learned, _ = solve_learned(conductivity, cell=cell, edges=edges, model=model)
    return float(np.linalg.norm(learned - exact) / np.linalg.norm(exact))


def table(rows: list[Figures]) -> str:
    """In Markdown."""
    lines = [
        f"| {'fields':27} | basis MSE | no network | rank corr. | in interval | fall back | coupled |",
        f"|{'-' * 29}|-----------|------------|------------|-------------|-----------|---------|",
    ]
    lines += [
        f"| {row.fields:27} | {row.mse:9.1e} | {row.mse_without_network:10.1e} "
        f"| {row.rank_correlation:10.3f} | {row.coverage:11.0%} | {row.fallback_share:9.1%} "
        f"| {row.coupled_error:7.3%} |"
        for row in rows
    ]
    return "\n".join(lines)

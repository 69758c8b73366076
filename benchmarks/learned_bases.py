"""The learned bases: speed against the exact methods, accuracy on fresh fields, and a hunt for a bad field.

Trains the default model first if the cache lacks it.
"""

import timeit
from functools import partial
from time import process_time

import numpy as np

from twin.compute.threads import single_threaded
from twin.mechanics.diffusion.cells import solve_cells
from twin.mechanics.diffusion.fields import LogGaussian, TwoPhase, layered
from twin.mechanics.diffusion.fine import solve_fine
from twin.mechanics.diffusion.msfem import solve_msfem
from twin.models.multiscale.bases.examples import PAPER, paper_cells
from twin.models.multiscale.bases.training import train_joint
from twin.multiscale.learned import default_model, solve_learned
from twin.multiscale.learned_figures import coupled_error, measure, table

HARD_FIELDS = 1500


def hard_field(size, rng):
    """One cell and its copies or mirror images, 2 x 2, so that their errors add up and cannot cancel."""
    shape, lengthscales = (size, size), tuple(np.exp(rng.uniform(-5, 1, 2)))
    contrast, kind = 10 ** rng.uniform(0.3, rng.choice([2, 2, 8])), rng.integers(5)
    if kind < 3:
        field = (
            LogGaussian(lengthscales, rng.uniform(0.3, 2.5)),
            TwoPhase(lengthscales, contrast, rng.uniform(0.02, 0.98)),
            layered(rng.uniform(0.03, 1), contrast, rng.integers(2)),
        )[kind]
        cell = field.sample(shape, 1, rng)[0]
    elif kind == 3:
        cell = np.where((np.indices(shape) // rng.integers(1, 20)).sum(axis=0) % 2, contrast, 1.0)
    else:
        cell = np.ones(shape)
        for _ in range(rng.integers(1, 5)):
            (i, j), (m, k) = rng.integers(size, size=2), np.exp(rng.uniform(0, 3.5, 2)).astype(int)
            cell[i : i + m, j : j + k] = contrast ** rng.choice([-1, 1])
    return np.pad(cell, (0, size), mode=rng.choice(["symmetric", "wrap"]))


def race(title, contenders):
    """The first contender is the yardstick."""
    times_s = [min(timeit.repeat(run, timer=process_time, number=1, repeat=7)) for run in contenders.values()]
    print(f"\n| {title} | ms | time over the first row's |\n|---|---|---|")
    for name, time_s in zip(contenders, times_s, strict=True):
        print(f"| {name} | {1e3 * time_s:.1f} | {time_s / times_s[0]:.2f} |")


def main():
    rng, model = np.random.default_rng(1), default_model(print)
    print(table(list(measure(model, 1000, rng, lambda stage: None))))

    sizes, edges = (
        rng.choice([32, 32, 16, 8], HARD_FIELDS),
        rng.choice(["linear", "oscillatory"], HARD_FIELDS),
    )
    errors = [
        coupled_error(model, hard_field(n, rng), n, e) for n, e in zip(sizes.tolist(), edges, strict=True)
    ]
    print(f"\nThe worst of {HARD_FIELDS} hard fields is {max(errors):.2%} from exact MsFEM.")
    grids = PAPER.sample((256, 256), 40, rng)
    shares = [solve_learned(grid, model=model)[1]["fallback_share"] for grid in grids]
    print(
        f"On {len(grids)} of the paper's fields {np.mean(shares):.1%} fall back, at worst {max(shares):.1%}."
    )

    joint = train_joint(1, rng, lambda stage: None)  # its speed does not depend on its training
    cells = paper_cells(64, rng)
    methods = {
        "exact, by banded Cholesky": solve_cells,
        "joint, unchecked": joint.unchecked,
        "joint, with its check": joint.predict,
        "convolutional, unchecked": model.unchecked,
        "convolutional, with its check": model.predict,
    }
    race("bases of 64 cells", {name: partial(method, *cells) for name, method in methods.items()})
    solvers = {
        "fine multigrid, to 1e-8": solve_fine,
        "MsFEM, exact bases": solve_msfem,
        "MsFEM, learned bases": partial(solve_learned, model=model),
    }
    race("a solve on 257 x 257 nodes", {name: partial(solve, grids[0]) for name, solve in solvers.items()})


if __name__ == "__main__":
    with single_threaded():
        main()

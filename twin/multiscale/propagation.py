"""What the scatter of a material does to the solution, by multifidelity Monte Carlo."""

import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from twin.compute.devices import Device, choose
from twin.compute.threads import single_threaded
from twin.errors import InputError
from twin.mechanics.diffusion.fields import RandomField, Seed
from twin.mechanics.diffusion.problem import UNIT_SQUARE, Problem
from twin.mechanics.diffusion.upscaled import Upscaled
from twin.multiscale.estimates import Calibration, Moments, exceedance, mean_and_variance
from twin.multiscale.sampling import Quantity, Sampler, split_budget
from twin.multiscale.statistics import Propagation
from twin.signals import Floats

MESHES = (16, 32, 64, 128)
SPACINGS = (0.65, 1.25)
PILOT = 32
LARGEST_SIDE = 2048
BUDGETS = (100, 1_000_000)
CURVE_DEVIATIONS = np.linspace(-3, 5, 33)
"""Where the exceedance curve is given, about the pilot's mean."""


def propagate(
    field: RandomField,
    shape: tuple[int, int] = (256, 256),
    problem: Problem = UNIT_SQUARE,
    *,
    quantity: Quantity = "peak",
    thresholds: Sequence[float] = (),
    budget: int = 2000,
    seed: Seed = 0,
    device: Device = "auto",
    tell: Callable[[str], None] = lambda stage: None,
) -> Propagation:
    """Statistics of `quantity` and maps of u, for about the cost of `budget` fine solves."""
    if not BUDGETS[0] <= budget <= BUDGETS[1]:
        raise InputError(
            f"the budget must be from {BUDGETS[0]} to {BUDGETS[1]:,} fine solves, not {budget:,}"
        )
    if max(shape) > LARGEST_SIDE:
        raise InputError(
            f"{shape[0]} x {shape[1]} elements are past the limit of {LARGEST_SIDE} a side for sampling"
        )
    if not np.isfinite(thresholds).all():
        raise InputError("a threshold must be a finite number")
    sampler, rng = Sampler(field, shape, problem, quantity), np.random.default_rng(seed)
    meshes = sorted({min(mesh, max(shape)) for mesh in MESHES if mesh <= max(16, max(shape) // 2)})
    place = None if choose(device) == "cpu" else "cuda"
    models = [
        Upscaled(field, shape, problem, mesh, place, spacing) for mesh in meshes for spacing in SPACINGS
    ]
    with single_threaded():
        return estimate(sampler, models, np.array(thresholds, float), budget, rng, tell)


def estimate(
    sampler: Sampler,
    models: list[Upscaled],
    thresholds: Floats,
    budget: int,
    rng: np.random.Generator,
    tell: Callable[[str], None],
) -> Propagation:
    """With the best of `models`, by a pilot."""
    tell("Choosing the coarse mesh")
    model, line, exact_count, cheap_count = _pilot(sampler, models, budget - PILOT, len(thresholds) > 0, rng)
    added, bulk = Moments(), Moments()
    exact_values, paired_values, cheap_values = [], [np.zeros(0)], [np.zeros(0)]
    for count in _batches(exact_count, model.batch, "exact", tell):
        noise = sampler.noise(count, rng)
        exact = sampler.exact(noise, [model.lines])[0] - line.centre
        paired = line.predict(sampler.cheap(noise, model)) if cheap_count else np.zeros_like(exact)
        added.add(exact - paired, exact**2 - paired**2)
        exact_values.append(exact[0].copy())
        paired_values.append(paired[0].copy())
    for count in _batches(cheap_count, model.batch, "cheap", tell):
        cheap = line.predict(sampler.cheap(sampler.noise(count, rng), model))
        bulk.add(cheap, cheap**2)
        cheap_values.append(cheap[0].copy())

    centre = line.centre[0, 0]
    mean, variance = mean_and_variance(line.centre[:, 0], [added, bulk] if cheap_count else [added])
    exact, paired, cheap = map(np.concatenate, (exact_values, paired_values, cheap_values))
    scatter = max(line.scatter[0], 1e-6 * line.deviation[0])
    levels = np.append(thresholds, centre + line.deviation[0] * CURVE_DEVIATIONS)
    chances = exceedance(levels - centre, exact, paired, cheap, scatter)
    x, y = (lines / lines[-1] * extent for lines, extent in zip(model.lines, sampler.extent, strict=True))
    grid, asked = 1 + np.arange(len(x) * len(y)).reshape(len(x), -1), len(thresholds)
    return Propagation(
        *(sampler.name, mean[0], variance[0], thresholds, chances[:asked], levels[asked:], chances[asked:]),
        *(x, y, mean[grid], variance[grid], exact_count, cheap_count, model.shape),
        float(np.corrcoef(exact, paired)[0, 1]) if cheap_count else math.nan,
    )


def _pilot(
    sampler: Sampler, models: list[Upscaled], budget: int, with_exceedance: bool, rng: np.random.Generator
) -> tuple[Upscaled, Calibration, int, int]:
    """The model that leaves the least variance, its calibration, and how many exact and cheap samples."""
    noise = sampler.noise(PILOT, rng)
    choices: list[tuple[float, tuple[Upscaled, Calibration, int, int]]] = []
    for model, exact in zip(models, sampler.exact(noise, [model.lines for model in models]), strict=True):
        if choices and sampler.cost(model) > min(choice[0] for choice in choices):
            continue  # it would lose even if it were exact
        line = Calibration(exact, sampler.cheap(noise, model))
        varies = line.deviation[0] > 1e-9 * abs(line.centre[0, 0])
        missed = float(line.scatter[0] / line.deviation[0]) ** 2 if varies else 1.0
        # The shares that the model misses of the mean, the variance and an exceedance, if all is Gaussian.
        shares = [missed, 2 * missed, math.sqrt(missed)][: 3 if with_exceedance else 2]
        exact_count, cheap_count, relative = split_budget(sampler.cost(model), float(np.mean(shares)), budget)
        choices.append((relative, (model, line, exact_count, cheap_count)))
    return min(choices, key=lambda choice: choice[0])[1]


def _batches(total: int, size: int, name: str, tell: Callable[[str], None]) -> Iterator[int]:
    for done in range(0, total, size):
        tell(f"Solving {total:,} {name} samples: {10 * done // total * 10} %")
        yield min(size, total - done)

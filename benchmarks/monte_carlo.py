"""`propagate` on one core: its speed-up at equal error, and how often its error bars hold the truth.

A speed-up is variance times processor time, for plain sampling over that for the method. All is counted:
fields, pilot, set-up and maps. Plain sampling has only the peak to find, by multigrid stopped very early.
"""

import time
from functools import partial

import numpy as np

from twin.compute.threads import single_threaded
from twin.mechanics.diffusion.fine import solve_fine
from twin.mechanics.diffusion.msfem import solve_msfem
from twin.mechanics.diffusion.upscaled import Upscaled
from twin.multiscale import LogGaussian, Problem, TwoPhase, layered, propagate
from twin.multiscale.propagation import estimate
from twin.multiscale.sampling import Sampler, split_budget

SHAPE, BUDGET, CHANCE = (256, 256), 2000, 0.05


class BlockMeans(Upscaled):
    """The usual coarse mesh, with one geometric mean in each element. It shares every other saving."""

    def _at_points(self, factor, axis, spacing):
        return factor.reshape(self.shape[axis], -1, factor.shape[1]).mean(1)

    def conductivities(self, noise):
        x, y = self._factors
        means = self._field.transform(y @ (x @ noise.reshape(len(noise), -1)).reshape(len(x), -1, self.batch))
        return means, means


def timed(function, *arguments, **options):
    start = time.process_time()
    return function(*arguments, **options), time.process_time() - start


def plain_peaks(field, shape, count, tolerance):
    rng = np.random.default_rng(1000)
    return np.array(
        [solve_fine(field.sample(shape, 1, rng)[0], tolerance=tolerance).max() for _ in range(count)]
    )


def with_block_means(field, mesh, thresholds, seed):
    models, sampler = [BlockMeans(field, SHAPE, Problem(), mesh)], Sampler(field, SHAPE, Problem(), "peak")
    return estimate(sampler, models, thresholds, BUDGET, np.random.default_rng(seed), lambda stage: None)


def estimates(result):
    return result.mean, result.variance, result.exceedance[0]


def speed_ups(name, field, meshes=(), seeds=1):
    peaks, seconds = timed(plain_peaks, field, SHAPE, 1500, 0.9)
    thresholds, kurtosis = (
        np.quantile(peaks, [1 - CHANCE]),
        np.mean((peaks - peaks.mean()) ** 4) / peaks.var() ** 2,
    )
    methods = [("upscaled", partial(propagate, field, SHAPE, thresholds=thresholds, budget=BUDGET))]
    methods += [("block means", partial(with_block_means, field, mesh, thresholds)) for mesh in meshes]
    for method, run in methods:
        results, times = zip(*(timed(run, seed=seed) for seed in range(seeds)), strict=True)
        errors = np.mean([[each.standard_error**2 for each in estimates(result)] for result in results], 0)
        first = results[0]
        variance, chance = first.variance.value, first.exceedance.value[0]
        plain = (
            np.array([variance, (kurtosis - 1) * variance**2, chance * (1 - chance)]) * seconds / len(peaks)
        )
        gains = " | ".join(f"{gain:.1f}" for gain in plain / (errors * np.mean(times)))
        print(f"| {name} | {method}, {first.mesh[0]} | {first.correlation:.4f} | {gains} |")


def ceiling_for_cell_matrices():
    """What a network for each cell's coarse matrix could gain at most: if it were exact and took no time."""
    field, rng = LogGaussian(), np.random.default_rng(0)
    making_s = timed(lambda: [field.sample(SHAPE, 1, rng).max() for _ in range(500)])[1] / 500
    plain_s = timed(plain_peaks, field, SHAPE, 200, 0.9)[1] / 200
    peaks = [
        (solve_fine(a, tolerance=0.1).max(), solve_msfem(a).max()) for a in field.sample(SHAPE, 100, rng)
    ]
    correlation = np.corrcoef(np.transpose(peaks))[0, 1]
    gain = 1 / split_budget(making_s / plain_s, 1 - correlation**2, BUDGET)[2]
    print(
        f"| log-Gaussian, 0.1 x 1 | exact cell matrices at no cost, 8 | {correlation:.4f} | {gain:.1f} | | |"
    )


def coverage(field, shape=(64, 64), runs=150, reference=30_000):
    peaks = plain_peaks(field, shape, reference, 0.01)
    thresholds, truths = np.quantile(peaks, [1 - CHANCE]), [peaks.mean(), peaks.var(), CHANCE]
    results = [
        estimates(propagate(field, shape, thresholds=thresholds, budget=200, seed=seed))
        for seed in range(runs)
    ]
    own = np.sqrt([peaks.var(), np.var((peaks - peaks.mean()) ** 2), CHANCE * (1 - CHANCE)]) / np.sqrt(
        reference
    )
    print("\n| statistic | intervals that hold | mean difference, in standard errors |\n|---|---|---|")
    for number, name in enumerate(["mean", "variance", "exceedance"]):
        errors, bars = np.transpose(
            [(each[number].value - truths[number], each[number].standard_error) for each in results]
        )
        holding, bar = np.mean(np.abs(errors) < 1.96 * bars), bars.mean()
        doubt = np.hypot(own[number], errors.std() / np.sqrt(runs))
        print(f"| {name} | {100 * holding:.0f} % | {errors.mean() / bar:.2f} ± {doubt / bar:.2f} |")


if __name__ == "__main__":
    with single_threaded():
        propagate(LogGaussian(), SHAPE, budget=100)  # compiles
        print(
            "| field | cheap model, mesh | correlation | mean | variance | exceedance |\n" + "|---" * 6 + "|"
        )
        speed_ups("log-Gaussian, 0.1 x 1", LogGaussian(), (32, 64), seeds=2)
        ceiling_for_cell_matrices()
        speed_ups("log-Gaussian, 0.1 x 0.1", LogGaussian((0.1, 0.1)), (64,))
        speed_ups("two-phase, contrast 10", TwoPhase())
        speed_ups("layers, contrast 10", layered())
        coverage(LogGaussian(cell=8))

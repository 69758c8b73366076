"""Jackknife+ intervals on the deviatoric force, and what damage does to them."""

from itertools import pairwise

import numpy as np
from mapie.regression import CrossConformalRegressor
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import LeaveOneOut

from twin.detect.intervals import MISS_RATE, Jackknife
from twin.signals import Floats
from twin.study.setting import LEVELS, Claim, Part, Setting, figure, listed, percent

NOISES = (0.05, 0.1, 0.2)
COVERAGE_SLACK = 0.02
TEST_STRIDE, EXCERPT_S = 8, 0.05


class Intervals:
    """MAPIE's, around one of the noisy network's forces. An offset and a gain are refitted without each of
    the calibration samples, which lie far enough apart to be left out singly."""

    def __init__(self, setting: Setting, noise: float, force: int = 0) -> None:
        case = setting.calibration
        predicted_n = setting.noisy.run(case, setting.noise(noise)).force_n[setting.settled, force]
        true_n = case.force_n[setting.settled, force]
        rows = np.linspace(0, len(true_n) - 1, setting.size.calibration_samples).astype(int)
        self._mapie = CrossConformalRegressor(
            LinearRegression(), 1 - MISS_RATE, method="plus", cv=LeaveOneOut()
        )
        self._mapie.fit_conformalize(predicted_n[rows, None], true_n[rows])
        self._own = Jackknife.fit(np.vander(predicted_n, 2), true_n)

    def bounds(self, predicted_n: Floats) -> tuple[Floats, Floats]:
        low, high = self._mapie.predict_interval(predicted_n[:, None])[1][..., 0].T
        return low, high

    def own_bounds(self, predicted_n: Floats) -> tuple[Floats, Floats]:
        """The monitor's, which leave out windows and so can use every sample."""
        return self._own.bounds(np.vander(predicted_n, 2))


def _inside(values: Floats, bounds: tuple[Floats, Floats]) -> float:
    return float(np.mean((values >= bounds[0]) & (values <= bounds[1])))


def jackknife_plus(setting: Setting) -> Part:
    cases, rows = setting.cases, slice(setting.settled.start, None, TEST_STRIDE)
    shown, time_ms = setting.excerpt(EXCERPT_S)
    healthy_plot, healthy_axes = figure(1, len(NOISES), 3.4, sharey=True)
    damaged_plot, damaged_axes = figure(len(LEVELS), len(NOISES), 7, sharex=True, sharey=True)
    results = []
    for column, noise in enumerate(NOISES):
        intervals = Intervals(setting, noise)
        predicted_n, worst_n = (
            setting.noisy.run(cases[level], setting.noise(noise)).force_n[:, 0] for level in (0, LEVELS[-1])
        )
        bounds, own = intervals.bounds(predicted_n[rows]), intervals.own_bounds(predicted_n[rows])
        true_n = {level: case.force_n[:, 0] for level, case in cases.items()}
        result = {
            "noise": noise,
            "coverage": _inside(true_n[0][rows], bounds),
            "width_n": float(np.mean(bounds[1] - bounds[0])),
            "windowed_coverage": _inside(true_n[0][rows], own),
            "windowed_width_n": float(np.mean(own[1] - own[0])),
            "coverage_by_own_law": _inside(true_n[LEVELS[-1]][rows], intervals.bounds(worst_n[rows])),
        } | {f"outside_at_level_{level}": 1 - _inside(true_n[level][rows], bounds) for level in LEVELS}
        results.append(result)
        band = intervals.bounds(predicted_n[shown])
        for level, axes in zip((0, *LEVELS), (healthy_axes[column], *damaged_axes[:, column]), strict=True):
            axes.fill_between(time_ms, *band, alpha=0.35, lw=0, label="95 % interval, healthy")
            axes.plot(time_ms, true_n[level][shown], "C3" if level else "k", lw=1.2, label="true force")
            title = f"{percent(result['coverage'])} covered"
            if level:
                title = f"level {level}: {percent(result[f'outside_at_level_{level}'])} outside"
            axes.set_title(f"{percent(noise)} noise, {title}")
    for plot in (healthy_plot, damaged_plot):
        plot.supxlabel("time, ms", size="medium")
        plot.supylabel("deviatoric force, N", size="medium")
        plot.axes[0].legend()
    return Part(
        "intervals",
        "Jackknife+ intervals",
        f"MAPIE's 95 % intervals around the network trained on noisy data, calibrated on "
        f"{setting.size.calibration_samples} samples of one realisation and tested on another. The damaged "
        "structures are under the same load as the healthy one.",
        {"by_noise": results},
        _claims({name: [each[name] for each in results] for name in results[0]}),
        {"intervals": healthy_plot, "intervals-damaged": damaged_plot},
    )


def _claims(found: dict[str, list[float]]) -> list[Claim]:
    weakest, strongest = (found[f"outside_at_level_{level}"] for level in (LEVELS[0], LEVELS[-1]))
    widths = np.divide(found["windowed_width_n"], found["width_n"])
    return [
        Claim(
            f"The intervals cover about 95 % at {listed(NOISES)} noise.",
            all(abs(each - 1 + MISS_RATE) < COVERAGE_SLACK for each in found["coverage"]),
            f"They cover {listed(found['coverage'])}. The monitor's windowed intervals cover "
            f"{listed(found['windowed_coverage'])}, at {listed(widths)} of the width.",
        ),
        Claim(
            f"Level {LEVELS[0]} leaves the intervals at {percent(NOISES[0])} noise, and less so with more.",
            weakest[0] > 2 * MISS_RATE and all(a > b for a, b in pairwise(weakest)),
            f"{listed(weakest)} of its force is outside, where {percent(MISS_RATE)} is healthy.",
        ),
        Claim(
            f"Level {LEVELS[-1]} shows even at {percent(NOISES[-1])} noise.",
            strongest[-1] > 2 * MISS_RATE,
            f"{listed(strongest)} of its force is outside.",
        ),
        Claim(
            "The damaged force is compared with a prediction from the healthy structure's z.",
            None,
            f"Given the damaged one's own z, the intervals cover {listed(found['coverage_by_own_law'])} "
            f"of the force at level {LEVELS[-1]}.",
        ),
    ]

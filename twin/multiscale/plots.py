"""Pictures of fields, solutions and their statistics. As in the arrays, x runs down and y across."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.figure import Figure

from twin.errors import InputError
from twin.files import replacing
from twin.signals import Floats

if TYPE_CHECKING:
    from twin.multiscale.statistics import Propagation


def picture_format(path: Path) -> str:
    suffix = path.suffix[1:].lower()
    if suffix not in FigureCanvasBase.get_supported_filetypes():
        raise InputError(f"{path}: name the plot with .png, .svg or .pdf")
    return suffix


def plot_solution(path: Path, conductivity: Floats, u: Floats | None = None, length: float = 1.0) -> None:
    figure = Figure(figsize=(5 if u is None else 10, 4.2), layout="constrained")
    axes = figure.subplots(1, 1 if u is None else 2, squeeze=False)[0]
    x, y = (length * size / max(conductivity.shape) for size in conductivity.shape)
    _map(axes[0], conductivity, x, y, "Conductivity", norm="log", cmap="cividis")
    if u is not None:
        _map(axes[1], u, x, y, "u", cmap="inferno")
    _save(figure, path)


def plot_propagation(path: Path, result: "Propagation") -> None:
    figure = Figure(figsize=(10, 8), layout="constrained")
    (mean_axes, deviation_axes), (line_axes, curve_axes) = figure.subplots(2, 2)
    mean, deviation = result.mean_map, np.sqrt(result.variance_map.value)
    _map(mean_axes, mean.value, result.x[-1], result.y[-1], "Mean of u", cmap="inferno")
    _map(deviation_axes, deviation, result.x[-1], result.y[-1], "Standard deviation of u", cmap="viridis")

    middle = len(result.y) // 2
    line, spread = mean[:, middle], 2 * deviation[:, middle]
    line_axes.fill_between(
        result.x, line.value - spread, line.value + spread, alpha=0.2, label="2 deviations"
    )
    line_axes.errorbar(
        result.x, line.value, line.interval[1] - line.value, label="mean, with 95 % error bars"
    )
    line_axes.set(title=f"u along y = {result.y[middle]:.3g}", xlabel="x")
    line_axes.legend()

    seen = result.curve.value > 0
    low, high = np.clip(result.curve.interval, 0, 1)
    curve_axes.fill_between(result.curve_thresholds, low, high, alpha=0.2, label="95 % error band")
    curve_axes.plot(result.curve_thresholds[seen], result.curve.value[seen])
    asked = result.exceedance
    curve_axes.errorbar(
        result.thresholds, asked.value, asked.interval[1] - asked.value, fmt="o", color="black"
    )
    curve_axes.set(title=f"Exceedance probability of {result.quantity}", xlabel="threshold", yscale="log")
    curve_axes.set_ylim(high.min() / 3, 1.5)
    curve_axes.legend()
    _save(figure, path)


def _map(axes: Any, values: Floats, x: float, y: float, title: str, **style: str) -> None:
    axes.figure.colorbar(axes.imshow(values, extent=(0, y, x, 0), **style))
    axes.set(title=title, xlabel="y", ylabel="x")


def _save(figure: Figure, path: Path) -> None:
    with replacing(path) as file:
        figure.savefig(file, format=picture_format(path), dpi=90)

"""The paper's plots: mean and standard deviation over all flights, the data beside the generator."""

from base64 import b64encode
from html import escape
from io import BytesIO
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure, SubFigure
from matplotlib.ticker import MaxNLocator

from twin.files import replacing
from twin.fleet.judging import Judgement, component_count
from twin.signals import Floats

_SHELL_COMPONENTS = ("$u_x$", "$u_y$", "$u_z$", r"$\theta_x$", r"$\theta_y$", r"$\theta_z$")
_PAGE = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>{title}</title>
<style>body {{font: 16px/1.5 system-ui; max-width: 70em; margin: 2em auto; padding: 0 1em}}
img {{max-width: 100%}}</style>
<h1>{title}</h1>
<ul>{lines}</ul>
{images}
</html>
"""


def _draw_pair(figure: SubFigure, pair: Floats, title: str) -> None:
    """`pair` is (2, nodes...). A grid gets filled contours on one scale, and anything else two curves."""
    if pair.ndim < 3:
        axes = figure.subplots()
        for values, label, style in zip(pair, ("data", "generator"), ("-", "--"), strict=True):
            axes.plot(np.ravel(values), style, marker="o" if values.size < 20 else None, label=label)
        axes.set(title=title, xlabel="node")
        axes.legend()
        return
    pair, both = pair.reshape(2, -1, pair.shape[-1]), figure.subplots(1, 2, sharey=True)
    levels = MaxNLocator(16).tick_values(pair.min(), pair.max())
    for axes, values, label in zip(both, pair, ("data", "generator"), strict=True):
        contours = axes.contourf(values, levels)
        axes.set(title=f"{title} {label}".strip(), xlabel="node")
    both[0].set_ylabel("row")
    figure.colorbar(contours, ax=both)


def picture(fields: Floats, title: str) -> bytes:
    """A PNG of `fields`, (2, field...), with a panel for each component."""
    count = component_count(fields.shape[1:])
    pairs = np.moveaxis(fields, -1, 0) if count > 1 else fields[None]
    shell = count == len(_SHELL_COMPONENTS) and fields.ndim == 4
    names = _SHELL_COMPONENTS if shell else [f"component {place + 1}" * (count > 1) for place in range(count)]
    columns, rows = min(count, 2), (count + 1) // 2
    figure = Figure(figsize=(6.5 * columns, 0.4 + 2.6 * rows), layout="constrained")
    figure.suptitle(title)
    for panel, pair, name in zip(
        figure.subfigures(rows, columns, squeeze=False).flat, pairs, names, strict=False
    ):
        _draw_pair(panel, pair.reshape(2, *(length for length in pair.shape[1:] if length > 1)), name)
    figure.savefig(png := BytesIO(), format="png", dpi=90)
    return png.getvalue()


def write_report(path: Path, judgement: Judgement, title: str, about: list[str]) -> None:
    """One HTML page that needs no other file."""
    plots = {
        "Mean over all flights": judgement.means,
        "Standard deviation over all flights": judgement.deviations,
    }
    images = [
        f'<img alt="{name}" src="data:image/png;base64,{b64encode(picture(fields, name)).decode()}">'
        for name, fields in plots.items()
    ]
    lines = "".join(f"<li>{escape(line)}</li>" for line in [*about, *judgement.lines()])
    with replacing(path) as file:
        file.write(_PAGE.format(title=escape(title), lines=lines, images="\n".join(images)).encode())

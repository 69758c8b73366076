"""The results, by change and then by method, as tables and as a plot."""

import numpy as np
from matplotlib import ticker
from matplotlib.figure import Figure

from benchmarks.peers.ours import DEFAULT, OURS


def _median(delays_s):
    return np.quantile(delays_s, 0.5, axis=-1, method="higher")


def print_tables(results):
    for change, curves in results.items():
        first = next(iter(curves.values()))
        print(f"\n{change}: {first.delays_s.shape[1]} runs, {first.healthy_s:g} healthy s")
        print("  median delay in s (runs caught) at no false alarm, at one, and at the most")
        for method, curve in curves.items():
            rows = [*curve.delays_s[:2], *curve.delays_s[2:][-1:]]
            cells = "".join(f"{_median(row):8.3g} ({np.isfinite(row).sum():2})" for row in rows)
            print(f"  {method:<30}{cells:<41}{curve.setting}")


def plot(results, path):
    columns = min(3, len(results))
    rows = -(-len(results) // columns)
    figure, colours = Figure(figsize=(3.3 * columns, 2.7 * rows + 0.6), layout="constrained"), {OURS: "black"}
    lines = {}
    for place, (change, curves) in enumerate(results.items()):
        axes = figure.add_subplot(rows, columns, place + 1)
        swept = {method: curve for method, curve in curves.items() if method != DEFAULT}
        medians = np.concatenate([_median(curve.delays_s) for curve in swept.values()])
        never_s = 3 * medians[np.isfinite(medians)].max()
        for method, curve in swept.items():
            colour = colours.setdefault(method, f"C{len(colours) - 1}")
            delays_s = np.minimum(_median(curve.delays_s), never_s)
            style = {"color": colour, "linewidth": 2.4 if method == OURS else 1.3, "drawstyle": "steps-post"}
            (lines[method],) = axes.plot(delays_s, **style)
        healthy_s = swept[method].healthy_s
        span = f"{healthy_s / 3600:.2g} h" if healthy_s > 1800 else f"{healthy_s:.2g} s"
        axes.set(title=change, yscale="log", xlabel=f"false alarms in {span}")
        axes.xaxis.set_major_locator(ticker.MaxNLocator(6, integer=True))
        axes.yaxis.set_major_locator(ticker.LogLocator(subs=(1, 3)))
        axes.yaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_minor_formatter(ticker.NullFormatter())
        if not np.isfinite(medians).all():
            axes.set_ylim(top=1.8 * never_s)
            axes.text(0.01, never_s * 1.1, "missed", transform=axes.get_yaxis_transform(), color="grey")
        if not place % columns:
            axes.set_ylabel("median delay, s")
        axes.spines[["top", "right"]].set_visible(False)
    figure.legend(lines.values(), lines, loc="outside upper center", ncols=4, frameon=False)
    figure.savefig(path, dpi=90)

"""Figures of the ensembles and of their tests. Arrays of cells have the members last."""

import numpy as np
from matplotlib.figure import Figure

from twin.detect.questions import METHODS
from twin.signals import Floats
from twin.study.setting import SIGNIFICANCE, Setting, figure

EXCERPT_S, SMALLEST_P = 0.05, 1e-6
COLOURS = ("C2", "C0", "C3")
HISTOGRAM_PLACES = (0.1, 0.2, 0.3, 0.5)
"""Shares of the way through the time, and up to the Nyquist frequency."""


def _frequencies_hz(setting: Setting, bins: int) -> Floats:
    return np.linspace(0, setting.rate_hz / 2, bins)


def responses(setting: Setting, baseline: dict[str, Floats], damaged: dict[str, dict[str, Floats]]) -> Figure:
    plot, rows = figure(len(damaged), 2, 7, sharex="col", sharey="col")
    time_ms, hz = setting.excerpt(EXCERPT_S)[1], _frequencies_hz(setting, len(baseline["PSD"]))
    for (name, other), (series, spectrum) in zip(damaged.items(), rows, strict=True):
        for label, ensemble, colour in (("healthy", baseline, "k"), (name, other, "C0")):
            for axes, x, cells in ((series, time_ms, ensemble["time"]), (spectrum, hz, ensemble["PSD"])):
                low, high = np.quantile(cells[: len(x)], [0, 1], axis=1)
                axes.fill_between(x, low, high, color=colour, alpha=0.6, lw=0.8, label=label)
        series.set(ylabel="m/s")
        spectrum.set(ylabel="(m/s)²/Hz", yscale="log")
        spectrum.legend()
    rows[0, 0].set_title("Velocity across the joint: the range of all members")
    rows[0, 1].set_title("Its power spectral density")
    rows[-1, 0].set_xlabel("time, ms")
    rows[-1, 1].set_xlabel("frequency, Hz")
    return plot


def histograms(
    setting: Setting, baseline: dict[str, Floats], damaged: dict[str, dict[str, Floats]]
) -> Figure:
    plot, rows = figure(2, len(HISTOGRAM_PLACES), 5)
    ensembles = {"healthy": baseline, **damaged}
    for domain, row in zip(("time", "PSD"), rows, strict=True):
        for place, axes in zip(HISTOGRAM_PLACES, row, strict=True):
            cell = round(place * (len(baseline[domain]) - 1))
            values = np.array([each[domain][cell] for each in ensembles.values()])
            if domain == "time":
                axes.set(title=f"at {cell / setting.rate_hz:.2f} s", xlabel="velocity, mm/s")
                values = 1000 * values
            else:
                hz = _frequencies_hz(setting, len(baseline[domain]))[cell]
                axes.set(title=f"at {hz:.0f} Hz", xlabel="PSD over the healthy mean")
                values = values / values[0].mean()
            edges = np.histogram_bin_edges(values, 50)
            for name, each, colour in zip(ensembles, values, ("k", *COLOURS), strict=True):
                axes.hist(each, edges, histtype="stepfilled", alpha=0.5, color=colour, label=name)
        row[0].set_ylabel("members")
    plot.legend(*rows[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=len(ensembles))
    return plot


def p_curves(setting: Setting, tested: dict[str, dict[str, dict[str, Floats]]]) -> Figure:
    plot, rows = figure(len(tested), 2, 7, sharex="col", sharey=True)
    time_ms = setting.excerpt(EXCERPT_S)[1]
    for (name, case), row in zip(tested.items(), rows, strict=True):
        hz = _frequencies_hz(setting, len(case["PSD"]["KS"]))
        for axes, domain, x in zip(row, ("time", "PSD"), (time_ms, hz), strict=True):
            for method, p in case[domain].items():
                axes.plot(x, np.log10(np.maximum(p[: len(x)], SMALLEST_P)), ".-", lw=0.6, ms=3, label=method)
            axes.axhline(np.log10(SIGNIFICANCE), color="k", ls="--", lw=1, label=f"p = {SIGNIFICANCE}")
        row[0].set_ylabel(f"{name}: log₁₀ p")
    rows[-1, 0].set_xlabel("time, ms")
    rows[-1, 1].set_xlabel("frequency of the PSD, Hz")
    title = f"p-values, cut off at {SMALLEST_P:g}"
    plot.legend(*rows[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=3, title=title)
    return plot


def p_maps(setting: Setting, tested: dict[str, dict[str, dict[str, Floats]]]) -> Figure:
    plot, rows = figure(len(METHODS), len(tested), 6.5, sharex=True, sharey=True)
    extent = (0, setting.size.ensemble_s, 0, setting.rate_hz / 2)
    least, most = np.log10([SMALLEST_P, SIGNIFICANCE])
    for method, row in zip(METHODS, rows, strict=True):
        for (name, case), axes in zip(tested.items(), row, strict=True):
            logs = np.log10(case["STFT"][method])
            image = axes.imshow(logs, origin="lower", aspect="auto", extent=extent, vmin=least, vmax=most)
            axes.set_title(f"{method}, {name}")
        row[0].set_ylabel("frequency, Hz")
    for axes in rows[-1]:
        axes.set_xlabel("time, s")
    plot.colorbar(image, ax=rows, label="log₁₀ p; yellow is not rejected", extend="both")
    return plot

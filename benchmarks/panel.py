"""False alarms, delays and places on 200 simulated panels, each with a twin from 2 healthy hours."""

import numpy as np

from benchmarks.rod_cases import fresh_seeds
from simulators.panel import Body, Disbond, PanelRun, reference_panel
from twin.mechanics.panel import cell_names
from twin.models.multiscale.panel.scatter import Scatter
from twin.monitor import Monitor
from twin.multiscale.panel import fit_panel

PANELS = 200
BASELINE_S, HEALTHY_S, PATIENCE_S = 7200, 7200, 10_800
ONSET_RANGE_S = (200, 650)
PIECE_SAMPLES = 1024


def disbonds(panel, number, rng):
    """Each cell on three panels; beside that, 50 anywhere and 50 faint ones."""
    cells = cell_names(panel.cells, panel.cells)
    if number < 3 * len(cells):
        yield "one cell, 90 % lost", Disbond.at(panel, cells[number % len(cells)])
    at_m = tuple(rng.uniform(panel.cell_m / 2, np.subtract(panel.size_m, panel.cell_m / 2)))
    if number % 4 == 0:
        yield "off the grid, 90 % lost", Disbond(at_m, panel.cell_m)
    if number % 4 == 2:
        yield "off the grid, 50 % lost", Disbond(at_m, panel.cell_m, 0.5)


def first_alarm(model, run):
    """The delay in s, and how many cells off the map is when the alarm is raised."""
    monitor = Monitor(model)
    for frame in run.frames(run.onset_s + PATIENCE_S, PIECE_SAMPLES):
        report = monitor.feed(frame)
        for alarm in (finding for finding in report.findings if finding.kind == "damage"):
            picture = next(each for each in report.pictures if each.index == alarm.index)
            named = np.unravel_index(picture.values.argmax(), picture.values.shape)
            off = np.abs(named - np.array(run.disbond.at_m) // run.body.panel.cell_m).max()
            return alarm.index - run.onset_s, off if alarm.message.startswith("disbond") else np.inf
    return np.inf, np.inf


def healthy_figures(model, run, scatter):
    (frame,) = run.frames(HEALTHY_S, HEALTHY_S)
    report = Monitor(model).feed(frame)
    trace, kinds = report.trace, [finding.kind for finding in report.findings]
    powers_w = np.column_stack([frame.channels[name] for name in model.inputs])[::100]
    middle_k, reach_k = scatter.interval(powers_w)
    true_k = powers_w @ (run.body.healthy.drive @ run.body.healthy.readings)[:-1]
    inside = np.abs(trace.measured - trace.mean) <= trace.high - trace.mean
    return {
        "damage": "damage" in kinds,
        "other": any(kind != "damage" for kind in kinds),
        "score": np.nanmax(report.score),
        "judged": report.judged.mean(),
        "map": max(picture.values.max() for picture in report.pictures),
        "reach before": reach_k.mean(),
        "inside before": np.mean(np.abs(true_k - middle_k) <= reach_k),
        "reach after": (trace.high - trace.mean)[report.judged].mean(),
        "inside after": inside[report.judged].mean(),
        "inside settling": inside[~report.judged].mean(),
        "unusual": any("unusual" in line for line in model.summary.lines()),
    }


def main():
    seeds, panel = fresh_seeds(__doc__), reference_panel()
    scatter, rng, healthy, damaged = Scatter.of(panel), np.random.default_rng(next(seeds)), [], {}
    for number in range(PANELS):
        body = Body(panel, next(seeds))
        model = fit_panel(panel, [PanelRun(body, next(seeds)).record(BASELINE_S)], scatter=scatter)
        healthy.append(healthy_figures(model, PanelRun(body, next(seeds)), scatter))
        for kind, disbond in disbonds(panel, number, rng):
            run = PanelRun(body, next(seeds), disbond, int(rng.integers(*ONSET_RANGE_S)))
            damaged.setdefault(kind, []).append(first_alarm(model, run))

    print("\n| disbond | runs | alarms | within one cell | in the very cell | median delay | longest |")
    print("|---|---|---|---|---|---|---|")
    for kind, results in damaged.items():
        delays_s, off = np.transpose(results)
        found = (delays_s > 0) & (delays_s < np.inf)
        print(
            f"| {kind} | {len(off)} | {found.sum()} | {np.sum(off[found] <= 1)} | {np.sum(off[found] == 0)} "
            f"| {np.median(delays_s[found]):.0f} s | {delays_s[found].max():.0f} s |"
        )
    each = {name: np.array([figures[name] for figures in healthy]) for name in healthy[0]}
    print(f"\n| {PANELS} healthy panels, {HEALTHY_S / 3600:g} h each | |\n|---|---|")
    for name, value in {
        "panels with a damage alarm": each["damage"].sum(),
        "panels with another alarm": each["other"].sum(),
        "highest health score": f"{each['score'].max():.2f}",
        "panels whose map ever passes 5 % in a cell": np.sum(each["map"] > 5),
        "blocks with a verdict": f"{100 * each['judged'].mean():.0f} %",
        "panels called unusual": each["unusual"].sum(),
        "95 % interval over the scatter; true rises inside": (
            f"±{each['reach before'].mean():.2f} K; {100 * each['inside before'].mean():.1f} %"
        ),
        "95 % interval on the panel; settled readings inside": (
            f"±{each['reach after'].mean():.2f} K; {100 * each['inside after'].mean():.1f} %"
        ),
        "unsettled readings inside theirs": f"{100 * each['inside settling'].mean():.1f} %",
    }.items():
        print(f"| {name} | {value} |")


if __name__ == "__main__":
    main()

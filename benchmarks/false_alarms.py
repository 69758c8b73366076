"""Measured against promised false alarms, over many healthy hours and independent fits.

Each fit watches one healthy stream through the real monitor, at the default setting. The same evidence then
goes to its rule at the other settings. Each hour is a line of the log, so a run can be stopped, continued, or
started on several cores at once.
"""

import argparse
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy import stats

import twin
from benchmarks.rod_cases import fit_rod
from simulators.bridge import BridgeYears
from simulators.rod import RodRun
from twin.detect.budget import threshold_nats
from twin.detect.rule import Rule
from twin.detect.table import Table

DEFAULT_HOURS = 720
SETTINGS_HOURS = (0.1, 0.3, 1, 3, 10, 30, 100, DEFAULT_HOURS)
STRETCH_BLOCKS, BRIDGE_BASELINE_DAYS = 1024, np.arange(0, 365, 3.3)


def promising(rule, hours):
    """The rule that a fit with `--false-alarm-hours` would have made."""
    tests = []
    for test in rule.tests:
        per_step = rule.block_s / 3600 / hours * test.question.blocks_per_step * test.question.share
        nats = threshold_nats(per_step, len(test.limits))
        limits = test.null.limits(nats, np.arange(1, len(nats) + 1))
        tests.append(replace(test, thresholds_nats=nats.astype(np.float32), limits=limits.astype(np.float32)))
    return Rule(tuple(tests), hours, rule.block_s)


class Audience:
    """Hears what a model's rule is asked, and asks the same of rules with other settings."""

    def __init__(self, model):
        self._rules = [promising(model.rule, hours) for hours in SETTINGS_HOURS[:-1]]
        np.testing.assert_allclose(
            promising(model.rule, DEFAULT_HOURS).tests[0].limits, model.rule.tests[0].limits, 1e-4
        )
        self._states, self._heard, self._end = [rule.start() for rule in self._rules], [], 0
        hear = self._hear

        class Overheard(Rule):
            def judge(self, state, judged, tables, ends):
                hear(judged, tables, ends)
                return super().judge(state, judged, tables, ends)

        self.model = replace(model, rule=Overheard(model.rule.tests, DEFAULT_HOURS, model.rule.block_s))
        self.alarms = np.zeros(len(self._rules), int)

    def _hear(self, judged, tables, ends):
        if ends[0] > self._end:
            before, self._end = sum(len(each[0]) for each in self._heard), ends[-1]
            self._heard.append(
                (judged, {name: each._replace(blocks=each.blocks + before) for name, each in tables.items()})
            )
            if before > STRETCH_BLOCKS:
                self.catch_up()

    def catch_up(self):
        if not self._heard:
            return
        judged, tables = np.concatenate([each[0] for each in self._heard]), {}
        for name in {name for _, each in self._heard for name in each}:
            parts = [each[name] for _, each in self._heard if name in each]
            tables[name] = Table(*map(np.concatenate, zip(*parts, strict=True)))
        for number, rule in enumerate(self._rules):
            self._states[number], judgement = rule.judge(
                self._states[number], judged, tables, np.arange(len(judged))
            )
            self.alarms[number] += sum(finding.change == "raised" for finding in judgement.findings)
        self._heard = []


def rod(seed):
    """The model, and its stream by the hour."""
    model, run = fit_rod(iter([seed])), RodRun(seed=seed + 1)
    return model, lambda _: run.frames(3600, 8192)


def bridge(seed):
    """An hour is six recordings from the years after the baseline's."""
    years = BridgeYears(seed=seed)
    model = twin.fit([years.record(day) for day in BRIDGE_BASELINE_DAYS], conditions="temperature")

    def hour(number):
        for count in range(6 * number, 6 * number + 6):
            for frame in years.record(365 + 2.21 * count).frames(8192, 60_000 * count):
                yield frame.after_break() if frame.index == 60_000 * count else frame

    return model, hour


def watch(subject, seed, hours, log):
    model, stream = {"rod": rod, "bridge": bridge}[subject](seed)
    audience = Audience(model)
    monitor = twin.Monitor(audience.model)
    for hour in range(hours):
        before, raised, top = audience.alarms.copy(), [], 0.0
        for frame in stream(hour):
            report = monitor.feed(frame)
            raised += [each for each in report.findings if each.change == "raised"]
            top = np.fmax.reduce(report.score, initial=top)
        audience.catch_up()
        false = [f"{each.kind}: {each.message}" for each in raised if each.kind != "outside-calibration"]
        counts = [*(audience.alarms - before).tolist(), len(false)]
        line = {
            "subject": subject,
            "seed": seed,
            "alarms": counts,
            "top": top,
            "false": false,
            "outside": len(raised) - len(false),
        }
        with log.open("a") as file:
            print(json.dumps(line), file=file)


def tell(log, plot):
    lines, figure = (
        [json.loads(line) for line in log.read_text().splitlines()],
        Figure((6, 4), layout="constrained"),
    )
    axes, promised = figure.subplots(), 1 / np.array(SETTINGS_HOURS)
    axes.loglog(promised, promised, color="grey", label="the promise")
    for number, subject in enumerate(dict.fromkeys(line["subject"] for line in lines)):
        own = [line for line in lines if line["subject"] == subject]
        counts, hours = np.sum([line["alarms"] for line in own], axis=0), len(own)
        label = f"{subject}: {hours} h, {len({line['seed'] for line in own})} fits"
        top, outside = max(line["top"] for line in own), sum(line["outside"] for line in own)
        print(f"{label}; top score {top:.2f}; {outside} outside-calibration")
        for setting, count in zip(SETTINGS_HOURS, counts, strict=True):
            print(f"  one in {setting} h: {count} found, {hours / setting:.3g} promised")
        print(*(f"  {text}\n" for line in own for text in line["false"]), sep="", end="")
        low, high = stats.gamma.ppf(0.025, np.maximum(counts, 1)), stats.gamma.ppf(0.975, counts + 1)
        seen, style, places = counts > 0, {"color": f"C{number}"}, promised * 1.08 ** (2 * number - 1)
        errors = np.array([counts - low, high - counts])[:, seen] / hours
        axes.errorbar(places[seen], counts[seen] / hours, errors, fmt="o", label=label, **style)
        axes.plot(places[~seen], high[~seen] / hours, "v", fillstyle="none", **style)
    axes.set(xlabel="promised false alarms an hour", ylabel="measured, with 95 % limits (▽: none found)")
    axes.legend()
    if plot:
        figure.savefig(plot, dpi=100)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("log", type=Path)
    parser.add_argument("--subject", choices=["rod", "bridge"], default="rod")
    parser.add_argument("--fits", type=int, default=8)
    parser.add_argument("--hours", type=int, default=25, help="for each fit")
    parser.add_argument("--plot", type=Path)
    arguments = parser.parse_args()
    for seed in np.random.default_rng().integers(1 << 31, size=arguments.fits).tolist():
        watch(arguments.subject, seed, arguments.hours, arguments.log)
    tell(arguments.log, arguments.plot)


if __name__ == "__main__":
    main()

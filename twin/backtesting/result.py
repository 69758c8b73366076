"""A back-test's findings, as JSON and in words."""

from dataclasses import dataclass
from itertools import groupby
from statistics import fmean
from typing import Any

from twin.backtesting.trials import Injected
from twin.models.diagnosis.wording import duration
from twin.replaying import Outcome

MEANINGS = {
    "frequency drop": " (of all modes)",
    "added damping": " (over each mode's own)",
    "level drop": " (of one channel, over its standard deviation in the baseline)",
}


@dataclass(frozen=True)
class Backtest:
    outcomes: tuple[Outcome, ...]
    no_verdict_share: float
    coverage: dict[str, float]
    """For each output, the share of its judged samples inside the 95 % interval."""
    false_alarm_hours: float | None
    overlap_hours: float | None
    """How much of the history the model was fitted on; None if it keeps no record."""
    injected: tuple[Injected, ...]
    notes: tuple[str, ...]

    @property
    def hours(self) -> float:
        return sum(outcome.samples / outcome.rate_hz for outcome in self.outcomes) / 3600

    @property
    def alarms(self) -> list[dict[str, Any]]:
        """As a replay gives them, each with its `file` if there are several recordings."""
        if len(self.outcomes) == 1:
            return list(self.outcomes[0].line()["alarms"])
        return [alarm | {"file": each.name} for each in self.outcomes for alarm in each.line()["alarms"]]

    def line(self) -> dict[str, Any]:
        """As `twin backtest --json` prints it."""
        return {
            "hours": self.hours,
            "alarms": self.alarms,
            "no_verdict_share": self.no_verdict_share,
            "injected": [
                {
                    "change": each.change,
                    "size": each.size,
                    "delay": each.delay_s,
                    "within": each.within_s,
                    "trials": each.trials,
                    "synthetic": True,
                }
                for each in self.injected
            ],
            "coverage": fmean(self.coverage.values()) if self.coverage else None,
            "coverage_by_channel": self.coverage,
            "false_alarm_hours": self.false_alarm_hours,
            "overlap_hours": self.overlap_hours,
            "notes": [*self.notes, *dict.fromkeys(note for each in self.outcomes for note in each.notes)],
        }

    def lines(self) -> list[str]:
        """As `twin backtest` prints it."""
        line, count = self.line(), len(self.outcomes)
        lines = [f"History: {duration(3600 * self.hours)}" + f" in {count} recordings" * (count > 1)]
        lines.append(f"No verdict: {percent(self.no_verdict_share)} of the time")
        if self.coverage:
            worst = min(self.coverage, key=self.coverage.__getitem__)
            least = f" (least on {worst}: {percent(self.coverage[worst])})" * (len(self.coverage) > 1)
            lines.append(f"Coverage of the 95 % intervals: {percent(line['coverage'])}{least}")
        lines.append(f"Alarms that it would have sent: {len(line['alarms']) or 'none'}")
        if self.false_alarm_hours:
            lines[-1] += f" (a healthy asset is promised at most {self.hours / self.false_alarm_hours:.2g})"
        for alarm in line["alarms"]:
            end = "" if alarm["cleared"] is None else f", cleared at {alarm['cleared']:g} s"
            file = f" of {alarm['file']}" if count > 1 else ""
            lines.append(f"  {alarm['kind']} at {alarm['t']:g} s{file}{end}: {alarm['message']}")
        for change, rows in groupby(self.injected, lambda each: each.change):
            lines.append(f"Synthetic {change}, added to this history{MEANINGS.get(change, '')}:")
            lines += [f"  {percent(each.size):>8}  {_fate(each)}" for each in rows]
        return lines + [f"Note: {note}" for note in line["notes"]]


def _fate(each: Injected) -> str:
    places = f"median of {each.trials} places" if each.trials > 1 else "one place"
    if each.delay_s is None:
        return f"missed within {duration(each.within_s)} ({places})"
    return f"seen after {duration(each.delay_s)} ({places})"


def percent(share: float) -> str:
    return f"{float(f'{100 * share:.3g}'):g} %"

"""Where a replay's reports go besides its outcome: a page, a table of trends, InfluxDB."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from twin.findings import Report
from twin.models import Model
from twin.replaying import Outcome

if TYPE_CHECKING:
    from twin.alarms.limits import Limit
    from twin.outputs.trend_table import Follow
    from twin.web.report import HtmlReport


@dataclass
class Exports:
    """They take one recording after another."""

    report: Path | None = None
    trends: Path | None = None
    influxdb: str | None = None
    bucket: str = "twin"
    name: str = ""
    """The model's, for the page's title."""
    _page: "HtmlReport | None" = None
    _follow: "Follow | None" = None

    def __bool__(self) -> bool:
        return bool(self.report or self.trends or self.influxdb)

    @contextmanager
    def opened(self, model: Model, limits: Sequence["Limit"], title: str = "") -> Iterator[None]:
        if self.report:
            from twin.web.report import HtmlReport

            self._page = HtmlReport(model, title + self.name, limits)
        with ExitStack() as stack:
            if self.trends:
                from twin.outputs.trend_table import trends_writer

                self._follow = stack.enter_context(trends_writer(self.trends, model))
            yield

    def take(self, model: Model, reports: Iterator[Report], outcome: Outcome, joined: int) -> None:
        """All reports of a replay of so many `joined` recordings, which fills in `outcome`."""
        if (first := next(reports, None)) is None:
            return
        name, start_s, listeners = outcome.name, outcome.start_s, list[Callable[[Report], None]]()
        with ExitStack() as stack:
            if self._page:
                listeners.append(
                    self._page.follow(name + f" and {joined - 1} more, joined" * (joined > 1), start_s)
                )
            if self._follow:
                listeners.append(self._follow(name, start_s))
            if self.influxdb:
                from twin.outputs.influx import replay_writer

                writer = replay_writer(
                    self.influxdb, self.bucket, asset=Path(name).stem, model=model, start_s=start_s
                )
                listeners.append(stack.enter_context(writer))
            for report in chain([first], reports):
                for listener in listeners:
                    listener(report)
        if self._page:
            self._page.conclude(outcome)

    def write_page(self, backtest: object = None) -> None:
        if self._page and self.report:
            self._page.write(self.report, backtest)

"""Where a replay's reports go besides its outcome: a page, a table of trends, InfluxDB."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from twin.findings import Report
from twin.models import Model
from twin.replaying import Outcome
from twin.signals import Recording

if TYPE_CHECKING:
    from twin.alarms.limits import Limit
    from twin.outputs.trend_table import Follow
    from twin.web.report import HtmlReport

Listener = Callable[[Report], None]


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

    def following(
        self,
        replay: Callable[..., Outcome],
        model: Model,
        first: Recording,
        joined: int,
        seconds: Callable[[], float],
    ) -> Outcome:
        """Calls `replay` with the listeners for so many `joined` recordings, which begin with `first`."""
        listeners = list[Listener]()
        with ExitStack() as stack:
            if self._page:
                more = f" and {joined - 1} more, joined" * (joined > 1)
                listeners.append(self._page.follow(first.source + more, first.start_s))
            if self._follow:
                listeners.append(self._follow(first.source, first.start_s))
            if self.influxdb:
                from twin.outputs.influx import replay_writer

                asset, start_s = Path(first.source).stem, first.start_s
                writer = replay_writer(
                    self.influxdb, self.bucket, asset=asset, model=model, start_s=start_s, seconds=seconds()
                )
                listeners.append(stack.enter_context(writer))
            outcome = replay(*listeners)
        if self._page:
            self._page.conclude(outcome)
        return outcome

    def write_page(self, backtest: object = None) -> None:
        if self._page and self.report:
            self._page.write(self.report, backtest)

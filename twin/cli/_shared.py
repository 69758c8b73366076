"""What several commands have in common."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Annotated

import typer

from twin.errors import InputError

ModelArgument = Annotated[
    Path, typer.Argument(metavar="MODEL", help="A file from `twin fit`, or a fleet or panel model.")
]
FleetModelArgument = Annotated[
    Path, typer.Argument(metavar="MODEL", help="From `twin fleet fit --airframe`, or `twin fleet calibrate`.")
]
ModelOut = Annotated[Path, typer.Option("--out", metavar="MODEL", help="The model file to write.")]
From = Annotated[
    str | None,
    typer.Option("--from", metavar="TIME", help="Start here: seconds into each, or a date and time."),
]
To = Annotated[str | None, typer.Option("--to", metavar="TIME", help="Stop here.")]
Channels = Annotated[
    Path | None, typer.Option(metavar="TOML", help="A channel table: other names, sensitivities and signs.")
]
SOURCES_HELP = "files, folders, or influxdb://HOST:PORT/BUCKET/MEASUREMENT."
Files = Annotated[list[str], typer.Argument(metavar="FILE...", help=f"Recordings: {SOURCES_HELP}")]
FalseAlarmHours = Annotated[float, typer.Option(metavar="H", help="Mean time between false alarms.")]
ReportOption = Annotated[Path | None, typer.Option(metavar="HTML", help="Also write the plots as one page.")]
Workers = Annotated[
    int | None, typer.Option(min=1, metavar="N", show_default="the cores that help", help="Processes to use.")
]
Ray = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run on this Ray cluster: HOST:PORT, or auto.")
]


@contextmanager
def showing_progress(*, log: bool = False) -> Iterator[Callable[[str], None]]:
    """A spinner on a terminal, which an empty stage hides. Elsewhere, if `log`, a line for each stage."""
    if not sys.stderr.isatty():
        yield cache(partial(print, file=sys.stderr, flush=True)) if log else lambda _: None
        return
    from rich.console import Console
    from rich.text import Text

    status = Console(stderr=True).status("")

    def tell(stage: str) -> None:
        status.update(Text(stage))
        status.start() if stage else status.stop()

    try:
        yield tell
    finally:
        status.stop()


def make_folder(path: Path) -> None:
    if path.exists() and not path.is_dir():
        raise InputError(f"{path} is a file; name a folder to write into")
    path.mkdir(parents=True, exist_ok=True)


def check_targets(targets: Sequence[Path | None], sources: Sequence[Path | None]) -> None:
    """Before any long work: refuse to write over a folder, or over a file that the command needs."""
    taken = [path for path in sources if path]
    for target in filter(None, targets):
        if target.is_dir():
            raise InputError(f"{target} is a folder; name a file to write")
        if any(target.resolve() == path.resolve() for path in taken):
            raise InputError(
                f"{target} is also one of the command's other files; choose another name to write"
            )
        taken.append(target)

"""Trends as CSV: a row for each time, and a column for each figure."""

import csv
import io
import math
import tempfile
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import numpy as np
import orjson

from twin.errors import DataWarning, InputError
from twin.files import replacing
from twin.findings import Report
from twin.outputs.trends import FIGURES, Layout, Series, condition_units, means
from twin.signals import Floats
from twin.writers import FORMULA_START

if TYPE_CHECKING:
    from twin.models import Model

Follow = Callable[[str, float], Callable[[Report], None]]
"""Takes a recording's name and the time of its first sample, and gives what takes its reports."""


def write_trends(
    file: BinaryIO, source: str, series: Sequence[Series], rows: Iterable[tuple[str, float, Floats]]
) -> None:
    """Each row is its `source`'s name, its time, and figures (series, figures)."""
    columns = [(row, figure) for row, each in enumerate(series) for figure in each.figures]
    text = io.TextIOWrapper(file, "utf-8", "backslashreplace", newline="")
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["time [s]", *(_label(series[row], figure) for row, figure in columns), source])
    chosen = tuple(np.array(columns, int).reshape(-1, 2).T)
    for name, time_s, figures in rows:
        cells = (f"{value:.8g}" if math.isfinite(value) else "" for value in figures[chosen].tolist())
        writer.writerow([f"{time_s:.3f}", *cells, FORMULA_START.sub("'", name)])
    text.detach()


def _label(series: Series, figure: int) -> str:
    words = " ".join(filter(None, (series.place, series.quantity, FIGURES[figure])))
    return FORMULA_START.sub("'", f"{words} [{series.unit}]" if series.unit else words)


@contextmanager
def trends_writer(path: Path, model: "Model") -> Iterator[Follow]:
    """The rows wait on disk, since the columns are known for certain only at the end."""
    if path.suffix.lower() not in ("", ".csv", ".txt"):
        raise InputError(f"{path}: trends are written as CSV, so the name should end in .csv")
    layout, units = Layout(), condition_units(model)
    with replacing(path) as file, tempfile.TemporaryFile() as spool:

        def follow(name: str, start_s: float) -> Callable[[Report], None]:
            def add(report: Report) -> None:
                for reading in report.readings:
                    row = number, start_s + reading.index / model.rate_hz, layout.sums(reading, units)
                    spool.write(orjson.dumps(row, option=orjson.OPT_SERIALIZE_NUMPY) + b"\n")

            number = len(names)
            names.append(name)
            return add

        names: list[str] = []
        yield follow
        if not layout.rows:
            cause = "too little was judged, or the model follows no modes, regions or conditions"
            warnings.warn(f"{path} holds no trends: {cause}", DataWarning, stacklevel=3)
        spool.seek(0)
        rows = (
            (names[number], time_s, means(layout.padded(np.array(sums, float).reshape(-1, len(FIGURES) + 1))))
            for number, time_s, sums in map(orjson.loads, spool)
        )
        write_trends(file, "file", list(layout.rows), rows)

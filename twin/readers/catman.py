"""What the header of catman's text export adds: each channel's rate, and the start."""

import re
from dataclasses import replace

import numpy as np

from twin.readers.clock import rate_of_step
from twin.readers.heading import Heading
from twin.readers.layout import Layout, split
from twin.readers.names import seconds_per
from twin.readers.table import Table

CATMAN_NO_VALUE = -1_000_000
_STEP = re.compile(r"dt *= *(?P<whole>\d+)(?:[.,](?P<fraction>\d+))? *(?P<unit>\w+)")


def with_catman_header(table: Table, above: list[str], layout: Layout, heading: Heading) -> Table:
    """`above` is the lines above the data."""
    from twin.readers.dates import moment_s

    for column in table.columns:
        column.values[column.values == CATMAN_NO_VALUE] = np.nan
    rows = [split(line, layout.separator) for line in above if line.strip()]
    steps = next((cells for cells in rows if _STEP.fullmatch(cells[0])), [])
    rates_hz = dict(zip(heading.names, map(_rate_hz, steps), strict=False))
    starts = (moment_s(cells[0].partition("=")[2]) for cells in rows if re.match("T0 *=", cells[0]))
    columns = [replace(column, rate_hz=rates_hz.get(column.name)) for column in table.columns]
    return replace(table, columns=columns, start_s=next(starts, None) or 0.0)


def _rate_hz(text: str) -> float | None:
    if not (match := _STEP.fullmatch(text)) or not (unit_s := seconds_per(match["unit"])):
        return None
    fraction = match["fraction"] or ""
    step_s = float(f"{match['whole']}.{fraction}") * unit_s
    return rate_of_step(step_s, 0.5 * unit_s / 10 ** len(fraction) if fraction else 0.0)

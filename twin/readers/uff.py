"""Time histories in a Universal File: data sets 58 and 58b."""

import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pyuff

from twin.errors import InputError
from twin.readers.clock import rate_of_step
from twin.readers.names import seconds_per
from twin.readers.table import (
    CUT_SHORT,
    Column,
    Request,
    Table,
    check_width,
    spectrum_error,
    warn,
    warn_left_out,
)

LARGEST_BYTES = 500_000_000
FUNCTIONS = (
    *("general function", "time response", "auto spectrum", "cross spectrum", "frequency response function"),
    *("transmissibility", "coherence", "auto correlation", "cross correlation", "power spectral density"),
    *("energy spectral density", "probability density function", "spectrum"),
)
TIME_RESPONSE, FREQUENCY_AXIS, REAL_TYPES = 1, 18, (2, 4)
DIRECTIONS = ("", "X", "Y", "Z", "RX", "RY", "RZ")
_OPENING = re.compile(rb" {4}-1 *\r?\n +\d+(b?)")


def read_tables(request: Request) -> list[Iterable[Table]]:
    request.check_whole("UFF", LARGEST_BYTES)
    content = request.path.read_bytes()
    cut = not content[-200:].rstrip(b" \r\n\0\x1a").endswith(b"    -1")
    if content.endswith((b"\n", b"-1")) and not cut:
        sets = _functions(request.path, cut)
    else:  # the library passes over a set that is not closed just so
        openings = _OPENING.findall(content)
        if cut and not (openings and openings[-1]):
            content = content[: content.rfind(b"\n") + 1]
        with TemporaryDirectory() as folder:
            (mended := Path(folder, "mended.uff")).write_bytes(content + (b"    -1\n" if cut else b"\n"))
            sets = _functions(mended, cut)
    histories = [each for each in sets if _is_time_history(each)]
    others = [f"{each['id1']}, {_function_name(each)}" for each in sets if not _is_time_history(each)]
    if others and not histories:
        raise spectrum_error(others[0])
    if not (histories := [each for each in histories if len(each["data"])]):
        raise InputError("it holds no time history (data set 58)")
    warn_left_out(others, "spectra or other functions, not time histories")
    if cut := cut or any(len(each["data"]) < each["num_pts"] for each in histories):
        warn(CUT_SHORT)
    dates_s = _date_s(histories[0]["id3"])
    tables: dict[tuple[Any, ...], Table] = {}
    for each, name in zip(histories, _names(histories), strict=True):
        unit_s = seconds_per(each["abscissa_axis_units_lab"]) or 1.0
        values, step_s = each["data"][: each["num_pts"] or None], each["abscissa_inc"] * unit_s
        if each["abscissa_spacing"] == 1:
            table = Table(
                [], rate_of_step(step_s, 5e-6 * step_s), dates_s + each["abscissa_min"] * unit_s, cut=cut
            )
            key: tuple[Any, ...] = (len(values), table.rate_hz, table.start_s)
        else:
            times_s = each["x"][: len(values)] * unit_s
            table, key = Table([Column("time", times_s, "s")], start_s=dates_s, cut=cut), (times_s.tobytes(),)
        unit = _restored(_stated(each["ordinate_axis_units_lab"]), content)
        column = Column(_restored(name, content), values, unit)
        tables.setdefault(key, table).columns.append(column)
    return [[table] for table in tables.values()]


def _functions(path: Path, cut: bool) -> list[dict[str, Any]]:
    file, sets = pyuff.UFF(str(path)), []
    types = np.asarray(file.get_set_types())
    check_width(int(np.count_nonzero(types == 58)))
    for place in np.flatnonzero(types == 58):
        try:
            sets.append(file.read_sets(int(place)))
        except Exception:  # pyuff raises no other class.
            if not (cut and place == len(types) - 1):
                raise InputError(f"its data set {place + 1} of {len(types)} cannot be read") from None
    return sets


def _is_time_history(each: dict[str, Any]) -> bool:
    against_frequency = (
        each["abscissa_spec_data_type"] == FREQUENCY_AXIS or each["abscissa_axis_units_lab"] == "Hz"
    )
    return (
        each["func_type"] <= TIME_RESPONSE and each["ord_data_type"] in REAL_TYPES and not against_frequency
    )


def _function_name(each: dict[str, Any]) -> str:
    kind = each["func_type"]
    return FUNCTIONS[kind] if TIME_RESPONSE < kind < len(FUNCTIONS) else f"function type {kind}"


def _stated(text: str) -> str:
    return "" if text.upper() == "NONE" else text


def _names(sets: list[dict[str, Any]]) -> list[str]:
    """The first line of each set, with its point and direction where that does not tell them apart."""
    titles = [_stated(each["id1"]).removesuffix(f" : {each['ordinate_axis_units_lab']}") for each in sets]
    uses, names = Counter(titles), []
    for title, each in zip(titles, sets, strict=True):
        direction = "".join(DIRECTIONS[abs(each["rsp_dir"]) :][:1])
        point = f"{each['rsp_node'] or _stated(each['rsp_ent_name'])}"
        point += direction and "+-"[each["rsp_dir"] < 0] + direction
        names.append(title if title and uses[title] == 1 else f"{title} {point}".strip())
    return names


def _restored(text: str, content: bytes) -> str:
    """The library reads UTF-8 only, and most files with a ² or µ are Windows-1252."""
    if "\ufffd" not in text:
        return text
    match = re.search(b"[\x80-\xff]".join(re.escape(part.encode()) for part in text.split("\ufffd")), content)
    return match[0].decode("cp1252", "replace") if match else text


def _date_s(text: str) -> float:
    if not text[:1].isdigit():
        return 0.0
    from twin.readers.dates import moment_s

    return moment_s(text) or 0.0

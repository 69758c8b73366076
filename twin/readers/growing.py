"""The new rows of a text file that is still being written."""

import io
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

from twin.errors import InputError
from twin.readers.delimited import HEAD_CHARACTERS, encoding_of, text_tables
from twin.readers.flight import log_format
from twin.readers.formats import format_of
from twin.readers.layout import find_layout
from twin.readers.streams import streams_of, whole
from twin.readers.table import naming, warn, withheld
from twin.signals import Recording

NEW_BYTES = 1 << 22
OVERLAP_BYTES = 1 << 15
FEWEST_ROWS = 16
"""Fewer cannot be trusted to show the layout and the clock."""


def can_follow(path: Path) -> bool:
    """Whether `read_more` can read it."""
    with naming(str(path)):
        return not log_format(path) and format_of(path) == "delimited" and encoding_of(path) != "utf_16"


def read_more(
    path: Path,
    place: dict[str, Any] | None,
    rate_hz: float | None,
    *,
    finished: bool,
    conditions: Collection[str] = (),
) -> tuple[Recording | None, dict[str, Any]]:
    """The whole rows after `place`, up to 4 MB of them, and the place after those, which JSON can hold.

    They are read under the header and the last rows before them, so that a gap between two calls is kept.
    """
    place = place or {"offset": 0, "head": 0, "overlap": 0, "samples": 0}
    with naming(str(path)), path.open("rb") as file:
        head = file.read(place["head"])
        file.seek(place["offset"] - place["overlap"])
        before, new = file.read(place["overlap"]), file.read(NEW_BYTES)
        if not (finished and len(new) < NEW_BYTES):
            if len(new) == NEW_BYTES and b"\n" not in new:
                raise InputError(f"it has a line of more than {NEW_BYTES:,} bytes")
            new = new[: new.rfind(b"\n") + 1]
        if not new.strip():
            return None, place
        encoding = encoding_of(path)
        if not place["offset"]:
            if (head_bytes := _head_bytes(new, encoding, finished)) is None:
                return None, place
            place = place | {"head": head_bytes, "offset": head_bytes}
            head, new = new[:head_bytes], new[head_bytes:]
        rate_hz = rate_hz or place.get("rate_hz")
        with withheld() as messages:
            recording = _read(head + before + new, encoding, path, rate_hz, conditions)
        known, said = 0, list[str]()
        if before:
            with withheld() as said:
                old = _read(head + before, encoding, path, rate_hz, conditions)
            known = len(old if old.rows is None else old.rows)
        for message in messages:
            if message not in said:
                warn(message)
    first = known if recording.rows is None or not known else int(recording.rows[known - 1]) + 1
    start_s, rows = place.get("start_s", recording.start_s), before + new
    piece = replace(
        recording,
        channels={name: values[first:] for name, values in recording.channels.items()},
        rows=None if recording.rows is None else recording.rows[known:] - first,
        start_s=start_s + (place["samples"] / recording.rate_hz if recording.rate_hz else 0.0),
    )
    return piece if len(piece) else None, place | {
        "offset": place["offset"] + len(new),
        "overlap": len(rows) - rows.rfind(b"\n", 0, max(0, len(rows) - OVERLAP_BYTES)) - 1,
        "samples": place["samples"] + len(piece),
        "start_s": start_s,
        "rate_hz": recording.rate_hz,
    }


def _head_bytes(start: bytes, encoding: str, finished: bool) -> int | None:
    """None while too few rows have come."""
    lines = start[: HEAD_CHARACTERS + NEW_BYTES // 8].splitlines(keepends=True)
    texts = [line.decode(encoding, "replace").rstrip("\r\n").removeprefix("\ufeff") for line in lines]
    try:
        first_line = find_layout(texts).first_line
    except InputError:
        if finished or len(start) > HEAD_CHARACTERS:
            raise
        return None
    return sum(map(len, lines[:first_line])) if finished or len(lines) >= first_line + FEWEST_ROWS else None


def _read(
    content: bytes, encoding: str, path: Path, rate_hz: float | None, conditions: Collection[str]
) -> Recording:
    text = io.TextIOWrapper(io.BytesIO(content), encoding, "replace")
    return whole(streams_of(lambda: [text_tables(text)], str(path), rate_hz, None, conditions), rate_hz)

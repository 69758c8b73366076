"""PX4's ULog files. pyulog reads the definitions, by which the samples are then decoded."""

import io
from collections.abc import Iterator
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import numpy as np
from pyulog import ULog

from twin.compute.jit import compiled
from twin.errors import InputError
from twin.readers.flight import px4
from twin.readers.flight.framing import Bytes, decoded, layout_of, pieces
from twin.readers.flight.log import FlightLog
from twin.readers.flight.messages import TIME, Messages, Pile, in_order, rows_of
from twin.signals import Integers

HEADER_BYTES = 16
DATA, SUBSCRIPTION, INFO, TEXT, TAGGED_TEXT, FIRST_KIND, LAST_KIND = b"DAILCAZ"
MOST_NESTING = 16
TYPES = {"float": "<f4", "double": "<f8", "bool": "u1", "char": "u1"} | {
    f"{sign}int{8 * size}_t": f"<{sign or 'i'}{size}" for sign in ("", "u") for size in (1, 2, 4, 8)
}


@compiled()
def _walk(data: Bytes, stop: int, sizes: Integers, starts: Integers) -> tuple[int, int, int]:
    """A message is its size, a capital letter and a body. `sizes` learns the size of each topic's samples,
    and after damage only such a sample restores trust."""
    at, count, skipped, trusted = 0, 0, 0, True
    while at < stop and at + 5 <= len(data):
        size, kind = data[at] + 256 * data[at + 1], data[at + 2]
        topic, end = data[at + 3] + 256 * data[at + 4], at + 3 + size
        if kind == DATA:
            sound = size > 2 and (sizes[topic] == size or (trusted and sizes[topic] == 0))
        else:
            sound = trusted and size > 0 and FIRST_KIND <= kind <= LAST_KIND
        if sound and end > len(data):
            break
        trusted = sound and (end + 3 > len(data) or FIRST_KIND <= data[end + 2] <= LAST_KIND)
        if trusted:
            if kind == DATA:
                sizes[topic] = size
            starts[count] = at
            at, count = end, count + 1
        else:
            at, skipped = at + 1, skipped + 1
    return count, at, skipped


def read_logs(path: Path) -> list[FlightLog]:
    head, notes, pile, garbled = _definitions(path), list[str](), Pile(), 0
    topics: dict[int, tuple[str, np.dtype[Any]]] = {}
    for data, starts in pieces(path, HEADER_BYTES, _walk, np.zeros(1 << 16, np.int64), notes):
        kinds, sizes = data[starts + 2], data[starts] + 256 * data[starts + 1].astype(np.int64)
        for row in np.flatnonzero(np.isin(kinds, [SUBSCRIPTION, INFO, TEXT, TAGGED_TEXT])):
            body = data[starts[row] + 3 : starts[row] + 3 + sizes[row]].tobytes()
            if kinds[row] == SUBSCRIPTION:
                topics |= _subscription(body, head)
            else:
                garbled += _is_garbled(kinds[row], body)
        starts, sizes = starts[kinds == DATA], sizes[kinds == DATA]
        numbers = data[starts + 3] + 256 * data[starts + 4].astype(np.int64)
        for number, (name, layout) in topics.items():
            if len(rows := np.flatnonzero((numbers == number) & (sizes - 2 >= layout.itemsize))):
                pile.add(name, decoded(data, starts[rows] + 5, sizes[rows] - 2, layout))
    if garbled:
        notes.append(f"{garbled} text message(s) are not valid UTF-8; the samples are not affected")
    tables = pile.joined()
    for name, columns in tables.items():
        stamps_us = columns.pop("timestamp")
        columns[TIME] = np.where(stamps_us > 0, stamps_us / 1e6, np.nan if name not in px4.SENSORS else 0.0)
        tables[name] = rows_of(columns, in_order(columns[TIME]))
    return [px4.flight_log(str(path), Messages(tables), head.msg_info_dict, head.initial_parameters, notes)]


def _definitions(path: Path) -> Any:
    with path.open("rb") as file, redirect_stdout(io.StringIO()):  # pyulog prints its complaints
        try:
            return ULog(file, parse_header_only=True)
        except Exception as error:  # its class differs from release to release
            raise InputError(f"it is no readable ULog file ({error})") from None


def _subscription(body: bytes, head: Any) -> dict[int, tuple[str, np.dtype[Any]]]:
    """A wanted topic's number, name and layout. Later instances are named like `airspeed#1`."""
    name = body[3:].decode(errors="replace").rstrip("\0")
    if name not in px4.FIELDS or (body[0] and name not in px4.EVERY_INSTANCE):
        return {}
    try:
        layout = layout_of(list(_fields(name, head)), ["timestamp", *px4.FIELDS[name].split()])
    except (KeyError, ValueError):
        return {}
    named = f"{name}#{body[0]}" if body[0] else name
    return (
        {int.from_bytes(body[1:3], "little"): (named, layout)} if "timestamp" in (layout.names or ()) else {}
    )


def _fields(name: str, head: Any, depth: int = 0) -> Iterator[tuple[str, str]]:
    if depth > MOST_NESTING:
        raise ValueError(name)
    for kind, count, field in head.message_formats[name].fields:
        if kind not in TYPES:
            size = sum(np.dtype(inner).itemsize for _, inner in _fields(kind, head, depth + 1))
            yield field, f"V{size * max(count, 1)}"
        elif count:
            yield from ((f"{field}[{place}]", TYPES[kind]) for place in range(count))
        else:
            yield field, TYPES[kind]


def _is_garbled(kind: int, body: bytes) -> bool:
    if kind == INFO:
        text = body[1:] if body[1:].startswith(b"char[") else b""
    else:
        text = body[9 if kind == TEXT else 11 :]
    return "\N{REPLACEMENT CHARACTER}" in text.decode(errors="replace")

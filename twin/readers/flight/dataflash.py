"""ArduPilot's binary DataFlash logs, decoded by their own FMT messages and pymavlink's table of types."""

from pathlib import Path
from typing import Any

import numpy as np
from pymavlink.DFReader import FORMAT_TO_STRUCT

from twin.compute.jit import compiled
from twin.errors import InputError
from twin.readers.flight import ardupilot
from twin.readers.flight.framing import Bytes, decoded, layout_of, pieces
from twin.readers.flight.log import FlightLog
from twin.readers.flight.messages import Pile, texts_of
from twin.signals import Integers

HEAD, NECK, FMT, FMT_BYTES = 0xA3, 0x95, 0x80, 89
FMT_LAYOUT = np.dtype([("kind", "u1"), ("length", "u1"), ("name", "S4"), ("types", "S16"), ("fields", "S64")])


@compiled()
def _walk(data: Bytes, stop: int, lengths: Integers, starts: Integers) -> tuple[int, int, int]:
    """A message is two fixed bytes, its kind and a body. `lengths` learns from the FMT messages."""
    at, count, skipped = 0, 0, 0
    while at < stop:
        if data[at] == HEAD and at + 3 > len(data):
            break
        end = at + lengths[data[at + 2]] if data[at] == HEAD and data[at + 1] == NECK else at
        if end > len(data):
            break
        whole = end >= at + 3
        if whole and end + 1 < len(data) and not (data[end] == HEAD and data[end + 1] == NECK):
            whole = data[end - 1] != 0 or data[end] != 0  # else it may run into space that was never written
            for inside in range(at + 2, end):
                whole = whole and not (data[inside] == HEAD and data[inside + 1] == NECK)
        if whole:
            if data[at + 2] == FMT and lengths[data[at + 3]] == 0:
                lengths[data[at + 3]] = data[at + 4]
            starts[count] = at
            at, count = end, count + 1
        else:
            at, skipped = at + 1, skipped + (0 < data[at] < 255)  # blank flash is no damage
    return count, at, skipped


def read_logs(path: Path) -> list[FlightLog]:
    notes, pile, lengths = list[str](), Pile(), np.zeros(256, np.int64)
    lengths[FMT] = FMT_BYTES
    formats: dict[int, tuple[str, np.dtype[Any], dict[str, float]] | None] = {}
    for data, starts in pieces(path, 0, _walk, lengths, notes):
        kinds = data[starts + 2]
        for start in starts[kinds == FMT]:
            kind, length, *texts = data[start + 3 : start + FMT_BYTES].view(FMT_LAYOUT)[0].item()
            formats.setdefault(kind, _format(length, *texts_of(texts)))
        for kind, found in formats.items():
            if found and len(bodies := starts[kinds == kind] + 3):
                name, layout, scales = found
                columns = decoded(data, bodies, np.full(len(bodies), lengths[kind] - 3), layout)
                columns |= {field: columns[field] * scale for field, scale in scales.items()}
                pile.add(name, ardupilot.needed_rows(name, columns))
    if not formats:
        raise InputError("it is no DataFlash log: it has no FMT message")
    return [ardupilot.flight_log(str(path), pile.joined(), notes)]


def _format(
    length: int, name: str, types: str, names: str
) -> tuple[str, np.dtype[Any], dict[str, float]] | None:
    """A wanted message's name, its layout, and the factors of the fields that are kept in hundredths."""
    if name not in ardupilot.FIELDS or not set(types) <= FORMAT_TO_STRUCT.keys():
        return None
    fields, scales, wanted = [], {}, ardupilot.wanted_fields(name)
    for field, letter in zip(names.split(","), types, strict=False):
        code, scale, _ = FORMAT_TO_STRUCT[letter]
        fields.append((field, f"S{code[:-1]}" if code.endswith("s") else f"<{code}"))
        if scale and field in wanted:
            scales[field] = scale
    layout = layout_of(fields, wanted)
    return (name, layout, scales) if layout.itemsize <= length - 3 else None

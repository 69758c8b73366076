"""From a format's Tables to Recordings: one stream of pieces for each clock in the file."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from twin.errors import InputError
from twin.readers.assemble import assembled, check_rate_is
from twin.readers.clocks import parts_of
from twin.readers.conditions import Log, holds_only_conditions, marked, with_conditions, without_own_rows
from twin.readers.table import Item, Table, check_size, warn_left_out
from twin.signals import Recording

PIECE_VALUES = 1 << 20

Opener = Callable[[], list[Iterable[Table]]]


def streams_of(
    opener: Opener,
    source: str,
    rate_hz: float | None,
    piece_values: int | None,
    conditions: Collection[str] = (),
) -> list[Iterator[Recording]]:
    """Each at its own rate, and with names that no other has. `rate_hz` is checked if there is but one.

    Given `conditions`, there is but one: they are held on the grid of the other channels.
    """
    if not conditions:
        return _assembled(_by_clock(opener, piece_values), source, rate_hz, piece_values)
    found, logs = [], []
    for scope, tables in _by_clock(lambda: [marked(each, conditions) for each in opener()], piece_values):
        head, again = peeked(tables)
        if holds_only_conditions(head) and (log := Log(head, again)).is_usable:
            logs.append(log)
        else:
            found.append((scope, without_own_rows(again)))
    if not found:
        raise InputError("it has no channel besides the conditions")
    pieces = on_one_grid(_assembled(found, source, rate_hz, piece_values), rate_hz, piece_values)
    return [with_conditions(pieces, conditions, logs)]


def _by_clock(opener: Opener, piece_values: int | None) -> list[tuple[str, Iterable[Table]]]:
    """Each with its sheet or group."""
    found: list[tuple[str, Iterable[Table]]] = []
    for place, tables in enumerate(opener()):
        tables = list(tables) if piece_values is None else tables
        head, again = peeked(tables)
        for number, part in enumerate(parts := parts_of(head) or []):
            if number:  # each clock reads the file at its own pace
                again = iter(tables if isinstance(tables, list) else opener()[place])
            found.append((head.scope, map(part.of, again)))
        if not parts:
            found.append((head.scope, again))
    return found


def _assembled(
    found: Sequence[tuple[str, Iterable[Table]]], source: str, rate_hz: float | None, piece_values: int | None
) -> list[Iterator[Recording]]:
    if len(found) == 1:
        return [assembled(found[0][1], source, rate_hz, piece_values)]
    started = [peeked(assembled(tables, source, None, piece_values)) for _, tables in found]
    if any(first.rate_hz for first, _ in started):
        untimed = [name for first, _ in started if not first.rate_hz for name in first.channels]
        warn_left_out(untimed, "with no rate or time of their own")
        found = [each for each, (first, _) in zip(found, started, strict=True) if first.rate_hz]
        started = [each for each in started if each[0].rate_hz]
    uses = Counter(name for first, _ in started for name in first.channels)
    taken: set[str] = set()
    streams = []
    for (scope, _), (first, pieces) in zip(found, started, strict=True):
        names = {}
        for name in first.channels:
            new = wanted = f"{scope}/{name}" if scope and uses[name] > 1 else name
            for repeat in range(2, len(taken) + 2):
                if new not in taken:
                    break
                new = f"{wanted}_{repeat}"
            taken.add(new)
            names[name] = new
        streams.append(_renamed(pieces, names))
    return streams


def peeked(items: Iterable[Item]) -> tuple[Item, Iterator[Item]]:
    """The first item, and all of them."""
    rest = iter(items)
    first = next(rest)
    return first, chain(iter([first]), rest)


def _renamed(pieces: Iterable[Recording], names: dict[str, str]) -> Iterator[Recording]:
    for piece in pieces:
        channels = {names[name]: values for name, values in piece.channels.items()}
        yield replace(
            piece, channels=channels, units={names[name]: unit for name, unit in piece.units.items()}
        )


def on_one_grid(
    streams: list[Iterator[Recording]], rate_hz: float | None, piece_values: int | None
) -> Iterator[Recording]:
    if len(streams) == 1:
        first, pieces = peeked(streams[0])
        check_rate_is(first.rate_hz, rate_hz)
        return pieces
    from twin.readers.aligning import aligned

    return aligned(streams, rate_hz, piece_values or PIECE_VALUES)


def whole(streams: list[Iterator[Recording]], rate_hz: float | None) -> Recording:
    pieces: list[Recording] = []
    for piece in on_one_grid(streams, rate_hz, None):
        check_size(len(pieces) * len(piece) * len(piece.channels))
        pieces.append(piece)
    if len(pieces) == 1:
        return pieces[0]
    channels = {name: np.concatenate([each.channels[name] for each in pieces]) for name in pieces[0].channels}
    return replace(pieces[0], channels=channels)

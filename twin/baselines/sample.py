"""Reads what a fit learns from: everything, or a bounded sample where there is more."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from twin.baselines.sampler import Limits, Sampler
from twin.errors import InputError
from twin.fitting.roles import Roles
from twin.readers import from_columns
from twin.readers.conditions import from_first_value, with_conditions
from twin.signals import Recording
from twin.sources.source import Source, Window, nothing_within, sources_of
from twin.sources.span import GOLDEN_RATIO, Span, is_date

LIMITS = Limits(samples=4_000_000, values=20_000_000, piece_samples=32_768)
FEWEST_READ, READ_SURPLUS = 64, 4
"""Without conditions to look for, so many files and so many times the sample are enough to choose from."""


@dataclass(frozen=True)
class Sample:
    recordings: list[Recording]
    remarks: tuple[str, ...] = ()
    """How much was left out, if anything."""


class Material:
    """Files, folders, InfluxDB ranges, recordings, data frames and arrays, read a piece at a time."""

    def __init__(
        self,
        data: Any,
        rate_hz: float | None,
        start: str | float | None = None,
        end: str | float | None = None,
    ) -> None:
        self.rate_hz = self._log_rate_hz = rate_hz
        self._span, self._given, self._items = Span.of(start, end), list[Any](), list[Any]()
        for each in data if isinstance(data, list | tuple) else [data]:
            self._given += sources_of([each], start, end) if isinstance(each, str | PathLike) else [each]
        self._conditions, self._limits, self._ranges_s = tuple[str, ...](), LIMITS, 0.0
        self._begun: dict[int, Iterator[Recording]] = {}

    @property
    def paths(self) -> list[Path | None]:
        return [each.path for each in self._given if isinstance(each, Source)]

    def begin(self, conditions: tuple[str, ...], limits: Limits) -> Recording:
        """Start from the beginning, and show the first piece. `conditions` are as the files may name them."""
        self._conditions, self._limits, self._ranges_s = conditions, limits, 0.0
        self._items, self._begun = [item for each in self._given for item in self._parts(each)], {}
        for number in range(len(self._items)):
            first = next(pieces := self._pieces(number), None)
            self._begun[number] = chain(iter([] if first is None else [first]), pieces)
            if first is not None and len(first):
                return first
        if self._span != Span() and (sources := [each for each in self._given if isinstance(each, Source)]):
            raise nothing_within(sources)
        raise InputError("too little data: a fit needs recordings with samples in them")

    def sample(
        self, roles: Roles, prepare: Callable[[Recording], Recording], tell: Callable[[str], None]
    ) -> Sample:
        """Follows `begin`. `prepare` gives a piece the channels of `roles`, and no others."""
        count, read = len(self._items), 0
        sampler = Sampler(roles, count, self._limits)
        may_skip = count > FEWEST_READ and not roles.conditions
        for number in _spread(count) if may_skip else range(count):
            if may_skip and read >= FEWEST_READ and sampler.seen >= READ_SURPLUS * sampler.budget:
                break
            sampler.add(number, map(prepare, self._begun.pop(number, self._pieces(number))))
            read += 1
            tell("Sampling the recordings" if sampler.seen > sampler.budget else "Reading the recordings")
        recordings = [recording for _, recording in sampler.take()]
        if (kept := sum(map(len, recordings))) == sampler.seen and not self._ranges_s:
            return Sample(recordings)
        if all(is_date(recording.start_s) for recording in recordings):
            recordings.sort(key=lambda recording: recording.start_s)
        whence = f", which were {read:,} of the {count:,} recordings" * (read < count)
        whence += f", in windows over {self._ranges_s / 3600:,.1f} h" * (self._ranges_s > 0)
        over = "time, conditions and load" if roles.conditions else "time and load"
        remark = (
            f"Sampled: {100 * kept / sampler.seen:.3g} % of the {sampler.seen:,} samples read{whence}; "
            f"{len(recordings):,} pieces, spread over {over}."
        )
        return Sample(recordings, (remark,))

    def _parts(self, given: Any) -> list[Any]:
        if not isinstance(given, Source) or given.path:
            return [given]
        from twin.sources.influx_windows import windows_of

        limits = self._limits
        windows, over_s = windows_of(
            given, self.rate_hz, self._conditions, limits.samples_of, limits.piece_of
        )
        self._ranges_s += over_s
        return windows or [given]

    def _pieces(self, number: int) -> Iterator[Recording]:
        item, conditions = self._items[number], self._conditions
        if isinstance(item, Window):
            yield from item.pieces(conditions)
        elif isinstance(item, Source) and item.is_log:  # all at the first one's rate
            for piece in item.pieces(self._log_rate_hz, conditions=conditions):
                self._log_rate_hz = piece.rate_hz
                yield piece
        elif isinstance(item, Source):
            yield from item.pieces(self.rate_hz, conditions=conditions)
        elif isinstance(item, Recording):
            yield from self._span.trim(from_first_value(with_conditions([item], conditions), conditions))
        else:
            yield from self._span.trim([from_columns(item, self.rate_hz, conditions=conditions)])


def _spread(count: int) -> list[int]:
    """An order whose every beginning is spread over all of them."""
    return [0, count - 1, *(1 + np.argsort(np.arange(1, count - 1) * GOLDEN_RATIO % 1)).tolist()]

"""The stretch of time that --from and --to ask for."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from twin.errors import InputError
from twin.readers.cells import kind_of
from twin.readers.placing import EARLIEST_DATE_S
from twin.signals import Recording

ROUNDING_SAMPLES = 0.01
GOLDEN_RATIO = (math.sqrt(5) - 1) / 2
"""Its multiples spread evenly, and fall in step with no daily or weekly round."""


def _seconds(text: str | float | None, option: str, default: float) -> float:
    if text is None:
        return default
    try:
        seconds = float(text)
    except ValueError:
        if kind_of(str(text).strip()) != "date":
            raise InputError(
                f"{option} must be seconds, or a date such as 2026-05-01T12:00, not {text!r}"
            ) from None
        import pyarrow as pa

        from twin.readers.dates import text_seconds

        return float(text_seconds(pa.chunked_array([[str(text).strip()]]))[0])
    if not seconds >= 0:
        raise InputError(f"{option} must be 0 or more seconds, not {text}")
    return seconds


@dataclass(frozen=True)
class Span:
    """Each end is a Unix time, or seconds into the recording. The start is included, and the end is not."""

    start_s: float = 0.0
    end_s: float = math.inf

    @classmethod
    def of(cls, start: str | float | None, end: str | float | None) -> "Span":
        span = cls(_seconds(start, "--from", 0.0), _seconds(end, "--to", math.inf))
        if span.end_s <= span.start_s and is_date(span.start_s) == is_date(span.end_s):
            raise InputError(f"--to ({end}) must be later than --from ({start or 0})")
        return span

    def trim(self, pieces: Iterable[Recording]) -> Iterator[Recording]:
        """The parts of a recording's consecutive pieces that lie within."""
        if self == Span():
            yield from pieces
            return
        passed = 0
        for piece in pieces:
            first, stop = (self._sample(end_s, piece, passed) for end_s in (self.start_s, self.end_s))
            if first < stop:
                yield replace(
                    piece,
                    channels={name: values[first:stop] for name, values in piece.channels.items()},
                    start_s=piece.start_s + first / (piece.rate_hz or math.inf),
                    rows=None
                    if piece.rows is None
                    else piece.rows[(first <= piece.rows) & (piece.rows < stop)] - first,
                )
            if stop < len(piece):
                return
            passed += len(piece)

    @staticmethod
    def _sample(time_s: float, piece: Recording, passed: int) -> int:
        if piece.rate_hz is None:
            raise InputError(f"{piece.source} has no time column; --from and --to need its --rate")
        if is_date(time_s) and not is_date(piece.start_s):
            raise InputError(f"{piece.source} has no dates; give --from and --to as seconds into it")
        place = (
            (time_s - piece.start_s) * piece.rate_hz if is_date(time_s) else time_s * piece.rate_hz - passed
        )
        return math.ceil(min(max(place - ROUNDING_SAMPLES, 0), len(piece)))


def is_date(time_s: float) -> bool:
    return EARLIEST_DATE_S < time_s < math.inf

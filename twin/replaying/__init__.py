"""The monitor over recordings."""

import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from twin.errors import DataWarning
from twin.findings import Report
from twin.models import Model
from twin.models.protocol import BATCH_SAMPLES
from twin.monitor import Monitor
from twin.replaying.outcome import Outcome
from twin.signals import Floats, Frame, Recording

__all__ = ["Outcome", "replay", "reports"]

NOTABLE_LOSS = 0.01


def replay(
    model: Model,
    recordings: Iterable[Recording | Iterable[Recording]],
    *listeners: Callable[[Report], None],
    monitor: Monitor | None = None,
) -> Outcome:
    """Monitor the recordings, each whole or in pieces, joined end to end. Each listener gets every Report."""
    outcome = Outcome("", model.rate_hz)
    for report in reports(monitor or Monitor(model), recordings, outcome):
        for listener in listeners:
            listener(report)
    return outcome


def reports(
    monitor: Monitor, recordings: Iterable[Recording | Iterable[Recording]], outcome: Outcome
) -> Iterator[Report]:
    """A replay, a batch at a time, which fills in `outcome` as it goes.

    Where a recording does not carry on the motion of the last, the twin starts again and the evidence stays.
    """
    for recording in recordings:
        if monitor.model.follows_flights:
            monitor.end_flight()
        first, pieces = outcome.samples, [recording] if isinstance(recording, Recording) else recording
        for frame in _even_frames(_selected(monitor.model, pieces, outcome), first):
            is_seam = frame.index == first > 0 and not monitor.continues(frame)
            outcome.add(report := monitor.feed(frame.after_break() if is_seam else frame))
            outcome.samples = frame.index + len(frame)
            yield report


def _selected(model: Model, pieces: Iterable[Recording], outcome: Outcome) -> Iterator[Recording]:
    """The model's channels of one recording. Its name and notes go to `outcome`."""
    samples, missing = 0, Counter[str]()
    for piece in map(model.select, pieces):
        if not samples:
            outcome.start_s = outcome.start_s if outcome.name else piece.start_s
            outcome.name += " + " * bool(outcome.name) + piece.source
        samples += len(piece)
        missing.update({name: np.count_nonzero(np.isnan(each)) for name, each in piece.channels.items()})
        outcome.notes += [note for note in model.notes_on(piece) if note not in outcome.notes]
        yield piece
    if samples and not model.follows_flights:
        _warn_of_loss(piece.source, {name: count / samples for name, count in missing.items()})


def _even_frames(pieces: Iterable[Recording], index: int) -> Iterator[Frame]:
    """All but the last are one batch long, so that replays which run side by side stay in step."""
    parts, room = list[dict[str, Floats]](), BATCH_SAMPLES
    for piece in pieces:
        start = 0
        while start < len(piece):
            stop = min(len(piece), start + room)
            parts.append({name: values[start:stop] for name, values in piece.channels.items()})
            room, start = room - (stop - start), stop
            if not room:
                yield _frame(index, parts)
                parts, room, index = [], BATCH_SAMPLES, index + BATCH_SAMPLES
    if parts:
        yield _frame(index, parts)


def _frame(index: int, parts: list[dict[str, Floats]]) -> Frame:
    if len(parts) == 1:
        return Frame(index, parts[0])
    return Frame(index, {name: np.concatenate([part[name] for part in parts]) for name in parts[0]})


def _warn_of_loss(source: str, shares: dict[str, float]) -> None:
    if lossy := [f"{100 * share:.3g} % of {name}" for name, share in shares.items() if share >= NOTABLE_LOSS]:
        warnings.warn(f"{source}: values are missing: {', '.join(lossy)}", DataWarning, stacklevel=3)

"""From time stamps, however rounded, jittered or interrupted, to a sample rate and a uniform grid."""

import math
from dataclasses import dataclass

import numpy as np

from twin.errors import InputError
from twin.readers.table import warn
from twin.signals import Floats, Integers

SHORTEST_STEP = 1e-15
CACHED_STAMPS = 1 << 15
MAX_WANDER = 0.01
"""How far stamps may stray from an even spacing, as a share of the time that they cover."""


@dataclass(frozen=True)
class Grid:
    step: float
    """In the unit of the stamps."""
    doubt: float
    """Relative uncertainty of the step."""
    rows: Integers | None
    """Each stamp's place; None where they simply follow each other."""


@dataclass(frozen=True)
class _Lines:
    """Parallel straight lines through the runs of stamps between breaks."""

    step: float
    doubt: float
    wander: float
    skipped: Floats
    """Samples missing at each break."""


def find_grid(stamps: Floats, expected_step: float | None = None) -> Grid:
    """The grid of two or more stamps that never fall. `expected_step` decides between two readings."""
    if grid := _flawless_grid(stamps):
        return grid
    ticks = np.diff(stamps)
    breaks = _suspect_breaks(ticks)
    breaks = _without_rounding_beats(stamps, ticks, breaks, expected_step)
    lines = _fit_lines(stamps, breaks)
    while not (real := lines.skipped > 0).all():  # the others were late stamps, which the next made up for
        breaks = breaks[real]
        lines = _fit_lines(stamps, breaks)
    ticks[breaks - 1] = 0
    if lines.wander > max(5 * ticks.max(), MAX_WANDER * lines.step * len(stamps)):
        raise InputError(
            f"its samples are not evenly spaced: the times stray by {lines.wander / lines.step:.0f} samples "
            "from any one rate. Resample it, or split it where the rate changes"
        )
    if not len(breaks):
        return Grid(lines.step, lines.doubt, None)
    strides = np.ones(len(stamps), np.int64)
    strides[0] = 0
    strides[breaks] += np.minimum(lines.skipped, 2**62 // len(breaks)).astype(np.int64)
    return Grid(lines.step, lines.doubt, np.cumsum(strides, out=strides))


def roundest_rate(rate_hz: float, doubt: float) -> float:
    """The rate that someone would have set, among those that the stamps allow."""
    step_penalty = 1.5 if rate_hz > 1 else -1.5  # fast samples are set as a rate, slow ones as an interval
    candidates = [(0.25, 2.0 ** round(math.log2(rate_hz))), (99, rate_hz)]
    for digits in range(12):
        candidates.append((digits, float(f"{rate_hz:.{digits}e}")))
        candidates.append((digits + step_penalty, 1 / float(f"{1 / rate_hz:.{digits}e}")))
    return next(rate for _, rate in sorted(candidates) if abs(rate / rate_hz - 1) <= doubt)


def rate_of_step(step_s: float, error_s: float = 0.0) -> float | None:
    """The rate behind a stated interval, which was rounded by up to `error_s` or to single precision."""
    if not SHORTEST_STEP < step_s < 1 / SHORTEST_STEP:
        return None
    return roundest_rate(1 / step_s, max(min(error_s / step_s, 0.005), 1e-7))


def _flawless_grid(stamps: Floats) -> Grid | None:
    """The usual long file, in one pass through the cache: every stamp is near the line through the ends."""
    step = float(stamps[-1] - stamps[0]) / (len(stamps) - 1)
    if len(stamps) < 4 * CACHED_STAMPS or not step > SHORTEST_STEP:
        return None
    line, wander = step * np.arange(CACHED_STAMPS), 0.0
    for first in range(0, len(stamps), CACHED_STAMPS):
        block = stamps[first : first + CACHED_STAMPS]
        residual, expected = block - line[: len(block)], stamps[0] + first * step
        wander = max(wander, residual.max() - expected, expected - residual.min())
        if wander > 0.1 * step:
            return None
    return Grid(step, float(2 * wander / (step * len(stamps))) + 1e-9, None)


def _suspect_breaks(ticks: Floats) -> Integers:
    """Rows that come too long after the one before."""
    if ticks.all():
        step = np.quantile(ticks[:: len(ticks) // 50_000 * 2 + 1], 0.5, method="lower")
        step = ticks.mean(where=ticks < 1.5 * step)
        return np.flatnonzero(ticks > 1.5 * step) + 1
    # The clock is coarser than the samples, so a tick is worth as many steps as rows share a stamp.
    moves = np.flatnonzero(ticks)
    if not len(moves):
        raise InputError("its time column never advances")
    sharing = np.diff(moves, prepend=-1, append=len(ticks))
    sharing = np.maximum(sharing[:-1], sharing[1:])
    step = np.quantile(ticks[moves] / sharing, 0.5, method="lower")
    if len(moves) < 0.995 * len(ticks):
        return moves[ticks[moves] > (1.1 * sharing + 1) * step] + 1
    return moves[ticks[moves] > (sharing + 0.5) * step] + 1


def _without_rounding_beats(
    stamps: Floats, ticks: Floats, breaks: Integers, expected_step: float | None
) -> Integers:
    """800 Hz stamped in milliseconds ticks 1, 1, 1, 2: those long ticks are not lost samples."""
    finest = float(ticks.min())
    if len(breaks) < 8 or finest == 0 or abs(math.log10(finest) - round(math.log10(finest))) > 1e-3:
        return breaks
    if expected_step is not None and math.isclose(expected_step, finest, rel_tol=1e-3):
        return breaks
    longer = breaks[ticks[breaks - 1] > 2.5 * finest]
    lines = _fit_lines(stamps, longer)
    if lines.step < 1.01 * finest or lines.wander > 0.55 * finest:
        return breaks
    if expected_step is None:
        warn(
            "its times are rounded to about one sample, and were read as having no regular loss of samples; "
            "if they have, give the true rate with --rate"
        )
    return longer


def _fit_lines(stamps: Floats, breaks: Integers) -> _Lines:
    starts = np.concatenate([[0], breaks])
    lengths = np.diff(starts, append=len(stamps))
    middles = starts + (lengths - 1) / 2
    across = np.arange(len(stamps), dtype=float)
    across -= np.repeat(middles, lengths) if len(breaks) else middles
    residual = stamps - stamps[0]
    means = np.add.reduceat(residual, starts) / lengths
    residual -= np.repeat(means, lengths) if len(breaks) else means
    spread = np.einsum("i,i", across, across)
    step = float(np.einsum("i,i", across, residual) / spread)
    if not step > SHORTEST_STEP:
        raise InputError("its time column barely advances, so it gives no sample rate")
    across *= step
    residual -= across
    deviation = math.sqrt(np.einsum("i,i", residual, residual) / len(stamps))
    # Rounding errors are not independent, so allow a stamp's error over the longest run as well.
    doubt = deviation * (4 / math.sqrt(spread) + 1 / lengths.max()) / step + 1e-9
    skipped = np.rint(np.diff(means) / step - np.diff(middles))
    return _Lines(step, float(doubt), float(max(residual.max(), -residual.min())), skipped)

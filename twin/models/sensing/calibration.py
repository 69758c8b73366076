"""Looks for every fault in the healthy baseline, to learn how much of each is usual."""

from collections.abc import Sequence

import numpy as np

from twin.compute.threads import single_threaded
from twin.detect.faults.cues import LOWEST_LIMITS, PEAK, Cues
from twin.detect.faults.shapes import clipping
from twin.detect.faults.usual import SIZED_KINDS, Usual
from twin.models.dynamic.twin import DynamicTwin
from twin.models.protocol import BATCH_SAMPLES
from twin.models.sensing.crew import Crew, last_stretch, window_blocks
from twin.models.sensing.inquest import LEAST_NATS, Blame, blames_of
from twin.models.sensing.repairs import repairs
from twin.models.sensing.window import Window
from twin.signals import Floats

MOST_SAMPLES, PIECE_SAMPLES = 600_000, 8 * BATCH_SAMPLES
EVEN_WINDOWS, WORST_WINDOWS = 4, 6
CUE_MARGIN = 1.3
SLOW_SHARE, SLOW_GAIN = 0.25, 0.9
"""A channel with this share of its variance in slow trends is a level, not a vibration. A shift or a gain
is then what damage does to it, and only a flip is the sensor's."""


def _pieces(tables: Sequence[Floats], block_samples: int) -> list[Floats]:
    """Whole blocks, spread evenly over the baseline."""
    pieces = [
        table[first : first + PIECE_SAMPLES]
        for table in tables
        for first in range(0, len(table), PIECE_SAMPLES)
    ]
    every = -(-sum(map(len, pieces)) // MOST_SAMPLES)
    return [
        piece[: len(piece) - len(piece) % block_samples]
        for piece in pieces[::every]
        if len(piece) >= block_samples
    ]


def _slow_shares(pieces: list[Floats], samples: int, deviation: Floats) -> Floats:
    width = len(deviation)
    samples = max(1, min(samples, max(map(len, pieces)) // 8))
    parts = [piece[: len(piece) // samples * samples, :width].reshape(-1, samples, width) for piece in pieces]
    means = np.ma.masked_invalid(np.concatenate(parts)).mean(axis=1)
    return np.asarray(np.ma.filled(means.var(axis=0), 0) / deviation**2)


def learn_usual(twin: DynamicTwin, tables: Sequence[Floats], block_samples: int, rate_hz: float) -> Usual:
    """Cues are taken on much of the baseline. A few windows are examined, those with the highest cues too."""
    scaling, pieces = twin.stepper.scaling, _pieces(tables, block_samples)
    width = len(scaling.scale)
    length = block_samples * window_blocks(block_samples, width - scaling.inputs)
    places, rows, lowest = [], [], np.tile(LOWEST_LIMITS, (width, 1))
    for piece in pieces:
        state, cues = twin.start(), Cues.start(width)
        for first in range(0, len(piece), BATCH_SAMPLES):
            batch = np.array(piece[first : first + BATCH_SAMPLES], float, order="C")
            state, prediction = twin.advance(state, batch)
            cues, taken, _ = cues.advance(batch, prediction, block_samples, rate_hz, lowest)
            around = prediction.surroundings
            for end in range(block_samples, len(batch) + 1, block_samples):
                stop = min(len(piece), max(length, first + end + block_samples))
                places.append(
                    (piece[:stop][-length:, :width], around.coordinates[end - 1].copy() if around else None)
                )
            rows.append(taken)
    taken = np.concatenate(rows)
    excess = (taken / LOWEST_LIMITS).reshape(len(taken), -1)
    excess[:, PEAK :: len(LOWEST_LIMITS)] *= 1 + 9 * (excess[:, PEAK :: len(LOWEST_LIMITS)] > 1)
    worst = [int(excess[:, i].argmax()) for i in np.argsort(-excess.max(axis=0)) if excess[:, i].max() > 1]
    even = np.linspace(0, len(places), EVEN_WINDOWS + 2).astype(int)[1:-1].tolist()
    sizes, colours, crew = np.zeros((width, len(SIZED_KINDS))), [], Crew(twin, rate_hz)
    for place in dict.fromkeys([*even, *list(dict.fromkeys(worst))[:WORST_WINDOWS]]):
        table, coordinates = places[place]
        table = (table - scaling.offset) / scaling.scale
        bench = crew.bench(np.ones(width, bool), coordinates)
        if bench is None or (values := last_stretch(bench, table)) is None:
            continue
        with single_threaded():
            window = Window(bench, values)
            seen = [
                blame
                for each in repairs(window)
                if each.nats > LEAST_NATS
                for blame in blames_of(each, each.nats)
            ]
        colours.append(window.colour_nats)
        seen += [Blame("clipped", (i,), 0, clipping(table[:, i])[0]) for i in range(width)]
        for blame in seen:
            where = (blame.channels[0], SIZED_KINDS.index(blame.kind))
            sizes[where] = max(sizes[where], blame.extent)
    slow = _slow_shares(pieces, length, scaling.scale) > SLOW_SHARE
    sizes[slow, SIZED_KINDS.index("drift")], sizes[slow, SIZED_KINDS.index("gain")] = np.inf, SLOW_GAIN
    limits = np.maximum(lowest, CUE_MARGIN * taken.max(axis=0))
    return Usual(limits, sizes, float(np.median(colours or [0])))

"""Keeps a bounded sample of any number of recordings, in long unbroken pieces."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from twin.baselines.choosing import Traits, choose
from twin.fitting.roles import Roles
from twin.signals import Recording

FEWEST_PIECES = 16
SLACK = 1.25
"""So many times the budget is held before the next choice is made."""


class Limits(NamedTuple):
    samples: int
    values: int
    piece_samples: int

    def samples_of(self, channels: int) -> int:
        return min(self.samples, self.values // channels)

    def piece_of(self, channels: int) -> int:
        return min(self.piece_samples, self.samples_of(channels) // FEWEST_PIECES)


@dataclass
class _Piece:
    number: int
    first: int
    recording: Recording
    traits: Traits | None = None


class Sampler:
    """While everything fits within the limits, everything is kept."""

    def __init__(self, roles: Roles, recordings: int, limits: Limits) -> None:
        self._roles, self._pieces, self._held = roles, list[_Piece](), 0
        self._length = limits.piece_of(len(roles.channels))
        self._lengths, self._weights = np.full(recordings, np.nan), np.ones(recordings)
        self.budget, self.seen = limits.samples_of(len(roles.channels)), 0

    def add(self, number: int, pieces: Iterable[Recording], weight: float = 1.0) -> None:
        """A recording's consecutive pieces. Its `weight` is how much time each sample counts for."""
        self._lengths[number], self._weights[number] = 0, weight
        for piece in pieces:
            edges = np.linspace(0, len(piece), max(1, len(piece) // self._length) + 1).astype(int)
            for start, stop in pairwise(edges.tolist()):
                part = replace(
                    piece,
                    channels={
                        name: np.array(each[start:stop], float) for name, each in piece.channels.items()
                    },
                    start_s=piece.start_s + start / (piece.rate_hz or np.inf),
                    rows=None,
                )
                self._pieces.append(_Piece(number, int(self._lengths[number]), part))
                self._lengths[number] += len(part)
                self._held, self.seen = self._held + len(part), self.seen + len(part)
                if self._held > SLACK * self.budget:
                    self._thin()

    def take(self) -> list[tuple[int, Recording]]:
        """Each unbroken run with its recording's number, in order."""
        if self._held > self.budget:
            self._thin()
        runs: list[list[_Piece]] = []
        for piece in sorted(self._pieces, key=lambda piece: (piece.number, piece.first)):
            last = runs[-1][-1] if runs else None
            if last and (last.number, last.first + len(last.recording)) == (piece.number, piece.first):
                runs[-1].append(piece)
            else:
                runs.append([piece])
        self._pieces = []
        return [_joined(runs.pop()) for _ in range(len(runs))][::-1]

    def _thin(self) -> None:
        lengths = np.nan_to_num(self._lengths, nan=float(np.nanmean(self._lengths))) * self._weights
        starts, pieces = np.cumsum(lengths) - lengths, [each for each in self._pieces if len(each.recording)]
        sizes = np.array([len(piece.recording) for piece in pieces])
        numbers, firsts = np.array([(piece.number, piece.first) for piece in pieces]).T
        traits = []
        for piece in pieces:
            piece.traits = piece.traits or Traits.of(piece.recording, self._roles)
            traits.append(piece.traits)
        times = starts[numbers] + (firsts + sizes / 2) * self._weights[numbers]
        chosen = choose(times, traits, sizes, self.budget)
        self._pieces, self._held = [pieces[place] for place in chosen], int(sizes[chosen].sum())


def _joined(run: list[_Piece]) -> tuple[int, Recording]:
    first = run[0].recording
    if len(run) == 1:
        return run[0].number, first
    channels = {
        name: np.concatenate([each.recording.channels[name] for each in run]) for name in first.channels
    }
    return run[0].number, replace(first, channels=channels)

"""A twin's pictures, thinned to the most telling of each stretch. static/picture.js reads this layout."""

from base64 import b64encode
from typing import Any, NamedTuple

import numpy as np

from twin.outputs.decimation import picture_peak
from twin.outputs.timed import TimedReport
from twin.signals import Axis, Floats, Picture

_STEPS, _MISSING = 127, -128


class Shot(NamedTuple):
    merit: float
    time_s: float
    peak: float
    place: str
    cells: bytes
    """Signed bytes, in 127ths of the peak."""
    readings: Floats
    """(measured/mean/low/high, outputs) at the end of the block."""

    @classmethod
    def of(cls, picture: Picture, peak: float, merit: float, time_s: float, readings: Floats) -> "Shot":
        steps = np.where(np.isfinite(picture.values), picture.values / (peak or 1) * _STEPS, _MISSING)
        return cls(merit, time_s, peak, picture.place, steps.round().astype(np.int8).tobytes(), readings)

    def shown(self) -> dict[str, Any]:
        return {
            "time_s": self.time_s,
            "peak": self.peak,
            "place": self.place,
            "cells": b64encode(self.cells).decode(),
            "readings": [[float(f"{value:.5g}") for value in each] for each in self.readings.T.tolist()],
        }


class Reel:
    """Of a signed field the worst picture has the largest value; of a map, the highest health score."""

    def __init__(self, outputs: int, block_samples: int, blocks_per_shot: int = 1) -> None:
        self._outputs, self._block_samples = outputs, block_samples
        self._blocks_per_shot = blocks_per_shot
        self._shots: dict[int, Shot] = {}
        self._latest: tuple[Picture, Shot] | None = None

    def add(self, timed: TimedReport) -> None:
        report, trace = timed.report, timed.report.trace
        for picture in report.pictures:
            block, peak = int(np.searchsorted(report.ends, picture.index)), picture_peak(picture)
            merit = peak if picture.signed else float(np.fmax(report.score[block], 0))
            parts = trace.measured, trace.mean, trace.low, trace.high
            readings = np.array([part[block, -1, : self._outputs] for part in parts])
            shot = Shot.of(picture, peak, merit, timed.time_of(picture.index), readings)
            self._keep((picture.index - 1) // self._block_samples // self._blocks_per_shot, shot)
            self._latest = picture, shot

    def forget(self, kept_shots: int) -> None:
        self._shots = dict(list(self._shots.items())[-kept_shots:])

    def shrink(self, budget_bytes: int) -> None:
        """Lengthen the stretches until the shots fit."""
        while self._latest and len(self._shots) > max(2, budget_bytes // self._shot_bytes(self._latest[1])):
            shots, self._shots = self._shots, {}
            self._blocks_per_shot *= 2
            for stretch, shot in shots.items():
                self._keep(stretch // 2, shot)

    def view(self, every_shot: bool) -> dict[str, Any] | None:
        """`shots` ends with the latest, and has only that one unless `every_shot`."""
        if not self._latest:
            return None
        picture, latest = self._latest
        earlier = [shot for shot in self._shots.values() if every_shot and shot is not latest]
        return {
            "title": picture.title,
            "unit": picture.unit,
            "signed": picture.signed,
            "rows": _axis(picture.rows),
            "columns": _axis(picture.columns),
            "sensors": [(name, float(row), float(column)) for name, row, column in picture.sensors],
            "peak": max(shot.peak for shot in (*self._shots.values(), latest)),
            "worst": max(reversed(self._shots.values()), key=lambda shot: shot.merit).shown(),
            "shots": [shot.shown() for shot in (*earlier, latest)],
        }

    def _keep(self, stretch: int, shot: Shot) -> None:
        if stretch not in self._shots or shot.merit >= self._shots[stretch].merit:
            self._shots[stretch] = shot

    @staticmethod
    def _shot_bytes(shot: Shot) -> int:
        return len(shot.cells) + shot.readings.nbytes + 100


def _axis(axis: Axis) -> dict[str, Any]:
    return {"name": axis.name, "unit": axis.unit, "ticks": axis.ticks.tolist()}

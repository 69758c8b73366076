"""A panel on a rig: heaters that change their powers, surroundings that drift, and what is logged."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from simulators.panel.body import Body, Disbond, Modes
from twin.mechanics.panel_file import Panel, read_panel
from twin.signals import Floats, Frame, Recording

DESCRIPTION = Path(__file__).with_name("panel.toml")
OFF_SHARE = 0.25
POWER_NOISE = 0.002
"""Of full power."""
DRIFT_PERIODS_S = np.array([86_400, 11_000, 3_700, 900])
DRIFT_K = np.array([[2.0, 0.7, 0.3, 0.1], [2.0, 1.0, 0.5, 0.3]])
"""The amplitudes at those periods: of the frame, then of the air."""
ROOM_C = 22.0
PIECE_SAMPLES = 4096


def reference_panel() -> Panel:
    return read_panel(DESCRIPTION)


@dataclass(frozen=True)
class PanelRun:
    body: Body
    seed: int = 0
    disbond: Disbond | None = None
    onset_s: float = 0.0
    rate_hz: float = 1.0
    full_power_w: float = 8.0
    hold_s: float = 450.0
    """The heaters keep a pattern for this long, give or take a third."""
    heating: Callable[[Floats], Floats] | None = None
    """In place of random patterns: from times (s) to powers (W) as (times, heaters)."""
    surroundings: Callable[[Floats], Floats] | None = None
    """In place of the usual drift: from times to the frame's and the air's temperature, as (times, 2)."""

    def record(self, seconds: float) -> Recording:
        (frame,) = self.frames(seconds, round(seconds * self.rate_hz))
        return Recording(frame.channels, self.rate_hz, source="the simulated panel")

    def frames(self, seconds: float, samples: int) -> Iterator[Frame]:
        """The values do not depend on `samples`, the length of a frame."""
        names, pieces = self.body.panel.channels, self._pieces()
        total, waiting = np.round(seconds * self.rate_hz), np.zeros((0, len(names)))
        for index in itertools.takewhile(lambda first: first < total, itertools.count(0, samples)):
            count = int(min(samples, total - index))
            if (lacking := count - len(waiting)) > 0:
                waiting = np.vstack([waiting, *itertools.islice(pieces, -(-lacking // PIECE_SAMPLES))])
            yield Frame(index, dict(zip(names, waiting[:count].T, strict=True)))
            waiting = waiting[count:]

    def _pieces(self) -> Iterator[Floats]:
        body, step_s = self.body, 1 / self.rate_hz
        patterns, drift, noise = np.random.default_rng(self.seed).spawn(3)
        surroundings, schedule = self.surroundings or _drift(drift), self._schedule(patterns)
        modes, amplitudes = body.healthy, None
        onset = round(self.onset_s * self.rate_hz) if self.disbond else -1
        for first in itertools.count(0, PIECE_SAMPLES):
            times_s = (first + np.arange(PIECE_SAMPLES)) * step_s
            powers_w = self.heating(times_s) if self.heating else np.array([next(schedule) for _ in times_s])
            frame_c, air_c = surroundings(times_s).T
            # Seen from the frame, warm air and a cooling frame both heat the panel evenly.
            even_w = body.specimen.problem.loss * body.area_m2 * (air_c - frame_c)
            even_w -= body.capacity_j_k * (frame_c - surroundings(times_s - step_s)[:, 0]) / step_s
            inputs_w, rises_k = np.column_stack([powers_w, even_w]), []
            amplitudes = inputs_w[0] @ modes.drive if amplitudes is None else amplitudes
            cuts = [onset - first] if 0 <= onset - first < PIECE_SAMPLES else []
            for is_damaged, part in enumerate(np.split(inputs_w, cuts)):
                if is_damaged and self.disbond:
                    modes = body.with_disbond(self.disbond)
                    amplitudes = body.carried_over(amplitudes, body.healthy, modes)
                history = _step(modes, amplitudes, part, step_s)
                amplitudes = history[-1]
                rises_k.append(history[1:] @ modes.readings)
            readings_c = np.vstack(rises_k) + frame_c[:, None] + body.offsets_k
            yield np.hstack(
                [
                    noise.normal(powers_w, POWER_NOISE * self.full_power_w),
                    noise.normal(readings_c, body.noise_k),
                ]
            )

    def _schedule(self, rng: np.random.Generator) -> Iterator[Floats]:
        """Each sample's powers."""
        heaters = len(self.body.panel.heaters)
        while True:
            powers_w = self.full_power_w * rng.uniform(0.3, 1, heaters) * (rng.random(heaters) > OFF_SHARE)
            if powers_w.any():
                yield from itertools.repeat(
                    powers_w, 1 + int(self.hold_s * self.rate_hz * rng.uniform(2 / 3, 4 / 3))
                )


def _drift(rng: np.random.Generator) -> Callable[[Floats], Floats]:
    phases = rng.uniform(0, 2 * np.pi, (2, len(DRIFT_PERIODS_S)))

    def temperatures_c(times_s: Floats) -> Floats:
        waves = np.sin(2 * np.pi * times_s[:, None, None] / DRIFT_PERIODS_S + phases)
        return np.asarray(ROOM_C + (waves * DRIFT_K).sum(axis=2))

    return temperatures_c


def _step(modes: Modes, start: Floats, inputs_w: Floats, step_s: float) -> Floats:
    """The amplitudes at the start, and after each step. Passes that double their reach stand for the loop."""
    kept = np.exp(-modes.rates_hz * step_s)
    history = np.vstack([start, (1 - kept) * (inputs_w @ modes.drive)])
    for reach in (1 << doublings for doublings in range(len(inputs_w).bit_length())):
        history[reach:] += kept**reach * history[:-reach]
    return history

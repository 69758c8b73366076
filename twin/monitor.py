"""Frames in, findings out: the one path for live data and for replay."""

from dataclasses import replace
from typing import Any

import numpy as np

from twin import storage
from twin.compute.threads import single_threaded
from twin.errors import InputError
from twin.findings import Gap, Kind, Report, Trace
from twin.models import Model
from twin.models.judging import Judge, MonitorState
from twin.models.protocol import BATCH_SAMPLES
from twin.signals import Floats, Frame

FORMAT, FORMAT_VERSION = "twin checkpoint", 4
LONGEST_FILLED_GAP_SAMPLES = 32_768
"""A gap's first samples pass through as missing values. By then the state has stopped changing."""
SEAM_SAMPLES, SEAM_POWER = 64, 2.0


class Monitor:
    """Follows one asset. Any chunking, and any restart from a checkpoint, give the same findings."""

    def __init__(self, model: Model, checkpoint: bytes | None = None) -> None:
        self.model = model
        self._judge, self._channels = Judge(model), dict.fromkeys(model.channels).keys()
        if checkpoint is None:
            self.state = self._judge.start()
        else:
            self.state = storage.decode(MonitorState, checkpoint, FORMAT, FORMAT_VERSION)
            if self.state.fingerprint != model.fingerprint:
                raise InputError("the checkpoint belongs to another model")
            if fault := self.state.fault:
                self.state = replace(
                    self.state, roster=self._judge.keeper.resumed(fault, self.state.runs), fault=None
                )

    @property
    def next_index(self) -> int | None:
        return self.state.next_index

    @property
    def open_kinds(self) -> frozenset[Kind]:
        is_open: dict[Kind, bool] = {
            "damage": bool(self.state.rule and self.state.rule.clearing_blocks)
            or bool(self.state.watch and self.state.watch.is_open),
            "sensor-fault": bool(self.state.roster and self.state.roster.named.any()),
            "outside-calibration": self.state.overload.is_open,
        }
        return frozenset(kind for kind in is_open if is_open[kind])

    def checkpoint(self) -> bytes:
        return storage.encode(self.state, FORMAT, FORMAT_VERSION)

    def feed(self, frame: Frame | Any) -> Report:
        """Samples already seen are dropped, and a jump in the index is a gap.

        A data frame, a mapping or an array (samples, model.channels) continues where the stream stands.
        """
        if not isinstance(frame, Frame):
            frame = Frame.of(frame, self.model.channels, self.next_index or 0)
        table, state, block = self._table(frame), self.state, self.model.block_samples
        if not len(table):
            return self._nothing()
        reports, expected = list[Report](), state.next_index
        position = frame.index // block * block if expected is None else expected
        if (missing := frame.index - position) > 0:
            filled = min(missing, LONGEST_FILLED_GAP_SAMPLES + missing % block)
            state = self._take(state, np.full((filled, table.shape[1]), np.nan), position, reports)
            position = frame.index
        self.state = self._take(state, table[position - frame.index :], position, reports)
        report = Report.joined(reports or [self._nothing()])
        return report if expected is None or missing <= 0 else replace(report, gaps=(Gap(expected, missing),))

    def end_flight(self) -> None:
        """The asset was switched off: its twin starts again, while the evidence and the alarms stay."""
        remainder = np.full_like(self.state.remainder, np.nan)
        self.state = replace(self.state, twin=self.model.twin.start(), remainder=remainder)

    def continues(self, frame: Frame) -> bool:
        """Whether these samples could follow the last ones with nothing in between. Changes nothing."""
        table = self.model.sensors.plausible(
            np.concatenate([self.state.remainder, self._table(frame)[:SEAM_SAMPLES]])
        )
        if len(table) == len(self.state.remainder):
            return True
        assert self.state.roster
        prediction = self._judge.keeper.advance_twin(self.state.roster, self.state.twin, table)[1]
        residual = prediction.residual[len(self.state.remainder) :]
        return bool(np.mean(residual**2) < SEAM_POWER)

    def _table(self, frame: Frame) -> Floats:
        """The model's channels as columns, in its units."""
        channels, wiring = frame.channels, self.model.wiring
        if channels.keys() != self._channels:
            channels = wiring.adapt(channels, {})
        found = [channels.get(name) for name in self._channels]
        shapes = {np.shape(values) for values in found if values is not None}
        if not shapes:
            raise InputError(f"the frame has none of the model's channels ({', '.join(self.model.channels)})")
        if len(shapes) > 1 or len(shape := shapes.pop()) != 1:
            raise InputError("the frame's channels must be equally long lists of numbers")
        table = np.empty((shape[0], len(found)))
        for column, values in enumerate(found):
            table[:, column] = np.nan if values is None else values
        return wiring.physical(table)

    def _take(self, state: MonitorState, table: Floats, index: int, reports: list[Report]) -> MonitorState:
        """Judge each block that `table`, which starts at `index`, completes."""
        end, index = index + len(table), index - len(state.remainder)
        if len(state.remainder):
            table = np.concatenate([state.remainder, table])
        first, whole = 0, len(table) - len(table) % self.model.block_samples
        while first < whole:
            with single_threaded():
                batch = table[first : min(whole, first + BATCH_SAMPLES)]
                state, report = self._judge.advance(state, batch, index + first)
            first = int(report.ends[-1]) - index
            reports.append(report)
        if state.next_index == end:
            return state
        return replace(state, next_index=end, remainder=table[whole:].copy())

    def _nothing(self) -> Report:
        names = self._judge.names
        trace = Trace(names, *np.zeros((4, 0, self.model.block_samples, len(names))))
        return Report(np.zeros(0, int), np.zeros(0, bool), np.zeros(0), np.zeros(0), trace, (), (), ())

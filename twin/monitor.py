"""Frames in, findings out: the one path for live data and for replay."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import special

from twin import storage
from twin.detect.observation import Blocks, Pending
from twin.detect.persistence import Persistence
from twin.detect.rule import Judgement, RuleState
from twin.detect.sensors import Runs
from twin.detect.table import Table
from twin.errors import InputError
from twin.findings import Finding, Gap, Kind, Report, Spectrum, Trace
from twin.models import Model
from twin.models.conditions import overloads, sensor_faults
from twin.models.dynamic.stepper import TwinState
from twin.models.fleet.twin import FleetState
from twin.models.multiscale.panel.twin import PanelState
from twin.models.protocol import BATCH_SAMPLES, Twin
from twin.signals import Floats, Frame, Integers, Mask, Picture, Prediction

FORMAT, FORMAT_VERSION = "twin checkpoint", 3
LONGEST_FILLED_GAP_SAMPLES = 32_768
"""A gap's first samples pass through as missing values. By then the state has stopped changing."""
FAULT_BLOCKS, OVERLOAD_BLOCKS = 8, 16
SEAM_SAMPLES, SEAM_POWER = 64, 2.0


@dataclass(frozen=True)
class MonitorState:
    fingerprint: str
    next_index: int | None
    remainder: Floats
    """The samples after the last whole block."""
    runs: Runs
    twin: TwinState | FleetState | PanelState
    pending: Pending | None
    rule: RuleState | None
    fault: Persistence
    overload: Persistence


class Monitor:
    """Follows one asset. Any chunking, and any restart from a checkpoint, give the same findings."""

    def __init__(self, model: Model, checkpoint: bytes | None = None) -> None:
        self.model = model
        self._twin: Twin = model.twin
        if checkpoint is None:
            width = len(model.channels)
            parts = (
                Runs.start(len(model.sensors.mean)),
                self._twin.start(),
                model.observer.start() if model.observer else None,
                model.rule.start() if model.rule else None,
            )
            counters = (Persistence(FAULT_BLOCKS), Persistence(OVERLOAD_BLOCKS))
            self.state = MonitorState(model.fingerprint, None, np.zeros((0, width)), *parts, *counters)
        else:
            self.state = storage.decode(MonitorState, checkpoint, FORMAT, FORMAT_VERSION)
            if self.state.fingerprint != model.fingerprint:
                raise InputError("the checkpoint belongs to another model")

    @property
    def next_index(self) -> int | None:
        return self.state.next_index

    @property
    def open_kinds(self) -> frozenset[Kind]:
        is_open: dict[Kind, bool] = {
            "damage": bool(self.state.rule and self.state.rule.clearing_blocks),
            "sensor-fault": self.state.fault.is_open,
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
        reports, gaps = list[Report](), list[Gap]()
        if not len(table):
            return self._nothing()
        position = frame.index // block * block if state.next_index is None else state.next_index
        if state.next_index is not None and frame.index > position:
            gaps.append(Gap(position, frame.index - position))
        if (missing := frame.index - position) > 0:
            filled = min(missing, LONGEST_FILLED_GAP_SAMPLES + missing % block)
            state = self._take(state, np.full((filled, table.shape[1]), np.nan), position, reports)
            position = frame.index
        state = self._take(state, table[position - frame.index :], position, reports)
        self.state = state
        return replace(Report.joined(reports or [self._nothing()]), gaps=tuple(gaps))

    def end_flight(self) -> None:
        """The asset was switched off: its twin starts again, while the evidence and the alarms stay."""
        remainder = np.full_like(self.state.remainder, np.nan)
        self.state = replace(self.state, twin=self._twin.start(), remainder=remainder)

    def continues(self, frame: Frame) -> bool:
        """Whether these samples could follow the last ones with nothing in between. Changes nothing."""
        table = self.model.sensors.plausible(
            np.concatenate([self.state.remainder, self._table(frame)[:SEAM_SAMPLES]])
        )
        if len(table) == len(self.state.remainder):
            return True
        residual = self._twin.advance(self.state.twin, table)[1].residual[len(self.state.remainder) :]
        return bool(np.mean(residual**2) < SEAM_POWER)

    def _table(self, frame: Frame) -> Floats:
        """The model's channels as columns, in its units."""
        channels, wiring = frame.channels, self.model.wiring
        if channels.keys() != set(self.model.channels):
            channels = wiring.adapt(channels, {})
        found = [channels.get(name) for name in self.model.channels]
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
        table = np.concatenate([state.remainder, table])
        whole = len(table) - len(table) % self.model.block_samples
        for first in range(0, whole, BATCH_SAMPLES):
            state, report = self._judge(
                state, table[first : min(whole, first + BATCH_SAMPLES)], index + first
            )
            reports.append(report)
        return replace(state, next_index=end, remainder=table[whole:].copy())

    def _judge(self, state: MonitorState, table: Floats, index: int) -> tuple[MonitorState, Report]:
        model, block = self.model, self.model.block_samples
        ends = index + block * np.arange(1, len(table) // block + 1)
        runs, screened, dead = model.sensors.screen(state.runs, table)
        twin, prediction = self._twin.advance(state.twin, screened)
        blocks = Blocks.of(prediction, block)
        state, judged, judgement, spectra = self._verdicts(state, blocks, ends)
        if prediction.idle is not None:
            dead &= ~prediction.idle[:, None]
        # Without a baseline the outputs are only for show.
        dead[:, len(model.inputs) :] &= model.rule is not None
        fault, faults = sensor_faults(model, state.fault, screened, dead, ends)
        overload, outside = overloads(model, state.overload, blocks, prediction, dead, ends)
        pictures = _pictures(prediction, index, ends)
        values = (prediction.measured, prediction.mean, prediction.low, prediction.high)
        trace = Trace(
            model.outputs + model.twin.derived, *(part.reshape(len(ends), block, -1) for part in values)
        )
        findings = sorted(
            [*(_placed(each, pictures) for each in judgement.findings), *faults, *outside],
            key=lambda finding: finding.index,
        )
        wear = tuple(flight.shifted(index) for flight in prediction.wear)
        report = Report(
            ends,
            judged,
            judgement.score,
            judgement.rarity_hours,
            trace,
            spectra,
            tuple(findings),
            (),
            pictures,
            wear,
        )
        return replace(state, runs=runs, twin=twin, fault=fault, overload=overload), report

    def _verdicts(
        self, state: MonitorState, blocks: Blocks, ends: Integers
    ) -> tuple[MonitorState, Mask, Judgement, tuple[Spectrum, ...]]:
        observer, rule = self.model.observer, self.model.rule
        if not (observer and rule and state.pending and state.rule):
            unknown = np.full(len(ends), np.nan)
            return state, np.zeros(len(ends), bool), Judgement(unknown, unknown, []), ()
        pending, judged, tables = observer.observe(state.pending, blocks)
        after, judgement = rule.judge(state.rule, judged, tables, ends)
        spectra = _spectra(tables.get("KS STFT"), observer.spectral.frequencies_hz(self.model.rate_hz), ends)
        return replace(state, pending=pending, rule=after), judged, judgement, spectra

    def _nothing(self) -> Report:
        names = self.model.outputs + self.model.twin.derived
        trace = Trace(names, *np.zeros((4, 0, self.model.block_samples, len(names))))
        return Report(np.zeros(0, int), np.zeros(0, bool), np.zeros(0), np.zeros(0), trace, (), (), ())


def _spectra(cells: Table | None, frequencies_hz: Floats, ends: Integers) -> tuple[Spectrum, ...]:
    if cells is None:
        return ()
    p_values = 2 * special.ndtr(-np.abs(cells.features)).reshape(len(cells.blocks), -1, len(frequencies_hz))
    return tuple(
        Spectrum(int(end), frequencies_hz, p) for end, p in zip(ends[cells.blocks], p_values, strict=True)
    )


def _pictures(prediction: Prediction, index: int, ends: Integers) -> tuple[Picture, ...]:
    if prediction.picture is None:
        return ()
    drawn = ((prediction.picture(end - 1 - index), end) for end in ends.tolist())
    return tuple(replace(picture, index=end) for picture, end in drawn if picture)


def _placed(finding: Finding, pictures: tuple[Picture, ...]) -> Finding:
    """A damage alarm, with the place that the twin suspects at that moment."""
    places = [each.place for each in pictures if each.index == finding.index and each.place]
    if finding.change == "cleared" or not places:
        return finding
    return replace(finding, message=f"{places[0]}: {finding.message}")

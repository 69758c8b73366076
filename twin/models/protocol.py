"""What the monitor asks of every kind of twin."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Protocol

from twin.detect.baseline import Calibration, Setting, calibrate
from twin.detect.blocks import Blocks
from twin.signals import Floats, Prediction, Sensitivity

BATCH_SAMPLES = 8192
"""Stepped at a time: enough to spread Python's overhead, few enough to stay in the cache."""
KEPT_BYTES = 64e6
"""A calibration goes through its baseline twice. One whose blocks take more than this is stepped twice."""


class Twin(Protocol):
    @property
    def derived(self) -> tuple[str, ...]:
        """Channels that a Prediction has after the outputs."""

    @property
    def derived_unit(self) -> str: ...

    @property
    def virtual(self) -> tuple[str, ...]: ...

    @property
    def sensitivities(self) -> tuple[Sensitivity, ...]: ...

    def start(self) -> Any: ...

    def advance(self, state: Any, table: Floats) -> tuple[Any, Prediction]:
        """`table` is (samples, channels), with NaN where a value is missing. Changes nothing."""


def predictions(twin: Twin, tables: Iterable[Floats], block_samples: int) -> Iterator[Prediction]:
    """For the whole blocks of each recording, from a fresh start."""
    for table in tables:
        state, whole = twin.start(), len(table) - len(table) % block_samples
        for first in range(0, whole, BATCH_SAMPLES):
            state, prediction = twin.advance(state, table[first : min(whole, first + BATCH_SAMPLES)])
            yield prediction


def calibrate_on(
    twin: Twin,
    tables: Sequence[Floats],
    setting: Setting,
    false_alarm_hours: float,
    *watchers: Callable[[Prediction, Blocks], None],
) -> Calibration:
    """The detector for this twin, from healthy recordings. The watchers see each prediction once."""
    block, kept = setting.block_samples, list[Blocks]()
    count = sum(map(len, tables)) // block

    def first_pass() -> Iterator[Blocks]:
        for prediction in predictions(twin, tables, block):
            blocks = Blocks.of(prediction, block)
            for watch in watchers:
                watch(prediction, blocks)
            if count * blocks.bytes_each <= KEPT_BYTES:
                kept.append(blocks)
            yield blocks

    def second_pass() -> Iterator[Blocks]:
        yield from kept or (Blocks.of(each, block) for each in predictions(twin, tables, block))

    return calibrate(first_pass(), second_pass(), setting, count, false_alarm_hours)

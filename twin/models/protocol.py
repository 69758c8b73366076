"""What the monitor asks of every kind of twin."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Protocol

from twin.detect.baseline import Calibration, Setting, calibrate
from twin.detect.blocks import Blocks
from twin.signals import Floats, Prediction, Sensitivity

BATCH_SAMPLES = 8192
"""Stepped at a time: enough to spread Python's overhead, few enough to stay in the cache."""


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
    twin: Twin, tables: Sequence[Floats], setting: Setting, false_alarm_hours: float
) -> Calibration:
    """The detector for this twin, from healthy recordings."""
    block = setting.block_samples
    first, second = ((Blocks.of(each, block) for each in predictions(twin, tables, block)) for _ in range(2))
    return calibrate(first, second, setting, sum(map(len, tables)) // block, false_alarm_hours)

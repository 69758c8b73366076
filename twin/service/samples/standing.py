"""An asset's conditions, such as its temperature: each value stands until the next."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from twin.alarms.wording import printable
from twin.signals import Floats
from twin.signals.standing import standing

FIRST_DUE_S, SECOND_DUE_S = 120.0, 3600.0
LATER_DUE_S, LATER_DUE_INTERVALS = 600.0, 5

_log = logging.getLogger(__name__)


@dataclass
class Condition:
    """Its times are seconds of samples, so they stand still while the stream does."""

    value: float | None = None
    """As it was sent."""
    quiet_s: float = 0.0
    interval_s: float | None = None
    """Between its last two values."""

    @property
    def is_overdue(self) -> bool:
        if self.value is None:
            return self.quiet_s > FIRST_DUE_S
        if self.interval_s is None:
            return self.quiet_s > SECOND_DUE_S
        return self.quiet_s > max(LATER_DUE_S, LATER_DUE_INTERVALS * min(self.interval_s, SECOND_DUE_S))

    def hear(self, values: Floats, rate_hz: float) -> None:
        if not len(found := np.flatnonzero(np.isfinite(values))):
            self.quiet_s += len(values) / rate_hz
            return
        if len(found) > 1:
            self.interval_s = int(found[-1] - found[-2]) / rate_hz
        elif self.value is not None:
            self.interval_s = self.quiet_s + int(found[0]) / rate_hz
        self.value, self.quiet_s = float(values[found[-1]]), (len(values) - int(found[-1])) / rate_hz


class Standing:
    def __init__(self, asset: str, conditions: Mapping[str, Condition], rate_hz: float) -> None:
        self._asset, self.conditions, self._rate_hz = asset, conditions, rate_hz
        self._told: set[str] = set()

    def filled(self, channels: Mapping[str, Floats]) -> dict[str, Floats]:
        """With a value of each condition at every sample, so that any stretch can be replayed alone."""
        filled = dict(channels)
        for name, condition in self.conditions.items():
            like = next(iter(channels.values()))
            sent = channels[name] if name in channels else np.full(len(like), np.nan)
            filled[name] = standing(sent, condition.value).astype(np.result_type(like, np.float32))
            condition.hear(sent, self._rate_hz)
            if not condition.is_overdue:
                self._told.discard(name)
            elif name not in self._told:
                self._told.add(name)
                _log.warning("%s: %s", self._asset, _complaint(name, condition))
        return filled

    @property
    def problems(self) -> list[str]:
        return [_complaint(name, each) for name, each in self.conditions.items() if each.is_overdue]


def _complaint(name: str, condition: Condition) -> str:
    if condition.value is None:
        return printable(f"no value of the condition {name} has come, and there is no verdict until one does")
    minutes = condition.quiet_s / 60
    return printable(f"the condition {name} has been silent for {minutes:,.0f} min; its last value stands")

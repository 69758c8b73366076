"""From values as they were sent to channels with units."""

from collections.abc import Callable

import numpy as np

from twin.signals import Floats, Frame
from twin.wire.settings import ChannelSettings, PayloadSettings

_AS_SENT = ChannelSettings()


class Scaling:
    def __init__(self, settings: PayloadSettings, name_of: Callable[[str], str]) -> None:
        self._settings, self._name_of = settings, name_of
        self.stated_units: dict[str, str] = {}
        """For each lane that has been heard; empty where its messages state none."""
        self.is_plain = not (settings.channels or settings.unit) and settings.scale == 1

    @property
    def units(self) -> dict[str, str]:
        if self.is_plain and not any(self.stated_units.values()):
            return {}
        units, settings = {}, self._settings
        for lane, stated in self.stated_units.items():
            own = settings.channels.get(lane, _AS_SENT)
            is_scaled = (own.scale or settings.scale) != 1
            if unit := own.unit or (is_scaled and settings.unit) or stated or settings.unit:
                units[self._name_of(lane)] = unit
        return units

    def applied(self, frame: Frame) -> Frame:
        channels: dict[str, Floats] = {}
        for lane, values in frame.channels.items():
            own = self._settings.channels.get(lane, _AS_SENT)
            if (scale := own.scale or self._settings.scale) != 1 or own.offset:
                values = scale * (values.astype(np.float64) - own.offset)
            channels[self._name_of(lane)] = values
        return Frame(frame.index, channels, frame.time_s)

"""What ties a fleet's field to a real aircraft: its channels, its tube, its gauges and its S-N curve."""

from dataclasses import dataclass, field

import numpy as np

from twin.mechanics.fatigue import SnCurve
from twin.mechanics.tube import Tube
from twin.signals import Floats

MICROSTRAIN = 1e6
GAUGE_UNIT = "um/m"
LOGGED_UNITS = {"airspeed": "m/s", "alpha": "rad", "beta": "rad"} | dict.fromkeys(
    ("roll_rate", "pitch_rate", "yaw_rate"), "rad/s"
)
LARGEST_IN_UNIT = {"rad": 3.2, "rad/s": 15.0}
"""Values beyond these are in degrees."""
GAUGE_FACTOR_ERROR = 0.005
"""As a standard deviation: foil gauges are sold to within 1 %."""


@dataclass(frozen=True)
class Condition:
    """A column of x: read from a channel or, without one, fixed somewhere from `low` to `high`."""

    name: str
    channel: str | None
    low: float
    high: float


@dataclass(frozen=True)
class Gauge:
    name: str
    position_m: float
    angle_deg: float
    direction_deg: float
    noise_microstrain: float


@dataclass(frozen=True)
class Spot:
    position_m: float
    angle_deg: float


@dataclass(frozen=True)
class Airframe:
    rate_hz: float
    conditions: tuple[Condition, ...]
    tube: Tube
    modulus_pa: Condition
    wall_m: Condition
    """Each is one of `conditions`, or a constant of its own."""
    gauges: tuple[Gauge, ...]
    curve: SnCurve | None
    hot_spots: tuple[Spot, ...]
    """If empty, the most stressed point of each half of the tube."""
    stress_concentration: float
    rest_stress_pa: float
    healthy_rates_hz: dict[str, float] = field(default_factory=dict)
    """Of a calibrated airframe: the slowest at which its healthy flights logged each channel."""

    @property
    def measured(self) -> tuple[Condition, ...]:
        return tuple(each for each in self.conditions if each.channel)

    @property
    def channels(self) -> tuple[str, ...]:
        return tuple(each.channel for each in self.conditions if each.channel)

    @property
    def units(self) -> dict[str, str]:
        """Of the gauges, and of the channels that have a flight log's names."""
        logged = {name: LOGGED_UNITS[name.lower()] for name in self.channels if name.lower() in LOGGED_UNITS}
        return logged | {gauge.name: GAUGE_UNIT for gauge in self.gauges}

    @property
    def gauge_noise_microstrain(self) -> Floats:
        return np.array([gauge.noise_microstrain for gauge in self.gauges])

    def gauge_rows(self, wall_m: float) -> Floats:
        """(gauges, field values), giving microstrain."""
        points = [(gauge.position_m, gauge.angle_deg, gauge.direction_deg) for gauge in self.gauges]
        if not points:
            return np.zeros((0, np.prod(self.tube.field_shape)))
        return MICROSTRAIN * self.tube.strain_rows(points, wall_m)

"""What every flight log is read into, and its way onto one grid."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, TypeAlias

import numpy as np

from twin.errors import InputError
from twin.readers.clock import roundest_rate
from twin.readers.table import check_rate, naming
from twin.signals import Floats, Integers, Recording
from twin.signals.resampling import Series, check_length, grid_s

Vehicle: TypeAlias = Literal["plane", "vtol", "multicopter", "surface"]

GRAVITY_M_S2 = 9.80665
ACCELERATIONS = ("accel_x", "accel_y", "accel_z")
BODY_RATES = ("roll_rate", "pitch_rate", "yaw_rate")
IMU = ACCELERATIONS + BODY_RATES
UNITS = (
    dict.fromkeys(ACCELERATIONS, "m/s^2")
    | dict.fromkeys(BODY_RATES, "rad/s")
    | {"airspeed": "m/s", "alpha": "rad", "beta": "rad", "roll": "rad", "pitch": "rad", "altitude": "m"}
    | {"climb_rate": "m/s", "ground_speed": "m/s", "vibration": "m/s^2", "clipping": ""}
)
SAME_RATE = 0.01
"""An IMU this close to the wanted rate keeps its own samples, since interpolation would colour them."""
OVERHANG_S = 5.0
MOST_HOLE_VALUES = 100_000_000


@dataclass(frozen=True)
class FlightLog:
    """One vehicle's samples, each at its own time."""

    source: str
    format: str
    channels: Mapping[str, Series]
    """Some of UNITS, in that order."""
    controls: Mapping[str, Series] = field(default_factory=dict)
    """Control surfaces, motors and the demands on them, where -1 to 1 is the full travel."""
    armed: Series | None = None
    flying: Series | None = None
    """The autopilot's own opinion. Like `armed` it is 0 or 1, and holds until its next sample."""
    epoch_s: float | None = None
    """The Unix time at which the log's clock read 0."""
    boots_s: tuple[float, ...] = ()
    """Each time, on the log's clock, at which the autopilot started."""
    vehicle: Vehicle | None = None
    autopilot: str = ""
    serial: str = ""
    system: int | None = None
    """Its MAVLink number, where a file holds several vehicles."""
    top_airspeed_m_s: float | None = None
    """The highest that the autopilot is set to fly."""
    notes: tuple[str, ...] = ()

    @property
    def pace(self) -> Series:
        """The accelerometer, or else the longest channel."""
        return self.channels.get("accel_z") or max(self.channels.values(), key=len)

    def span_s(self) -> tuple[float, float]:
        """From the IMU's first sample to its last, unless the flight goes on well beyond them."""
        first_s, last_s = self.pace.times_s[[0, -1]]
        for series in (self.channels.get(name) for name in ("airspeed", "roll")):
            if series and series.times_s[0] < first_s - OVERHANG_S:
                first_s = series.times_s[0]
            if series and series.times_s[-1] > last_s + OVERHANG_S:
                last_s = series.times_s[-1]
        return float(first_s), float(last_s)

    def check_pauses(self, rate_hz: float) -> None:
        """Refuse a log that on one grid would be little but holes, and too large."""
        (first_s, last_s), step_s = self.span_s(), self.pace.step_s
        idle_s = last_s - first_s - len(self.pace) * step_s
        if idle_s * rate_hz * len(UNITS) > MOST_HOLE_VALUES:
            raise InputError(f"it pauses for {idle_s / 3600:,.1f} hours, too long to fill at {rate_hz:g} Hz")

    def recording(self, rate_hz: float | None = None) -> Recording:
        """All channels on one grid, by default at the IMU's rate."""
        rates_hz = {name: rate for name, series in self.channels.items() if (rate := rate_of(series))}
        with naming(self.source):
            check_rate(rate_hz)
            if (rate_hz := rate_hz or rate_of(self.pace)) is None:
                raise InputError("it is too short to have a sample rate")
            self.check_pauses(rate_hz)
            times_s, rows = self._grid(rate_hz)
            channels = {}
            for name, series in self.channels.items():
                if rows is not None and name in IMU and np.array_equal(series.times_s, self.pace.times_s):
                    channels[name] = np.full(len(times_s), np.nan)
                    channels[name][rows] = series.values
                elif name == "roll":
                    channels[name] = turned = replace(series, values=np.unwrap(series.values)).on_grid(
                        times_s, rate_hz
                    )
                    over = np.abs(turned) > np.pi
                    turned[over] = (turned[over] + np.pi) % (2 * np.pi) - np.pi
                else:
                    channels[name] = series.on_grid(times_s, rate_hz)
        lively = {
            name
            for name in IMU
            if rates_hz.get(name, 0) > 0.9 / self.pace.step_s and np.ptp(self.channels[name].values) > 0
        }
        return Recording(
            channels,
            float(rate_hz),
            {name: UNITS[name] for name in channels if UNITS[name]},
            self.source,
            start_s=(self.epoch_s or 0.0) + float(times_s[0]),
            notes=self.notes,
            logged_rates_hz=rates_hz,
            auxiliary=frozenset(channels) - lively,
        )

    def _grid(self, rate_hz: float) -> tuple[Floats, Integers | None]:
        """The grid's times, and the rows of the IMU's samples if they are the grid."""
        pace, (first_s, last_s) = self.pace, self.span_s()
        if not abs(pace.step_s * rate_hz - 1) <= SAME_RATE or (ticks := pace.ticks()) is None:
            return first_s + grid_s(last_s - first_s, rate_hz), None
        check_length((last_s - first_s) * rate_hz)
        before, after = (int(s * rate_hz) for s in (pace.times_s[0] - first_s, last_s - pace.times_s[-1]))
        rows = ticks + before
        places = np.arange(rows[-1] + after + 1)
        times_s = np.interp(places, rows, pace.times_s)
        for beyond, edge in ((slice(rows[0]), rows[0]), (slice(rows[-1], None), rows[-1])):
            times_s[beyond] += (places[beyond] - edge) / rate_hz
        return times_s, rows


def rate_of(series: Series) -> float | None:
    """From the median interval, unless the stamps are too coarse or too uneven for that."""
    if not series.step_s > 0:
        return None
    median_s = float(np.median(np.diff(series.times_s)))
    return roundest_rate(1 / (median_s if abs(median_s / series.step_s - 1) < 0.007 else series.step_s), 2e-3)

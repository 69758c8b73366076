"""From what any autopilot logs to the common channels."""

from dataclasses import dataclass, field

import numpy as np

from twin.readers.flight.air_angles import estimate_air_angles
from twin.readers.flight.log import ACCELERATIONS, BODY_RATES, UNITS, Vehicle
from twin.readers.flight.messages import alive, running_median, with_values
from twin.signals import Floats
from twin.signals.resampling import BRIDGED_STEPS, Series

EARLIEST_S, LATEST_S = 1.2e9, 4.1e9
"""2008 and 2100: a clock outside these has not been set."""
LARGEST = {"m/s^2": 1e3, "rad/s": 100.0, "m/s": 400.0, "rad": 7.0, "m": 1e5, "": np.inf}
NOTABLE_LOSS = 0.01
OLD_PX4_VIBRATION = 0.2


@dataclass(frozen=True)
class Readings:
    """In SI units. A list is empty, or holds all the axes of one quantity at the same times."""

    accelerations: list[Series]
    body_rates: list[Series]
    airspeed: Series | None
    attitude: list[Series]
    """Roll, pitch and yaw."""
    velocity: list[Series]
    """North, east and down."""
    wind: list[Series]
    """Towards the north and the east."""
    height: Series | None
    """Above home."""
    elevation: Series | None
    """Above the sea. It is part of a position, so only its changes are given out."""
    vibration: Series | None
    clipping: Series | None
    air_angles: list[Series] = field(default_factory=list)
    ground_speed: Series | None = None
    climb_rate: Series | None = None

    def channels(self, vehicle: Vehicle | None, notes: list[str]) -> dict[str, Series]:
        """What is missing, lost or estimated is added to `notes`."""
        found = {"airspeed": self.airspeed, "vibration": self.vibration, "clipping": self.clipping}
        found |= {"ground_speed": self.ground_speed, "climb_rate": self.climb_rate}
        found |= zip(ACCELERATIONS, self.accelerations, strict=False)
        found |= zip(BODY_RATES, self.body_rates, strict=False)
        found |= zip(("roll", "pitch"), self.attitude, strict=False)
        sea = self.elevation
        found["altitude"] = alive(self.height, with_values(sea, sea.values - sea.values[0]) if sea else None)
        if self.velocity:
            north, east, down = self.velocity
            speed = with_values(north, np.hypot(north.values, east.values))
            found["ground_speed"] = alive(speed, self.ground_speed)
            found["climb_rate"] = alive(with_values(down, 0 - down.values), self.climb_rate)
        angles = self.air_angles
        if not any(angle.values.any() for angle in angles) and vehicle not in ("multicopter", "surface"):
            estimate, method = estimate_air_angles(
                self.attitude, self.velocity, self.wind, self.airspeed, found["climb_rate"]
            )
            if estimate and (estimate[0].values.any() or (self.airspeed and not angles)):
                angles = estimate
                notes.append(f"alpha and beta are not logged, and were estimated from {method}")
        found |= zip(("alpha", "beta"), angles, strict=False)
        if absent := [name for name in ACCELERATIONS + BODY_RATES if name not in found]:
            notes.append(f"no IMU was logged, so there is no {', '.join(absent)}")
        if self.accelerations:
            notes += _loss(self.accelerations[0])
        return {name: series for name in UNITS if (series := _possible(name, found.get(name), notes))}


def _possible(name: str, series: Series | None, notes: list[str]) -> Series | None:
    """Onboard logs have no checksums, and a damaged value must not pass for a crash."""
    if not series or (kept := np.abs(series.values) <= LARGEST[UNITS[name]]).all():
        return series
    notes.append(f"{np.count_nonzero(~kept):,} impossible value(s) of {name} were left out")
    return Series(series.times_s[kept], series.values[kept], series.patience_s) if kept.any() else None


def _loss(imu: Series) -> list[str]:
    if not imu.step_s > 0:
        return []
    ticks = imu.ticks()
    steps = np.diff(imu.times_s) / imu.step_s if ticks is None else np.diff(ticks)
    gaps = steps[steps > 1.5]
    lost = float((gaps - 1).sum())
    if (share := lost / (len(imu) + lost)) < NOTABLE_LOSS and gaps.max(
        initial=0
    ) <= BRIDGED_STEPS / imu.step_s:
        return []
    return [
        f"{share:.1%} of the IMU's samples are missing, in {len(gaps):,} gap(s) "
        f"of up to {gaps.max() * imu.step_s:.3g} s"
    ]


def euler_angles(quaternion: list[Series]) -> list[Series]:
    if not quaternion:
        return []
    w, x, y, z = (part.values for part in quaternion)
    roll = np.arctan2(2 * (w * x + y * z), 1 - 2 * (x * x + y * y))
    yaw = np.arctan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z))
    pitch = np.arcsin(np.clip(2 * (w * y - x * z), -1, 1))
    return [with_values(quaternion[0], angle) for angle in (roll, pitch, yaw)]


def north_and_east(speed: Series, bearing_deg: Floats) -> list[Series]:
    return [with_values(speed, speed.values * part(np.radians(bearing_deg))) for part in (np.cos, np.sin)]


def worst_axis(axes: list[Series]) -> Series | None:
    return with_values(axes[0], np.max([axis.values for axis in axes], axis=0)) if axes else None


def worst_counter(counters: list[Series]) -> Series | None:
    """Of the counters of several IMUs, the one that rose most."""
    steady = (with_values(counter, running_median(counter.values)) for counter in counters)
    return max(steady, key=lambda counter: np.diff(counter.values).clip(0).sum(), default=None)


def px4_vibration(metric: Series | None) -> Series | None:
    """Early releases give a change of velocity under the same name, some hundred times smaller."""
    return metric if metric and metric.values.max() > OLD_PX4_VIBRATION else None


def epoch_of(unix_s: Series | None) -> float | None:
    """The Unix time at which the series' own clock read 0."""
    if not unix_s or not (dated := (unix_s.values > EARLIEST_S) & (unix_s.values < LATEST_S)).any():
        return None
    return float(np.median((unix_s.values - unix_s.times_s)[dated]))

"""One airframe in flight: what its sensors say, and what its tube really goes through."""

import math
import sys
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from simulators.uav import design
from simulators.uav.design import GAUGES, TUBE
from simulators.uav.loads import balance
from simulators.uav.mission import plan
from simulators.uav.population import Airframe, Mapper, mass_kg
from twin.signals import Floats, Frame, Recording

RATE_HZ = 20.0
FLIGHT_S = 600.0
PIECE_SAMPLES = 512
SENSORS = {
    "airspeed": ("m/s", 0.1),
    "alpha": ("rad", 0.002),
    "beta": ("rad", 0.002),
    "roll_rate": ("rad/s", 0.005),
    "pitch_rate": ("rad/s", 0.005),
    "yaw_rate": ("rad/s", 0.005),
    "accel_x": ("m/s^2", 0.08),
    "accel_y": ("m/s^2", 0.08),
    "accel_z": ("m/s^2", 0.08),
    "altitude": ("m", 0.2),
    **dict.fromkeys(GAUGES, ("um/m", design.GAUGE_NOISE_MICROSTRAIN)),
}
"""Each channel's unit, and the standard deviation of its white noise."""


class Flight:
    """From standstill to standstill. From `onset_s` on, the tube has lost `softening` of its modulus."""

    def __init__(
        self,
        airframe: Airframe,
        seed: int,
        seconds: float = FLIGHT_S,
        softening: float = 0.0,
        onset_s: float = 0.0,
        flap_changes: int = 2,
        rate_hz: float = RATE_HZ,
    ) -> None:
        if not 0 <= softening < 1:
            raise ValueError(f"softening is a share from 0 to below 1, not {softening}")
        self.airframe, self.rate_hz, self._seed = airframe, rate_hz, seed
        random, samples = np.random.default_rng([seed, 5]), max(2, round(seconds * rate_hz))
        self.mass_kg = float(mass_kg(random.random(1))[0])
        mission = plan(random, samples, rate_hz, flap_changes)
        self.airborne, self.flaps_rad = mission.airborne, mission.flaps_rad

        onset = math.ceil(min(max(onset_s * rate_hz, 0), samples)) if softening else samples
        weight_n = self.mass_kg * design.GRAVITY_M_PER_S2
        self._stages: list[tuple[slice, float, Floats]] = []
        """The samples before and after the onset, with the modulus and the field per motion of a hub."""
        self._hubs, accel = np.empty((samples, 36)), np.empty((3, samples))
        motion = mission.motion.copy()
        for start, stop, lost in ((0, onset, 0.0), (onset, samples, softening)):
            if start == stop:
                continue
            structure = airframe.structure(lost)
            shapes = structure.joint.fields(np.eye(36)[None]).reshape(36, -1)
            self._stages.append((slice(start, stop), airframe.tube_modulus_pa * (1 - lost), shapes))
            for first in range(start, stop, PIECE_SAMPLES):
                piece = slice(first, min(first + PIECE_SAMPLES, stop))
                trimmed = balance(
                    structure,
                    motion[None, :, piece],
                    mission.flaps_rad[None, :, piece],
                    np.array([self.mass_kg]),
                    weight_n * mission.air_g[piece],
                    weight_n * mission.ground_g[piece],
                )
                motion[1, piece], accel[:, piece] = trimmed.alpha_rad[0], trimmed.accel_m_per_s2[0]
                self._hubs[piece] = (structure.hubs @ trimmed.loads)[0].T
        strains = 1e6 * self.strain(list(GAUGES.values())).T
        self.truth = dict(zip(SENSORS, [*motion, *accel, mission.altitude_m, *strains], strict=True))
        """The channels as perfect sensors would give them."""

    def __len__(self) -> int:
        return len(self._hubs)

    def record(self) -> Recording:
        random, channels = np.random.default_rng([self._seed, 6]), dict(self.truth)
        errors = zip(GAUGES, self.airframe.gauge_gains, self.airframe.gauge_zeros_microstrain, strict=True)
        for name, gain, zero in errors:
            channels[name] = gain * channels[name] + zero
        for name, (_, noise) in SENSORS.items():
            channels[name] = channels[name] + random.normal(0, noise, len(self))
        units = {name: unit for name, (unit, _) in SENSORS.items()}
        return Recording(channels, self.rate_hz, units, source=f"simulated flight {self._seed}")

    def frames(self, samples: int, first_index: int = 0) -> Iterator[Frame]:
        return self.record().frames(samples, first_index)

    def strain(self, points: ArrayLike) -> Floats:
        """(samples, points): the true strain at each (position_m, angle_deg, direction_deg)."""
        rows = TUBE.strain_rows(points, self.airframe.tube_wall_m)
        return np.concatenate([self._hubs[span] @ (shapes @ rows.T) for span, _, shapes in self._stages])

    def stress_pa(self, points: ArrayLike) -> Floats:
        """(samples, points): the true axial stress at each (position_m, angle_deg)."""
        rows = TUBE.stress_rows(points, self.airframe.tube_wall_m)
        stress_pa = np.empty((len(self), len(rows)))
        for span, modulus_pa, shapes in self._stages:
            np.matmul(self._hubs[span], modulus_pa * shapes @ rows.T, out=stress_pa[span])
        return stress_pa

    def fields(self, indices: ArrayLike) -> Floats:
        """(indices, rings, around, 6): the true field at these samples."""
        chosen = np.arange(len(self))[np.array(indices, dtype=int, ndmin=1)]
        fields = np.empty((len(chosen), math.prod(TUBE.field_shape)))
        for span, _, shapes in self._stages:
            within = (span.start <= chosen) & (chosen < span.stop)
            fields[within] = self._hubs[chosen[within]] @ shapes
        return fields.reshape(-1, *TUBE.field_shape)


def fly(
    airframe: Airframe,
    seed: int,
    seconds: float = math.inf,
    flight_seconds: float = FLIGHT_S,
    softening: float = 0.0,
    onset_s: float = 0.0,
    samples: int = 10,
    mapper: Mapper = map,
) -> Iterator[Frame]:
    """Flight after flight as one stream, `samples` at a time. `onset_s` counts from the stream's start."""
    length = max(2, round(flight_seconds * RATE_HZ))
    end = math.floor(min(seconds * RATE_HZ + 0.5, sys.maxsize))

    def flown(index: int) -> Recording:
        own_seed, since_s = seed + (index // length << 32), onset_s - index / RATE_HZ
        channels = Flight(airframe, own_seed, flight_seconds, softening, since_s).record().channels
        return Recording({name: values[: end - index] for name, values in channels.items()})

    starts = range(0, end, length)
    for index, flight in zip(starts, mapper(flown, starts), strict=True):
        yield from flight.frames(samples, index)

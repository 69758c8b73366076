"""Flights whose every quantity is known: kinematics with gusts, and faults to plant."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import fourier_gaussian, gaussian_filter1d
from scipy.spatial.transform import Rotation

G, RATE_HZ, GROUND_S = 9.80665, 50, 25
LATITUDE, LONGITUDE, ELEVATION_M = 47.3977419, 8.5455938, 488.0


@dataclass(frozen=True)
class Sortie:
    seed: int = 0
    seconds: float = 120
    """In the air."""
    vehicle: str = "plane"
    serial: str = ""
    start_s: float | None = 1_780_000_000.0
    boot_s: float = 40.0
    cruise_m_s: float = 15.5
    gust_g: float = 0.1
    pull_g: float = 0.0
    dive_m_s: float = 0.0
    impact_g: float = 1.6
    sink_m_s: float = 0.5
    vibration: float = 8.0
    clips: int = 0
    trim_us: float = 0.0

    def fly(self):
        """Each quantity at 50 Hz, in SI units."""
        random, end_s = np.random.default_rng(self.seed), GROUND_S + self.seconds
        t = np.arange(round((end_s + GROUND_S) * RATE_HZ)) / RATE_HZ
        is_plane, aloft = self.vehicle != "multicopter", (t >= GROUND_S) & (t < end_s)

        def wander(seconds):
            spectrum = np.fft.rfft(random.standard_normal(len(t)))
            values = np.fft.irfft(fourier_gaussian(spectrum, seconds * RATE_HZ, len(t)), len(t))
            return (
                values / values.std() * np.interp(t, [GROUND_S, GROUND_S + 3, end_s - 3, end_s], [0, 1, 1, 0])
            )

        def pulse(at_s, width_s):
            return np.exp(-0.5 * ((t - at_s) / width_s) ** 2)

        top_m, flare_m = min(60, 0.3 * self.seconds), 2 * self.sink_m_s
        height = np.interp(
            t,
            [GROUND_S, GROUND_S + top_m / 2, end_s - 2 - top_m / 1.5, end_s - 2, end_s],
            [0, top_m, top_m, flare_m, 0],
        )
        height *= 1 + 0.02 * wander(4)
        climb = np.gradient(height) * RATE_HZ
        going = np.interp(t, [GROUND_S - 3, GROUND_S, end_s, end_s + 4], [0, 1, 1, 0])
        if self.vehicle != "plane":
            going = np.interp(t, [GROUND_S + 8, GROUND_S + 14, end_s - 14, end_s - 8], [0, 1, 1, 0])
        speed = going * (self.cruise_m_s + 1.6 * np.tanh(wander(3))) * (1 if is_plane else 0.3)
        speed += self.dive_m_s * pulse(GROUND_S + 0.6 * self.seconds, 2.5)
        roll = 0.55 * np.tanh(0.8 * wander(2.5)) ** 3 + 0.02 * wander(0.3)
        load = 1 / np.cos(roll) + self.gust_g * wander(0.12)
        if self.pull_g:
            load += (self.pull_g - load) * pulse(GROUND_S + 0.5 * self.seconds, 0.4)
        alpha = going * (0.1 * load * (15.5 / np.maximum(speed, 12)) ** 2 - 0.04)
        beta = going * 0.02 * wander(0.5)
        pitch = (
            np.arcsin(np.clip(going * climb / np.maximum(speed, 8), -1, 1))
            + alpha * np.cos(roll)
            + beta * np.sin(roll)
        )
        turn = G * np.tan(roll) / np.maximum(speed, 8)
        yaw = np.cumsum(turn) / RATE_HZ
        air = speed * np.array([np.cos(alpha) * np.cos(beta), np.sin(beta), np.sin(alpha) * np.cos(beta)])
        attitude = Rotation.from_euler("ZYX", np.column_stack([yaw, pitch, roll]))
        wind = np.array([3.0, -2.0]) * is_plane
        north, east, _ = attitude.apply(air.T).T + going * np.append(wind, 0)[:, None]
        blow = (self.impact_g - 1) * pulse(end_s, 0.05)
        steady = 1500 + 4 * wander(0.5)
        elevator = steady + self.trim_us + 6 * going * (speed - 15.5) - 40 * (load - 1)
        motors = [steady + 20 * wander(0.5) + self.trim_us * (number == 1) for number in range(4)]
        return {
            "t": t,
            **{"accel_x": G * np.sin(pitch), "accel_y": -3 * beta, "accel_z": -G * (load + blow)},
            "roll_rate": np.gradient(roll) * RATE_HZ,
            "pitch_rate": gaussian_filter1d(np.gradient(pitch) * RATE_HZ, 10) + turn * np.sin(roll),
            "yaw_rate": turn * np.cos(roll),
            **{
                "airspeed": speed * is_plane,
                "alpha": alpha,
                "beta": beta,
                "roll": roll,
                "pitch": pitch,
                "yaw": yaw,
            },
            **{"north": north, "east": east, "down": -climb, "height": height},
            **{"wind_north": np.full(len(t), wind[0]), "wind_east": np.full(len(t), wind[1])},
            "vibration": 0.05 + aloft * self.vibration * (1 + 0.1 * wander(2)),
            "clipping": np.floor(7 + self.clips * np.clip((t - GROUND_S - 5) / (0.75 * self.seconds), 0, 1)),
            "armed": 1.0 * ((t > 10) & (t < end_s + 15)),
            "flying": 1.0 * ((t >= GROUND_S) & (t < end_s + 2)),
            **{
                f"servo{number}": pulses
                for number, pulses in enumerate([steady, elevator, steady, steady] if is_plane else motors, 1)
            },
        }


class Sampler:
    """A flight's quantities at any rate, as its sensors would give them."""

    def __init__(self, sortie):
        self.sortie, self.truth = sortie, sortie.fly()

    def __call__(self, rate_hz):
        t = np.arange(int(self.truth["t"][-1] * rate_hz) + 1) / rate_hz
        return _Samples(self, t)


class _Samples(dict):
    def __init__(self, sampler, t):
        self.sampler, self.t = sampler, t
        self["us"] = np.rint(1e6 * (t + sampler.sortie.boot_s))

    def __missing__(self, name):
        truth = self.sampler.truth
        values = np.interp(self.t, truth["t"], truth[name])
        if name.startswith("accel") or name.endswith("rate"):
            noise = np.random.default_rng([self.sampler.sortie.seed, *name.encode()]).standard_normal(
                len(values)
            )
            values += noise * self["vibration"] * (0.03 if name.startswith("accel") else 0.001)
        self[name] = values
        return values

    def quaternion(self):
        angles = np.column_stack([self["yaw"], self["pitch"], self["roll"]])
        return np.roll(Rotation.from_euler("ZYX", angles).as_quat(), 1, axis=1)

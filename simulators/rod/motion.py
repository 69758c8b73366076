"""The rod in motion: random loads, time integration and noisy sensors."""

import math
from collections.abc import Iterator

import numpy as np
from numba import njit
from scipy import signal

from simulators.rod.definition import Rod
from twin.signals import Floats, Frame, Integers, Recording

STEP_ANGLE_RAD = 0.4
"""How far the highest mode turns in one integration step."""
PIECE_SAMPLES = 4096


@njit(cache=True, fastmath=True, nogil=True)  # type: ignore[untyped-decorator]
def _integrate(
    state: Floats,
    inverse_mass: Floats,
    loads_n: Floats,
    load_nodes: Integers,
    slip_n: Floats,
    constants: tuple[float, float, float, float, float, float],
    joint: tuple[int, int],
    watched: Integers,
) -> Floats:
    """Leapfrog steps; returns (samples, watched, displacement or velocity).

    `state` holds, per node, the displacement, the velocity half a step earlier, the last acceleration and
    Dahl's h. `loads_n` is (loads, samples, substeps).
    """
    step_s, spring, cubic, mass_damping, stiffness_damping, presliding = constants
    position, velocity, acceleration, friction = state[0], state[1], state[2], state[3]
    nodes = len(position) - 1
    tension, present_velocity = np.zeros(nodes + 2), np.zeros(nodes + 1)
    seen = np.empty((loads_n.shape[1], len(watched), 2))
    for sample in range(loads_n.shape[1]):
        for substep in range(loads_n.shape[2]):
            for node in range(nodes + 1):
                present_velocity[node] = velocity[node] + 0.5 * step_s * acceleration[node]
            for node in range(nodes):
                rate = present_velocity[node + 1] - present_velocity[node]
                tension[node + 1] = spring * (position[node + 1] - position[node] + stiffness_damping * rate)
            for node in range(joint[0] + 1, joint[1] + 1):
                tension[node] += cubic * (position[node] - position[node - 1]) ** 3
                if slip_n[sample] > 0:
                    travel = step_s * (velocity[node] - velocity[node - 1])
                    target = math.copysign(1.0, travel)
                    friction[node] = target + (friction[node] - target) * math.exp(-abs(travel) / presliding)
                    tension[node] += slip_n[sample] * friction[node]
            for node in range(nodes + 1):
                force = tension[node + 1] - tension[node]
                acceleration[node] = force * inverse_mass[node] - mass_damping * present_velocity[node]
            for load, node in enumerate(load_nodes):
                acceleration[node] += loads_n[load, sample, substep] * inverse_mass[node]
            if substep == 0:
                for column, node in enumerate(watched):
                    seen[sample, column, 0] = position[node]
                    seen[sample, column, 1] = velocity[node] + 0.5 * step_s * acceleration[node]
            for node in range(nodes + 1):
                velocity[node] += step_s * acceleration[node]
                position[node] += step_s * velocity[node]
    return seen


class _RandomLoad:
    """Band-limited Gaussian noise of unit rms under a piecewise linear envelope."""

    def __init__(self, rod: Rod, step_s: float, random: np.random.Generator) -> None:
        self._rod, self._step_s = rod, step_s
        self._noise, self._levels = random.spawn(2)
        self._filter = signal.butter(4, rod.load_band_hz, "bandpass", fs=1 / step_s, output="sos")
        self._gain = 1 / np.linalg.norm(signal.sosfilt(self._filter, signal.unit_impulse(1 << 17)))
        self._memory = np.zeros((len(self._filter), 2))
        self._knots: list[float] = []
        self._steps = 0

    def draw(self, steps: int) -> Floats:
        noise, self._memory = signal.sosfilt(
            self._filter, self._noise.standard_normal(steps), zi=self._memory
        )
        phase = (self._steps + np.arange(steps)) * (self._step_s / self._rod.envelope_step_s)
        self._steps += steps
        while len(self._knots) < phase[-1] + 2:
            self._knots.append(self._levels.uniform(*self._rod.envelope_range))
        first = int(phase[0])
        knots = self._knots[first:]
        return np.asarray(self._gain * noise * np.interp(phase - first, np.arange(len(knots)), knots))


class RodRun:
    """One seeded run from rest. Its samples do not depend on how they are asked for.

    `noise` is the sensors' noise variance over the signal's. `added_mass_kg` maps nodes to extra mass, which
    like the damage appears at `onset_s`.
    """

    def __init__(
        self,
        rod: Rod | None = None,
        *,
        seed: int = 0,
        damage: float = 0.0,
        onset_s: float = 0.0,
        noise: float = 0.05,
        unmeasured_load: bool = False,
        added_mass_kg: dict[int, float] | None = None,
        watched_nodes: tuple[int, ...] = (),
    ) -> None:
        self.rod = rod = rod or Rod()
        self._damage, self._noise, self._added_mass_kg = damage, noise, added_mass_kg or {}
        self._onset = round(onset_s * rod.rate_hz)
        self._watched = np.array(rod.joint + watched_nodes)
        highest_rad_s = 2 * math.sqrt(rod.spring_n_per_m * rod.nodes / rod.mass_kg)
        self._substeps = max(8, math.ceil(highest_rad_s / rod.rate_hz / STEP_ANGLE_RAD))
        self._step_s = 1 / (rod.rate_hz * self._substeps)
        self._sensors, *load_seeds = np.random.default_rng(seed).spawn(3)
        count = 2 if unmeasured_load else 1
        self._loads = [_RandomLoad(rod, self._step_s, random) for random in load_seeds[:count]]
        self._load_nodes = np.array([rod.nodes, rod.unmeasured_node][:count])
        self._load_rms_n = rod.load_n * np.array([1, rod.unmeasured_share][:count])
        self._state = np.zeros((4, rod.nodes + 1))
        self._index = 0

    def record(self, seconds: float) -> Recording:
        """The next `seconds` as the sensors give them."""
        return self.record_with_truth(seconds)[0]

    def record_with_truth(self, seconds: float) -> tuple[Recording, Recording]:
        """The next `seconds` as measured, and free of noise at the sensors and the watched nodes."""
        rod, start_s = self.rod, self._index / self.rod.rate_hz
        end = self._index + max(1, round(seconds * rod.rate_hz))
        pieces = []
        while self._index < end:
            stop = min(end, self._index + PIECE_SAMPLES, self._onset if self._index < self._onset else end)
            pieces.append(self._advance(stop - self._index))
        force_n, motion = (np.concatenate(part) for part in zip(*pieces, strict=True))
        truth = {"force": force_n}
        for quantity, letter in enumerate("xv"):
            truth |= {
                f"{letter}{node}": motion[:, column, quantity] for column, node in enumerate(self._watched)
            }
        deviation = np.array([rod.load_noise_n, *(math.sqrt(self._noise) * np.array(rod.sensor_rms))])
        noise = self._sensors.standard_normal((len(force_n), len(deviation))) * deviation
        measured = {name: truth[name] + noise[:, column] for column, name in enumerate(rod.units)}
        return (
            Recording(measured, rod.rate_hz, rod.units, "simulated rod", start_s),
            Recording(truth, rod.rate_hz, rod.units, "simulated rod", start_s),
        )

    def frames(self, seconds: float, samples: int = PIECE_SAMPLES) -> Iterator[Frame]:
        """The next `seconds`, which may be infinite, as a stream."""
        end = self._index + seconds * self.rod.rate_hz
        while (left := end - self._index) >= 0.5:
            index = self._index
            yield Frame(index, self.record(min(samples, left) / self.rod.rate_hz).channels)

    def _advance(self, samples: int) -> tuple[Floats, Floats]:
        rod, changed = self.rod, self._index >= self._onset
        mass_kg = np.full(rod.nodes + 1, rod.mass_kg / rod.nodes)
        mass_kg[0] = np.inf
        for node, extra_kg in self._added_mass_kg.items():
            mass_kg[node] += extra_kg * changed
        drawn = np.array([load.draw(samples * self._substeps) for load in self._loads])
        loads_n = (drawn * self._load_rms_n[:, None]).reshape(-1, samples, self._substeps)
        constants = (
            self._step_s,
            float(rod.spring_n_per_m),
            float(rod.cubic_n_per_m3),
            float(rod.mass_damping_per_s),
            float(rod.stiffness_damping_s),
            float(rod.presliding_m),
        )
        slip_n = np.full(samples, rod.slip_n * self._damage * changed)
        motion = _integrate(
            self._state, 1 / mass_kg, loads_n, self._load_nodes, slip_n, constants, rod.joint, self._watched
        )
        self._index += samples
        return loads_n[0, :, 0].copy(), motion

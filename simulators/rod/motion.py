"""The rod in motion: random loads, time integration and noisy sensors."""

import math
from collections.abc import Callable, Iterator

import numpy as np
from numba import njit

from simulators.rod.definition import Rod
from simulators.rod.loads import Load, RandomLoad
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
    stiffness: Floats,
    springs_n_per_m: Floats,
    constants: tuple[float, float, float, float, float, float],
    joints: Integers,
    damaged: int,
    watched: Integers,
) -> Floats:
    """Leapfrog steps; returns (samples, watched, displacement or velocity).

    `state` holds, per node, the displacement, the velocity half a step earlier, its extrapolation to now and
    Dahl's h. `loads_n` is (loads, samples, substeps), and `stiffness` each sample's factor on all springs.
    """
    step_s, spring, cubic, mass_damping, stiffness_damping, presliding = constants
    nodes = state.shape[1] - 1
    # Arrays made here are known not to overlap, so the loops over them are vectorised without checks.
    position, velocity, present = state[0].copy(), state[1].copy(), state[2].copy()
    friction, lightness = state[3].copy(), inverse_mass.copy()
    tension, cubics, springs = np.zeros(nodes + 2), np.zeros(nodes), np.zeros(nodes)
    for left, right in joints:
        cubics[left:right] = cubic
    dashpot, seen = spring * stiffness_damping, np.empty((loads_n.shape[1], len(watched), 2))
    for sample in range(loads_n.shape[1]):
        for node in range(nodes):
            springs[node] = stiffness[sample] * springs_n_per_m[node]
        for substep in range(loads_n.shape[2]):
            for node in range(nodes):
                stretch, rate = position[node + 1] - position[node], present[node + 1] - present[node]
                tension[node + 1] = (springs[node] + cubics[node] * stretch**2) * stretch + dashpot * rate
            if slip_n[sample] > 0:
                for node in range(joints[damaged, 0] + 1, joints[damaged, 1] + 1):
                    travel = step_s * (velocity[node] - velocity[node - 1])
                    target = math.copysign(1.0, travel)
                    friction[node] = target + (friction[node] - target) * math.exp(-abs(travel) / presliding)
                    tension[node] += slip_n[sample] * friction[node]
            if substep == 0:
                for column, node in enumerate(watched):
                    seen[sample, column, 0], seen[sample, column, 1] = position[node], velocity[node]
            for node in range(nodes):
                force = tension[node + 2] - tension[node + 1]
                kick = step_s * (force * lightness[node + 1] - mass_damping * present[node + 1])
                velocity[node + 1] += kick
                present[node + 1] = velocity[node + 1] + 0.5 * kick
                position[node + 1] += step_s * velocity[node + 1]
            for load, node in enumerate(load_nodes):
                kick = step_s * loads_n[load, sample, substep] * lightness[node]
                velocity[node] += kick
                present[node] += 1.5 * kick
                position[node] += step_s * kick
            if substep == 0:
                for column, node in enumerate(watched):
                    seen[sample, column, 1] = 0.5 * (seen[sample, column, 1] + velocity[node])
    state[0], state[1], state[2], state[3] = position, velocity, present, friction
    return seen


class RodRun:
    """One seeded run from rest. Its samples do not depend on how they are asked for.

    `noise` is the sensors' noise variance over the signal's. `stiffness` gives the factor on every spring at
    each time in s, as weather would. From `onset_s` on, joint number `damaged_joint` has the friction
    `damage`, reached over `growth_s`, and loses the share `softening` of its stiffness; the rod's damping is
    times `damping_factor`; and the nodes in `added_mass_kg` are heavier.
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
        growth_s: float = 0.0,
        damaged_joint: int = 0,
        softening: float = 0.0,
        damping_factor: float = 1.0,
        stiffness: Callable[[Floats], Floats] = np.ones_like,
        load: Callable[[Rod, float, np.random.Generator], Load] = RandomLoad,
    ) -> None:
        self.rod = rod = rod or Rod()
        self._damage, self._noise, self._added_mass_kg = damage, noise, added_mass_kg or {}
        self._onset = round(onset_s * rod.rate_hz)
        self._growth_s, self._damaged_joint, self._stiffness = growth_s, damaged_joint, stiffness
        self._softening, self._damping_factor = softening, damping_factor
        self._watched = np.array(rod.sensor_nodes + watched_nodes)
        highest_rad_s = 2 * math.sqrt(rod.spring_n_per_m * rod.nodes / rod.mass_kg)
        self._substeps = max(8, math.ceil(highest_rad_s / rod.rate_hz / STEP_ANGLE_RAD))
        self._step_s = 1 / (rod.rate_hz * self._substeps)
        self._sensors, *load_seeds = np.random.default_rng(seed).spawn(3)
        count = 2 if unmeasured_load else 1
        kinds = [load, RandomLoad][:count]
        self._loads = [
            kind(rod, self._step_s, random) for kind, random in zip(kinds, load_seeds, strict=False)
        ]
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
        sensor_rms = np.array(list(rod.rms.values())[1:])
        deviation = np.array([rod.load_noise_n, *(math.sqrt(self._noise) * sensor_rms)])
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
        damping = self._damping_factor if changed else 1.0
        springs_n_per_m = np.full(rod.nodes, float(rod.spring_n_per_m))
        springs_n_per_m[slice(*rod.joints[self._damaged_joint])] *= 1 - self._softening * changed
        constants = (
            self._step_s,
            float(rod.spring_n_per_m),
            float(rod.cubic_n_per_m3),
            float(rod.mass_damping_per_s * damping),
            float(rod.stiffness_damping_s * damping),
            float(rod.presliding_m),
        )
        indices = self._index + np.arange(samples)
        grown = np.clip((indices - self._onset + 1) / max(1, self._growth_s * rod.rate_hz), 0, 1)
        slip_n = rod.slip_n * self._damage * grown
        motion = _integrate(
            self._state,
            1 / mass_kg,
            loads_n,
            self._load_nodes,
            slip_n,
            self._stiffness(indices / rod.rate_hz),
            springs_n_per_m,
            constants,
            np.array(rod.joints),
            self._damaged_joint,
            self._watched,
        )
        self._index += samples
        return loads_n[0, :, 0].copy(), motion

"""The simulated structure under study, and its ideal linear counterpart with the deviatoric force inside.

The paper takes the deviatoric motion z as given, and adds noise to it. So here the region's equations are
driven by the true link forces, where a twin would use learned ones.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import ndimage, signal

from twin.compute.devices import choose
from twin.compute.together import together
from twin.mechanics.sampling import Sampled
from twin.mechanics.structure import Structure
from twin.models.dynamic.kernels.packing import Run
from twin.models.dynamic.network import Network
from twin.models.dynamic.physical.assembly import Ports, assemble
from twin.models.dynamic.physical.deviatoric import Interface, joined_system, with_force
from twin.models.dynamic.physical.discretisation import Discretisation
from twin.models.dynamic.physical.moving_modes import modes_in_band
from twin.models.dynamic.training_data import Scaling
from twin.signals import Floats

OVERSAMPLING = 8
"""The link forces are a small remainder of the equation of motion, so its accelerations must be precise."""
SLOPE_STENCIL = np.array([1, -8, 0, 8, -1]) / 12


class Simulated(NamedTuple):
    """Free of noise, from rest, at OVERSAMPLING times the study's rate."""

    loads_n: Floats
    first_dof: int
    """The motion is that of the DOFs from here on, across the region and one beyond it."""
    displacement_m: Floats
    velocity_m_s: Floats


class Realisation(NamedTuple):
    inputs: Floats
    """Of the joined system: the loads, the link forces, and no innovations."""
    motion: Floats
    """z and z' at the region's boundary."""
    force_n: Floats
    """The true deviatoric force."""
    across_m_s: Floats
    """The simulated velocity across the region."""
    sensors: Floats


class Response(NamedTuple):
    across_m_s: Floats
    force_n: Floats


@dataclass(frozen=True)
class Integrator:
    """The ideal structure with a trained Q."""

    network: Network

    def run(self, case: Realisation, noise: Floats | None = None, pushes_n: Floats | None = None) -> Response:
        """At each step `noise` is added to the network's inputs, and `pushes_n` to its output."""
        noise = 0 * case.motion if noise is None else noise
        pushes_n = 0 * case.force_n if pushes_n is None else pushes_n
        found = _from_rest(self.network, np.hstack([case.inputs, noise, pushes_n])).predicted.astype(float)
        return Response(found[:, 1] - found[:, 0], found[:, 2:])


def ensemble(members: Sequence[Callable[[], Response]]) -> Floats:
    """Each member's velocity across the region. They are integrated side by side, on the device in use."""
    velocities = []
    for response in together(members, choose()):
        if isinstance(response, Exception):
            raise response
        velocities.append(response.across_m_s)
    return np.array(velocities)


def _from_rest(network: Network, inputs: Floats, *, traced: bool = False) -> Run:
    return network.run(np.zeros(network.states), inputs, inputs[:, :0], traced=traced)


class Specimen:
    """`structure` has one region, and a velocity on either side of it as its two virtual sensors.

    `simulate` takes a seed, a level of damage and a length in s.
    """

    def __init__(
        self, structure: Structure, rate_hz: float, simulate: Callable[[int, float, float], Simulated]
    ) -> None:
        self._structure, self.rate_hz, self._simulate = structure, rate_hz, simulate
        self._interface, pilot = Interface.of(structure), simulate(0, 0, 2)
        table = np.hstack([pilot.loads_n, self._read(pilot, "sensors")])[::OVERSAMPLING]
        scaling = Scaling(0 * table[0], table.std(axis=0), len(structure.loads))
        segments = [scaling.standardise(table)]
        unscaled = Discretisation.of(structure, rate_hz, segments)
        self._sampled = unscaled.scaled_to(modes_in_band(unscaled.moving.modes, rate_hz), scaling, segments)
        self._system, self._ports = joined_system(self._sampled, self._sampled.network(), self._interface)

    def realise(self, seed: int, level: float, seconds: float) -> Realisation:
        # A little more is simulated, since the filters spoil the end.
        found, samples = self._simulate(seed, level, seconds + 0.05), round(seconds * self.rate_hz)
        forces_n = np.hstack([found.loads_n, self._link_forces_n(found)])
        forces = signal.resample_poly(forces_n, 1, OVERSAMPLING, window=("kaiser", 8.0))[:samples]
        inputs = np.pad(forces / self._sampled.force_units_n, ((0, 0), (0, len(self._structure.sensors))))
        network = assemble(self._system, self._ports, sensors=0)
        motion = _from_rest(network, inputs, traced=True).trace[:, network.feature_columns].astype(float)
        sides, sensors = (
            self._read(found, part)[::OVERSAMPLING][:samples] for part in ("virtual", "sensors")
        )
        return Realisation(
            inputs, motion, motion @ self._interface.coupling.T, sides[:, 1] - sides[:, 0], sensors
        )

    def without_force(self, case: Realisation) -> Floats:
        """The velocity across the region that the linear matrices give."""
        found = _from_rest(assemble(self._system, self._ports, sensors=0), case.inputs).predicted
        return np.asarray(found[:, 1] - found[:, 0], float)

    def train(self, motion: Floats, force_n: Floats) -> Integrator:
        return Integrator(with_force(*_with_disturbances(self._system, self._ports), motion, force_n)[0])

    def _read(self, found: Simulated, part: str) -> Floats:
        ports = getattr(self._structure, part).values()
        by_order = (found.displacement_m, found.velocity_m_s)
        return np.column_stack(
            [by_order[port.order][:, port.dofs - found.first_dof] @ port.weights for port in ports]
        )

    def _link_forces_n(self, found: Simulated) -> Floats:
        """What the linear matrices leave unbalanced in the region, whatever the law behind it."""
        inside, known = self._interface.inside, found.first_dof + np.arange(found.velocity_m_s.shape[1])
        matrices = self._structure.matrices.block(inside, known)
        slopes = ndimage.correlate1d(found.velocity_m_s, SLOPE_STENCIL, axis=0, mode="nearest")
        terms = (
            (matrices.mass, slopes * OVERSAMPLING * self.rate_hz),
            (matrices.damping, found.velocity_m_s),
            (matrices.stiffness, found.displacement_m),
        )
        unbalanced_n = sum(matrix @ values.T for matrix, values in terms)
        patterns = self._sampled.moving.forces[inside, len(self._structure.loads) :]
        return np.asarray(np.linalg.pinv(patterns) @ unbalanced_n).T


def _with_disturbances(system: Sampled, ports: Ports) -> tuple[Sampled, Ports]:
    """With further inputs: one added to each feature, and one that acts as each force does."""
    given, features = len(ports.inputs), len(ports.features)
    drive, taps = (
        np.insert(np.concatenate([part, part[..., given:]], axis=-1), [given] * features, 0, axis=-1)
        for part in (system.drive, system.taps)
    )
    taps[0, ports.features, given + np.arange(features)] = 1
    columns, forces = list(range(drive.shape[1])), len(ports.forces)
    return replace(system, drive=drive, taps=taps), replace(
        ports, inputs=columns[:-forces], forces=columns[-forces:]
    )

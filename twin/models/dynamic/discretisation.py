"""A user's structure as a sampled system, scaled to the healthy data."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import signal

from twin.errors import InputError
from twin.mechanics.reduction import Modes, find_modes
from twin.mechanics.sampling import Band, Sampled, sample_modes
from twin.mechanics.structure import Matrices, Probe, Structure
from twin.models.dynamic.assembly import Ports, assemble, rescaled
from twin.models.dynamic.directions import pair_norms
from twin.models.dynamic.network import Network
from twin.models.dynamic.training_data import Scaling, Segment
from twin.signals import Floats, Integers

HIGHEST_SHARE_OF_RATE = 0.47
LOWEST_SHARE_OF_RATE = 1e-5
MOST_MODES = 32
"""Any higher ones still act through their static response."""
MOST_INFLATION = 1.0
MOST_MISMATCH = 20.0
"""Between a sensor's measured and computed rms; beyond it the units are wrong, not the model."""


def spectrum(segments: Sequence[Segment], part: int, bins: int) -> Floats:
    """The power of the inputs (part 0) or outputs (1), as (bins + 1, channels); 1 for unit white noise."""
    values = np.nan_to_num(np.concatenate([segment[part] for segment in segments]))
    return np.asarray(signal.welch(values, nperseg=2 * bins, axis=0, detrend=False)[1] / 2, float)


def probe_patterns(matrices: Matrices, probes: Sequence[Probe]) -> tuple[Floats, Integers]:
    return matrices.unit_vectors([probe.dof for probe in probes]), np.array(
        [probe.order for probe in probes], int
    )


@dataclass(frozen=True)
class Discretisation:
    """Forces are the loads, then the links. Responses are the sensors, then each link's stretch and rate."""

    structure: Structure
    band: Band
    modes: Modes
    forces: Floats
    links: dict[str, list[int]]
    """The links of each region."""
    force_units_n: Floats
    response_units: Floats
    state_units: Floats

    @classmethod
    def of(cls, structure: Structure, rate_hz: float, segments: Sequence[Segment]) -> "Discretisation":
        power = spectrum(segments, 0, 64).mean(axis=1)[1:60]
        band = Band(rate_hz, np.arange(1, 60) / 128 * rate_hz, np.sqrt(power / power.max() + 1e-5))
        stretches = {region.name: structure.stretches(region) for region in structure.regions}
        numbers = iter(range(sum(pattern.shape[1] for pattern in stretches.values())))
        links = {name: [next(numbers) for _ in pattern.T] for name, pattern in stretches.items()}
        loads = structure.matrices.unit_vectors(list(structure.loads.values()))
        forces = np.hstack([loads, *(-pattern for pattern in stretches.values())])
        modes = find_modes(structure.matrices, forces, 2 * np.pi * LOWEST_SHARE_OF_RATE * rate_hz)
        result = cls(structure, band, modes, forces, links, np.ones(1), np.ones(1), np.ones(1))
        if not result.modes_in_band(modes):
            raise InputError(
                f"the first mode is at {modes.angular_frequencies_rad_s[0] / (2 * np.pi):.4g} Hz, "
                f"beyond what a sample rate of {rate_hz:g} Hz can show; are the matrices in SI units?"
            )
        return result

    def modes_in_band(self, modes: Modes) -> int:
        highest_rad_s = 2 * np.pi * HIGHEST_SHARE_OF_RATE * self.band.rate_hz
        return min(MOST_MODES, int(np.sum(modes.angular_frequencies_rad_s < highest_rad_s)))

    def _sampled(self, kept: int) -> tuple[Sampled, Ports]:
        structure, loads = self.structure, len(self.structure.loads)
        patterns, orders = probe_patterns(structure.matrices, list(structure.sensors.values()))
        stretches = np.repeat(-self.forces[:, loads:], 2, axis=1)
        orders = np.concatenate([orders, np.arange(stretches.shape[1]) % 2])
        system = sample_modes(
            self.modes, kept, self.forces, np.hstack([patterns, stretches]), orders, self.band
        )
        forces, responses = list(range(self.forces.shape[1])), list(range(len(orders)))
        sensors = len(structure.sensors)
        return system, Ports(forces[:loads], forces[loads:], responses[:sensors], responses[sensors:])

    def scaled_to(self, kept: int, scaling: Scaling, segments: Sequence[Segment]) -> "Discretisation":
        """With `kept` modes, in units in which the linear response to these loads has an rms of 1."""
        system, ports = self._sampled(kept)
        load_units_n, sensor_units = np.split(scaling.scale, [scaling.inputs])
        impulse = np.abs(system.drive[:, ports.inputs] * load_units_n).max()
        force_units_n = np.concatenate([load_units_n, np.zeros(len(ports.forces))])
        response_units = np.abs(system.readout).max(axis=1) * impulse + 1e-300
        linear = assemble(
            rescaled(system, force_units_n, response_units, np.full(2 * kept, impulse)),
            replace(ports, outputs=ports.outputs + ports.features),
            sensors=0,
        )
        inputs = np.concatenate([segment.inputs for segment in segments])
        run = linear.run(np.zeros(linear.states), inputs, np.zeros((len(inputs), 0)), traced=True)
        sizes = pair_norms(run.trace[:, : 2 * kept].std(axis=0, dtype=float)) * impulse
        response_units = response_units * run.predicted.std(axis=0, dtype=float)
        for name, ratio in zip(
            self.structure.sensors, sensor_units / response_units[ports.outputs], strict=True
        ):
            if not 1 / MOST_MISMATCH < ratio < MOST_MISMATCH:
                raise InputError(
                    f"{name} is {ratio:.2g} times what the matrices give for this load; check that it is in "
                    f"{self.structure.units[name]}, the loads in N and the matrices in SI units"
                )
        response_units[ports.outputs] = sensor_units
        link_units = response_units[len(ports.outputs) :].reshape(-1, 2)
        modal_stretch = self.modes.shapes.T @ self.forces[:, scaling.inputs :]
        flexibility_m_per_n = self.modes.angular_frequencies_rad_s**-2 @ modal_stretch**2
        for links in self.links.values():
            # One unit for a whole region, so that equal coefficients mean equal laws.
            link_units[links] = np.sqrt(np.mean(link_units[links] ** 2, axis=0)) + 1e-30
            force_units_n[scaling.inputs + np.array(links)] = (
                link_units[links, 0] / flexibility_m_per_n[links]
            )
        state_units = np.maximum(sizes, 0.01 * sizes.max())
        return replace(
            self, force_units_n=force_units_n, response_units=response_units, state_units=state_units
        )

    @property
    def kept(self) -> int:
        return len(self.state_units) // 2

    def network(self) -> Network:
        system, ports = self._sampled(self.kept)
        scaled = rescaled(system, self.force_units_n, self.response_units, self.state_units)
        network = assemble(scaled, ports, len(ports.outputs))
        # Sampling inflates the response of a mode near the Nyquist frequency to a force that is fed back,
        # until a stiff link makes the step unstable. They barely stretch a link, so it sees less of them.
        half_angle = np.abs(np.angle(np.linalg.eigvals(system.blocks))).max(axis=1) / 2
        inflation = np.repeat(half_angle * np.tan(half_angle), 2)
        network.feature_map[:, : 2 * self.kept] *= MOST_INFLATION / np.maximum(inflation, MOST_INFLATION)
        return network

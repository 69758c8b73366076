"""A user's structure as a sampled system, scaled to the healthy data."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from twin.errors import InputError
from twin.mechanics.sampling import Band, Sampled, sample_modes
from twin.mechanics.structure import Port, Structure
from twin.models.dynamic.directions import pair_norms
from twin.models.dynamic.levels import Spectra, spectrum
from twin.models.dynamic.network import Network
from twin.models.dynamic.physical.assembly import Ports, assemble, rescaled
from twin.models.dynamic.physical.moving_modes import MovingModes, visibility
from twin.models.dynamic.training_data import Scaling, Segment
from twin.signals import Floats

MOST_INFLATION = 1.0
MOST_MISMATCH = 20.0
"""Between a sensor's measured and computed rms; beyond it the units are wrong, not the model."""
CLEAR_EXCESS = 3.0
"""A mode that is this many times as strong as the measured loads make it has another cause."""
FAINT = 0.02
"""Of the best mode: one that shows, or is driven, less than this cannot be sized from the spectra."""


@dataclass(frozen=True)
class Discretisation:
    """Forces are the loads, then the links. Responses are the sensors, then each link's stretch and rate."""

    structure: Structure
    band: Band
    moving: MovingModes
    force_units_n: Floats
    response_units: Floats
    state_units: Floats
    hidden_loads: bool = False
    """Whether loads that nobody measures cause much of the motion."""

    @classmethod
    def of(cls, structure: Structure, rate_hz: float, segments: Sequence[Segment]) -> "Discretisation":
        power = spectrum(segments, 0 if structure.loads else 1, 64).mean(axis=1)[1:60]
        band = Band(rate_hz, np.arange(1, 60) / 128 * rate_hz, np.sqrt(power / power.max() + 1e-5))
        return cls(structure, band, MovingModes.of(structure, rate_hz), np.ones(1), np.ones(1), np.ones(1))

    @property
    def links(self) -> dict[str, list[int]]:
        return self.moving.links

    def sampled(self, kept: int, ports: Sequence[Port], *, features: bool = False) -> Sampled:
        """The response at `ports`, and with `features` that of the links, in SI units."""
        moving, loads = self.moving, len(self.structure.loads)
        stretches = np.repeat(-moving.forces[:, loads:], 2 * features, axis=1)
        probes = np.hstack([self.structure.patterns(ports), stretches])
        orders = np.array([*(port.order for port in ports), *np.arange(stretches.shape[1]) % 2], int)
        system = sample_modes(moving.modes, kept, moving.forces, probes, orders, self.band)
        system.taps[0, orders == 2] += (
            probes.T[orders == 2] @ moving.drifting @ (moving.drifting.T @ moving.forces)
        )
        system.taps[0, : len(ports), :loads] += self.structure.carried(ports)
        return system

    def _sampled(self, kept: int) -> tuple[Sampled, Ports]:
        loads, sensors = len(self.structure.loads), len(self.structure.sensors)
        system = self.sampled(kept, list(self.structure.sensors.values()), features=True)
        responses, forces = (list(range(count)) for count in system.taps.shape[1:])
        return system, Ports(forces[:loads], forces[loads:], responses[:sensors], responses[sensors:])

    def _sizes(
        self, kept: int, scaling: Scaling, segments: Sequence[Segment]
    ) -> tuple[Floats, Floats, Floats]:
        """The rms of each mode in the recordings and under the measured loads alone, and of each response."""
        system, ports = self._sampled(kept)
        load_units_n, sensor_units = np.split(scaling.scale, [scaling.inputs])
        shown = visibility(
            self.structure, self.moving.modes.only(np.arange(kept)), [*self.structure.sensors.values()]
        )
        recorded = Spectra(segments).mode_sizes(system, system.readout[ports.outputs] / sensor_units[:, None])
        recorded *= shown > FAINT
        impulse = np.abs(system.drive[:, ports.inputs] * load_units_n).max(initial=0)
        if not impulse:
            return recorded, np.zeros(kept), np.zeros(len(system.readout))
        force_units_n = np.concatenate([load_units_n, np.zeros(len(ports.forces))])
        response_units = np.abs(system.readout).max(axis=1) * impulse + 1e-300
        linear = assemble(
            rescaled(system, force_units_n, response_units, np.full(2 * kept, impulse)),
            replace(ports, outputs=ports.outputs + ports.features),
            sensors=0,
        )
        inputs = np.concatenate([segment.inputs for segment in segments])
        run = linear.run(np.zeros(linear.states), inputs, np.zeros((len(inputs), 0)), traced=True)
        driven = pair_norms(run.trace[:, : 2 * kept].std(axis=0, dtype=float))[::2] * impulse
        return recorded, driven, response_units * run.predicted.std(axis=0, dtype=float)

    def with_modal_masses(self, kept: int, scaling: Scaling, segments: Sequence[Segment]) -> "Discretisation":
        """Mode shapes come in any scaling: those that the recordings contradict are scaled to them."""
        loads, modes = list(self.structure.loads.values()), self.moving.modes
        if self.structure.shapes is None or not loads or any(load.base for load in loads):
            return self
        recorded, driven, _ = self._sizes(kept, scaling, segments)
        at_loads = np.abs(self.structure.patterns(loads).T @ modes.shapes[:, :kept]).max(axis=0)
        peaks = np.abs(self.structure.shapes @ modes.shapes[:, :kept]).max(axis=0)
        known = (recorded > 0) & (driven > 0) & (at_loads > FAINT * peaks)
        if not known.any():
            return self
        ratios = recorded[known] / driven[known]
        factors = np.full(modes.shapes.shape[1], np.median(ratios))
        factors[:kept][known] = ratios
        factors[np.abs(np.log(factors)) < np.log(CLEAR_EXCESS)] = 1
        return replace(
            self, moving=replace(self.moving, modes=replace(modes, shapes=modes.shapes * np.sqrt(factors)))
        )

    def _require_units(self, measured: Floats, computed: Floats, segments: Sequence[Segment]) -> None:
        """Unmeasured loads can make a sensor larger, and so can the strong motion across its axis."""
        units = np.array([port.unit for port in self.structure.sensors.values()])
        driven = measured * Spectra(segments).driven_rms()
        for i, name in enumerate(self.structure.sensors):
            if (
                MOST_MISMATCH * measured[i] < computed[i]
                or driven[i] > MOST_MISMATCH * computed[units == units[i]].max()
            ):
                raise InputError(
                    f"{name} is {measured[i] / (computed[i] + 1e-300):.2g} times what the matrices give for "
                    f"this load; check its place, that it is in {units[i]}, and the structure file's `units`"
                )

    def scaled_to(self, kept: int, scaling: Scaling, segments: Sequence[Segment]) -> "Discretisation":
        """With `kept` modes, in units in which the linear response has an rms of 1."""
        load_units_n, sensor_units = np.split(scaling.scale, [scaling.inputs])
        recorded, driven, response_units = self._sizes(kept, scaling, segments)
        if scaling.inputs and self.structure.shapes is None:
            self._require_units(sensor_units, response_units[: len(sensor_units)], segments)
        unexplained = np.repeat(recorded * (recorded > CLEAR_EXCESS * driven), 2)
        if not (sizes := np.maximum(np.repeat(driven, 2), unexplained)).any():
            raise InputError(
                "the recordings show none of the structure's modes; check the sample rate and `units`"
            )
        response_units = np.sqrt(response_units**2 + self._sampled(kept)[0].readout ** 2 @ unexplained**2 / 2)
        response_units[: len(sensor_units)] = sensor_units
        link_units, modes = response_units[len(sensor_units) :].reshape(-1, 2), self.moving.modes
        modal_stretch = (modes.shapes.T @ self.moving.forces[:, scaling.inputs :])[modes.rigid :]
        flexibility_m_per_n = modes.angular_frequencies_rad_s[modes.rigid :] ** -2 @ modal_stretch**2
        for links in self.links.values():
            # One unit for a whole region, so that equal coefficients mean equal laws.
            link_units[links] = np.sqrt(np.mean(link_units[links] ** 2, axis=0)) + 1e-30
        force_units_n = np.concatenate([load_units_n, link_units[:, 0] / (flexibility_m_per_n + 1e-30)])
        state_units = np.maximum(sizes, 0.01 * sizes.max())
        return replace(
            self,
            force_units_n=force_units_n,
            response_units=response_units,
            state_units=state_units,
            hidden_loads=bool(unexplained.max() > sizes.max() / 2),
        )

    @property
    def kept(self) -> int:
        return len(self.state_units) // 2

    def network(self) -> Network:
        system, ports = self._sampled(self.kept)
        scaled = rescaled(system, self.force_units_n, self.response_units, self.state_units)
        network = assemble(scaled, ports, len(ports.outputs))
        if len(self.links) > 1:
            return network  # Telling regions apart takes each mode's true stretch.
        # Sampling inflates the response of a mode near the Nyquist frequency to a force that is fed back,
        # until a stiff link makes the step unstable. They barely stretch a link, so it sees less of them.
        half_angle = np.abs(np.angle(np.linalg.eigvals(system.blocks))).max(axis=1) / 2
        inflation = np.repeat(half_angle * np.tan(half_angle), 2)
        network.feature_map[:, : 2 * self.kept] *= MOST_INFLATION / np.maximum(inflation, MOST_INFLATION)
        return network

"""The ideal linear structure, driven by the deviatoric force.

Write the true motion as x = y + z, where z is zero outside the isolated regions. The regions' own equations,
driven by the learned link forces, give z. The ideal structure then moves as

    M y'' + C y' + K y = F - Q(z, z'),

with Q acting on the DOFs next to each boundary, and outside the regions y is the true motion. Q is a
polynomial plus an MLP, inside the integrator. This Network takes the main one's [u, f, e] as its inputs, and
reads out the virtual sensors, then Q.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from twin.mechanics.sampling import TAPS, Sampled, sample_modes
from twin.mechanics.structure import Structure
from twin.models.dynamic.closure import RANGE_FACTORS
from twin.models.dynamic.ideal import Ideal
from twin.models.dynamic.misfit import starts_of
from twin.models.dynamic.network import Network
from twin.models.dynamic.physical.assembly import Ports, assemble, rescaled
from twin.models.dynamic.physical.discretisation import Discretisation
from twin.models.dynamic.physical.force_training import train_force
from twin.models.dynamic.physical.moving_modes import modes_in_band, reduction_for
from twin.models.dynamic.physical.virtual import read_directly
from twin.models.dynamic.training_data import Segment
from twin.signals import Floats, Integers

TRAINING_SAMPLES = 40_000
MOST_INTERFACE_DOFS = 16


class Probe(NamedTuple):
    dof: int
    order: int


def _inside_and_outside(structure: Structure) -> tuple[Integers, Integers]:
    inside = np.array(sorted({dof for region in structure.regions for dof in region.dofs}), int)
    return inside, np.setdiff1d(structure.matrices.couplings[inside].nonzero()[1], inside)


@dataclass(frozen=True)
class Interface:
    """Where the regions meet the rest."""

    inside: Integers
    outside: Integers
    """The DOFs that Q acts on."""
    features: list[Probe]
    coupling: Floats
    """(outside, features): the entries of K, C and M between them, in N per unit of the feature."""

    @classmethod
    def of(cls, structure: Structure) -> "Interface":
        inside, outside = _inside_and_outside(structure)
        between = structure.matrices.block(outside, inside)
        by_order = [part.toarray() for part in (between.stiffness, between.damping, between.mass)]
        boundary = np.flatnonzero(np.any(by_order, axis=(0, 1)))
        entries = [(i, order) for i in boundary for order in range(3 if between.mass.count_nonzero() else 2)]
        coupling = np.reshape([by_order[order][:, i] for i, order in entries], (len(entries), len(outside))).T
        return cls(inside, outside, [Probe(int(inside[i]), order) for i, order in entries], coupling)


def joined_system(
    discretisation: Discretisation, main: Network, interface: Interface
) -> tuple[Sampled, Ports]:
    """The ideal modes beside the regions'. Inputs are the main network's; the rest is in SI units."""
    structure, band, kept = discretisation.structure, discretisation.band, discretisation.kept
    loads, links, sensors = main.packed.inputs, main.packed.forces, main.packed.sensors
    virtual, count = list(structure.virtual.values()), len(interface.outside)
    at_features = structure.matrices.unit_vectors([probe.dof for probe in interface.features])
    patterns = np.hstack([structure.patterns(virtual), at_features])
    orders = np.array([each.order for part in (virtual, interface.features) for each in part], int)
    pushes = np.hstack(
        [discretisation.moving.forces[:, :loads], -structure.matrices.unit_vectors(interface.outside)]
    )
    ideal = sample_modes(
        discretisation.moving.modes, kept, pushes, patterns[:, : len(virtual)], orders[: len(virtual)], band
    )
    push_units_n = np.concatenate([discretisation.force_units_n[:loads], np.ones(count)])
    ideal = rescaled(ideal, push_units_n, np.ones(len(virtual)), discretisation.state_units)

    inputs, modal = loads + links + sensors, slice(2 * kept)
    drive = np.hstack([main.drive[modal, 1:], ideal.drive[:, loads:]])
    drive[:, loads : loads + links] = 0
    readout = np.vstack([ideal.readout, np.zeros((len(interface.features) + count, 2 * kept))])
    taps = np.zeros((TAPS, len(readout), inputs + count))
    taps[:, : len(virtual), [*range(loads), *range(inputs, inputs + count)]] = ideal.taps
    taps[0, len(orders) :, inputs:] = np.eye(count)
    blocks = main.rotation[:kept]
    if links:
        link_forces = discretisation.moving.forces[interface.inside, loads:]
        held = structure.matrices.block(interface.inside, interface.inside)
        modes = reduction_for(held, band.rate_hz).modes(link_forces)
        region = sample_modes(
            modes, modes_in_band(modes, band.rate_hz), link_forces, patterns[interface.inside], orders, band
        )
        state_units = np.full(len(region.drive), discretisation.state_units.max())
        region = rescaled(region, discretisation.force_units_n[loads:], np.ones(len(orders)), state_units)
        blocks = np.concatenate([blocks, region.blocks])
        drive = np.vstack([drive, np.pad(region.drive, ((0, 0), (loads, sensors + count)))])
        readout = np.hstack([readout, np.pad(region.readout, ((0, count), (0, 0)))])
        taps[:, : len(orders), loads : loads + links] += region.taps
    forces, responses = list(range(inputs + count)), list(range(len(readout)))
    outputs = responses[: len(virtual)] + responses[len(orders) :]
    return Sampled(blocks, drive, readout, taps), Ports(
        forces[:inputs], forces[inputs:], outputs, responses[len(virtual) : len(orders)]
    )


def _boundary_motion(network: Network, main: Network, segments: list[Segment]) -> Floats:
    """The features along the main twin's estimate of the motion, which is far less noisy than the sensors."""
    pieces = []
    for segment, start in zip(segments, starts_of(main, segments), strict=True):
        inputs = main.run(start, *segment, traced=True).trace[:, main.states + 1 : main.error_columns.stop]
        trace = network.run(np.zeros(network.states), inputs, inputs[:, :0], traced=True).trace
        pieces.append(trace[:, network.feature_columns])
    return np.concatenate(pieces, dtype=float)


def _has_interface(discretisation: Discretisation) -> bool:
    """Whether Q is a few forces, on a structure that is held still and moved by known loads."""
    structure = discretisation.structure
    if structure.shapes is not None or discretisation.hidden_loads or discretisation.moving.drifting.size:
        return False
    outside, moved = _inside_and_outside(structure)[1], any(load.base for load in structure.loads.values())
    return (
        not moved
        and 0 < len(outside) <= MOST_INTERFACE_DOFS
        and not structure.layout.rotations[outside].any()
    )


def with_force(system: Sampled, ports: Ports, motion: Floats, unbalanced_n: Floats) -> tuple[Network, Floats]:
    """The joined system with Q trained on these samples, and Q's linear terms in N per unit of a feature."""
    feature_units, force_units_n = motion.std(axis=0) + 1e-30, unbalanced_n.std(axis=0) + 1e-30
    response_units = np.ones(len(system.readout))
    response_units[ports.features] = feature_units
    units = np.concatenate([np.ones(len(ports.inputs)), force_units_n])
    network = assemble(rescaled(system, units, response_units, np.ones(len(system.drive))), ports, sensors=0)
    slopes, layers = train_force(motion / feature_units, unbalanced_n / force_units_n)
    force, feature = np.indices(slopes.shape).reshape(2, -1)
    network = replace(
        network,
        limits=RANGE_FACTORS[0] * np.abs(motion / feature_units).max(axis=0),
        terms=np.column_stack([force, feature, np.ones_like(force), feature, np.zeros_like(force)]),
        coefficients=slopes.ravel(),
        layers=layers,
    )
    return network, slopes * force_units_n[:, None] / feature_units


def fit_ideal(discretisation: Discretisation, main: Network, segments: list[Segment]) -> Ideal | None:
    structure = discretisation.structure
    if not _has_interface(discretisation):
        return read_directly(discretisation, main) if structure.virtual else None
    interface = Interface.of(structure)
    system, ports = joined_system(discretisation, main, interface)
    network = assemble(system, ports, sensors=0)
    motion = _boundary_motion(network, main, segments)
    # x obeys the equations outside the regions, so with y = x - z their residual is Q - coupling z.
    network, slopes = with_force(system, ports, motion, motion @ interface.coupling.T)
    measures = np.array(
        [
            [
                ([dof], order) == (list(port.dofs), port.order) and 1 / port.weights[0]
                for port in structure.sensors.values()
            ]
            for dof, order in interface.features
        ],
        float,
    )
    shares = measures / np.maximum(np.count_nonzero(measures, axis=1, keepdims=True), 1)
    sensing = slopes @ shares * discretisation.response_units[: len(structure.sensors)]
    forces = tuple(f"deviatoric force {structure.layout.name(dof)}" for dof in interface.outside)
    return Ideal(network, 2 * discretisation.kept, tuple(structure.virtual), forces, sensing)

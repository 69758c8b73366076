"""The changes of the structure that a dynamic twin's score tests look for."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from twin.mechanics.blocks import ringing_frequency_hz
from twin.models.dynamic import closure, directions
from twin.models.dynamic.network import Network
from twin.models.dynamic.refinement import starts_of
from twin.models.dynamic.tangent import Tangent
from twin.models.dynamic.training_data import Segment
from twin.signals import Floats, Sensitivity

REGION_LAWS = {"stiffness": closure.STIFFNESS, "damping": closure.DAMPING, "friction": closure.FRICTION}
MODES_BESIDE_REGIONS, MODES_ALONE = 6, 16
ALIKE = 1e-3
"""Changes that differ by less than this share of their energy are not told apart."""
HARMLESS = "acquisition"


def _slopes(
    network: Network, whitening: Floats, changes: list[Floats], segments: list[Segment]
) -> Iterator[Floats]:
    """For each segment, (samples, sensors, changes): how the whitened predictions move."""
    tangent = Tangent(network, np.column_stack(changes), whitening)
    for segment, start in zip(segments, starts_of(network, segments), strict=True):
        trace = network.run(start, *segment, traced=True).trace
        yield tangent.run(tangent.at_rest(), trace, segment.seen)[1]


def _energies(network: Network, whitening: Floats, changes: list[Floats], segments: list[Segment]) -> Floats:
    """(sensors, changes): how strongly each change shows on each sensor."""
    slopes = _slopes(network, whitening, changes, segments)
    return np.asarray(sum(np.square(each, dtype=float).sum(axis=0) for each in slopes))


def _set_apart(
    network: Network, whitening: Floats, changes: list[Floats], segments: list[Segment]
) -> list[Floats]:
    """Each region's changes, less what those of the other regions can imitate.

    A loose joint lowers the same modes as its neighbour would. This way only its own tests respond.
    """
    information = sum(
        np.einsum("kod,koe->de", slopes, slopes, dtype=float, optimize=True)
        for slopes in _slopes(network, whitening, changes, segments)
    )
    sizes = np.sqrt(np.diag(information)) + 1e-30
    likeness, mixing = information / np.outer(sizes, sizes), np.eye(len(changes))
    region = np.arange(len(changes)) // len(REGION_LAWS)
    for own in (region == number for number in set(region)):
        others = likeness[np.ix_(~own, ~own)] + ALIKE * np.eye(np.sum(~own))
        mixing[np.ix_(~own, own)] = -np.linalg.solve(others, likeness[np.ix_(~own, own)])
    return list((np.column_stack(changes) / sizes @ mixing).T)


def choose_sensitivities(
    network: Network,
    whitening: Floats,
    links: Mapping[str, list[int]],
    outputs: Sequence[str],
    rate_hz: float,
    segments: list[Segment],
) -> tuple[Network, Floats, tuple[Sensitivity, ...]]:
    """Each region's laws, and the frequency and damping of the modes that show best.

    Returns the network with a term for each of those laws, and the changes as (weights, sensitivities).
    """
    network = closure.with_laws(
        network, [link for region in links.values() for link in region], REGION_LAWS.values()
    )
    changes = [
        closure.law_change(network, region, law) for region in links.values() for law in REGION_LAWS.values()
    ]
    if len(links) > 1:
        changes = _set_apart(network, whitening, changes, segments)
    labels: list[tuple[str, str, float | None]] = [
        (f"{region} {law}", f"region {region}", None) for region in links for law in REGION_LAWS
    ]
    modes = np.flatnonzero(np.diagonal(network.rotation, axis1=1, axis2=2).any(axis=1))
    strengths = _energies(
        network, whitening, [directions.damping(network, int(mode)) for mode in modes], segments
    ).sum(axis=0)
    for mode in np.sort(modes[np.argsort(-strengths)[: MODES_BESIDE_REGIONS if links else MODES_ALONE]]):
        changes += directions.poles(network, [mode], 1.0, 1.0)
        frequency_hz = ringing_frequency_hz(network.rotation[mode], rate_hz)
        labels += [
            (f"{quantity} at {frequency_hz:.3g} Hz", "modes", frequency_hz)
            for quantity in ("frequency", "damping")
        ]
    if network.packed.inputs:
        # Two acquisitions rarely sample their channels at quite the same instants.
        changes.append(directions.lead(network))
        labels.append(("skew of the outputs", HARMLESS, None))
    energies = _energies(network, whitening, changes, segments).T
    sensitivities = tuple(
        Sensitivity(
            name,
            group,
            tuple(outputs[i] for i in np.argsort(-energy) if energy[i] >= 0.3 * energy.max()),
            hz,
            localised=group.startswith("region"),
            harmless=group == HARMLESS,
        )
        for (name, group, hz), energy in zip(labels, energies, strict=True)
    )
    # Each change is sized to move a whitened prediction by about 1, which keeps float32 in range.
    sizes = np.sqrt(energies.sum(axis=1) / sum(len(segment.inputs) for segment in segments)) + 1e-12
    return network, np.column_stack(changes) / sizes, sensitivities

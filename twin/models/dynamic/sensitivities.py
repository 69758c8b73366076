"""The changes of the structure that a dynamic twin's score tests look for."""

from collections.abc import Mapping, Sequence

import numpy as np

from twin.detect.exposure import BROAD_PEAKS, SHARP_MODES, sharp_peaks
from twin.mechanics.blocks import ringing_frequency_hz
from twin.models.dynamic import closure, directions
from twin.models.dynamic.misfit import starts_of
from twin.models.dynamic.network import Network
from twin.models.dynamic.tangent import Tangent
from twin.models.dynamic.training_data import Segment
from twin.models.dynamic.weather.resonances import Resonances
from twin.signals import Floats, Integers, Sensitivity
from twin.signals.prediction import REGIONS

REGION_LAWS = {"stiffness": closure.STIFFNESS, "damping": closure.DAMPING, "friction": closure.FRICTION}
MODES_BESIDE_REGIONS, MODES_ALONE = 6, 16
HARMLESS = "acquisition"
MOST_RINGING_DAMPING = 0.07
"""A broader peak of a structure in the open is likely the traffic's own, and changes with it."""


def _energies(network: Network, whitening: Floats, changes: list[Floats], segments: list[Segment]) -> Floats:
    """(sensors, changes): how strongly each change shows on each sensor."""
    tangent, total = Tangent(network, np.column_stack(changes), whitening), 0.0
    for segment, start in zip(segments, starts_of(network, segments), strict=True):
        trace = network.run(start, *segment, traced=True).trace
        total = total + np.square(tangent.run(tangent.at_rest(), trace, segment.seen)[1], dtype=float).sum(
            axis=0
        )
    return np.asarray(total)


def choose_sensitivities(
    network: Network,
    whitening: Floats,
    links: Mapping[str, list[int]],
    outputs: Sequence[str],
    rate_hz: float,
    segments: list[Segment],
    *,
    ringing_only: bool = False,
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
    # A loose joint lowers the same modes as its neighbour would, so several regions compete in one test.
    labels: list[tuple[str, str, float | None]] = [
        (f"{region} {law}", REGIONS if len(links) > 1 else f"region {region}", None)
        for region in links
        for law in REGION_LAWS
    ]
    modes: Integers = np.flatnonzero(np.diagonal(network.rotation, axis1=1, axis2=2).any(axis=1))
    if ringing_only and len(ringing := Resonances.of(network, MOST_RINGING_DAMPING).modes):
        modes = ringing
    strengths = _energies(
        network, whitening, [directions.damping(network, int(mode)) for mode in modes], segments
    ).sum(axis=0)
    sharp = sharp_peaks(np.linalg.eigvals(network.rotation)[:, 0].astype(complex)) & (
        not network.packed.inputs
    )
    chosen = np.sort(modes[np.argsort(-strengths)[: MODES_BESIDE_REGIONS if links else MODES_ALONE]])
    # A few sharp peaks may be a machine's tones, and the broad ones the structure.
    broad_group = BROAD_PEAKS if sharp[chosen].mean() > 0.5 else "modes"
    for mode in chosen:
        changes += directions.poles(network, [mode], 1.0, 1.0)
        frequency_hz = ringing_frequency_hz(network.rotation[mode], rate_hz)
        groups = (SHARP_MODES, "modes") if sharp[mode] else (broad_group, broad_group)
        labels += [
            (f"{quantity} at {frequency_hz:.3g} Hz", group, frequency_hz)
            for quantity, group in zip(("frequency", "damping"), groups, strict=True)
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
            localised=group.startswith("region "),
            harmless=group == HARMLESS,
        )
        for (name, group, hz), energy in zip(labels, energies, strict=True)
    )
    # Each change is sized to move a whitened prediction by about 1, which keeps float32 in range.
    sizes = np.sqrt(energies.sum(axis=1) / sum(len(segment.inputs) for segment in segments)) + 1e-12
    return network, np.column_stack(changes) / sizes, sensitivities

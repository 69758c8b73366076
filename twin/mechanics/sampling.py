"""A structure's response to sampled, band-limited forces, as a discrete state-space model.

Each sample of a force strikes the kept modes as an impulse, which gets every resonance exactly right:

    x[k+1] = blocks x[k] + drive F[k],      response[k] = readout x[k] + sum_j taps[j] F[k-j]

What that misses is smooth in frequency: the shape of the force between samples, and the nearly static
response of the higher modes. The taps are fitted to it, which does the work of a high-order hold, of static
correction and of an accelerometer's feedthrough at once.
"""

from dataclasses import dataclass

import numpy as np

from twin.compute.scientific import linalg
from twin.mechanics.blocks import block_diagonal
from twin.mechanics.reduction import Modes
from twin.signals import Floats, Integers

TAPS = 3


@dataclass(frozen=True)
class Band:
    """Where the forces have their energy, and so where the taps must be right."""

    rate_hz: float
    frequencies_hz: Floats
    amplitudes: Floats


@dataclass(frozen=True)
class Sampled:
    blocks: Floats
    drive: Floats
    """(states, forces), per N."""
    readout: Floats
    """(responses, states), in each response's SI unit."""
    taps: Floats
    """(TAPS, responses, forces)"""


def sample_modes(
    modes: Modes, kept: int, forces: Floats, probes: Floats, orders: Integers, band: Band
) -> Sampled:
    """`forces` and `probes` are patterns over the DOFs, one a column. `orders` says how often each probe's
    displacement is differentiated."""
    omega, step_s = modes.angular_frequencies_rad_s[:kept], 1 / band.rate_hz
    # The state is [omega q, q'], so that both halves have like sizes.
    dynamics = np.block(
        [[np.zeros((kept, kept)), np.diag(omega)], [-np.diag(omega), -modes.damping_per_s[:kept, :kept]]]
    )
    transition = linalg.expm(dynamics * step_s)
    modal_forces, modal_probes = modes.shapes.T @ forces, probes.T @ modes.shapes
    drive = transition[:, kept:] @ modal_forces[:kept] * step_s
    readout = np.hstack([modal_probes[:, :kept] / omega, np.zeros((len(orders), kept))])
    for order in (1, 2):
        readout[orders >= order] = readout[orders >= order] @ dynamics

    delays, missing = [], []
    for frequency_hz, amplitude in zip(band.frequencies_hz, band.amplitudes, strict=True):
        s = 2j * np.pi * frequency_hz
        exact = s ** orders[:, None] * (modal_probes @ modes.receptance(s.imag) @ modal_forces)
        struck = readout @ np.linalg.solve(np.exp(s * step_s) * np.eye(2 * kept) - transition, drive)
        missing.append(amplitude * (exact - struck).ravel())
        delays.append(amplitude * np.exp(-s * step_s * np.arange(TAPS)))
    system, target = (np.vstack([np.real(part), np.imag(part)]) for part in (delays, missing))
    taps = np.linalg.lstsq(system, target)[0].reshape(TAPS, len(orders), forces.shape[1])

    blocks, basis = block_diagonal(transition)
    return Sampled(blocks, np.linalg.solve(basis, drive), readout @ basis, taps)

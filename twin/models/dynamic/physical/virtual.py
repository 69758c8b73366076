"""Virtual sensors read straight from a twin's modes and link forces.

For linear couplings that is the motion which the deviatoric force gives. It serves where that force would
have too many components, or where a load or a support is not known.
"""

import numpy as np

from twin.mechanics.sampling import Sampled
from twin.models.dynamic.ideal import Ideal
from twin.models.dynamic.network import Network
from twin.models.dynamic.physical.assembly import Ports, assemble, rescaled
from twin.models.dynamic.physical.discretisation import Discretisation
from twin.signals import Floats


def _as_fitted(readout: Floats, nominal: Network, fitted: Network) -> Floats:
    """A fit is free to scale and turn a mode's pair of states. The sensors' readout shows by how much."""
    pairs, before, after = (
        np.ascontiguousarray(rows[:, : readout.shape[1]]).view(complex)
        for rows in (readout, nominal.readout, fitted.readout)
    )
    sizes = np.sum(np.abs(before) ** 2, axis=0)
    least = 1e-4 * sizes.max()
    factors = (np.sum(before.conj() * after, axis=0) + least) / (sizes + least)
    return np.asarray(pairs * factors).view(float)


def read_directly(discretisation: Discretisation, main: Network) -> Ideal:
    """Its inputs are the main network's [u, f, e]."""
    virtual, kept, sensors = discretisation.structure.virtual, discretisation.kept, main.packed.sensors
    system, modal = discretisation.sampled(kept, list(virtual.values())), slice(2 * kept)
    system = rescaled(system, discretisation.force_units_n, np.ones(len(virtual)), discretisation.state_units)
    readout = _as_fitted(system.readout, discretisation.network(), main)
    taps = np.pad(system.taps, ((0, 0), (0, 0), (0, sensors)))
    # An unmeasured load shows first in this sample's innovation.
    taps[0, :, -sensors:] = readout @ np.linalg.pinv(main.transition[modal, modal], 0.1) @ main.gain[modal]
    system = Sampled(main.rotation[:kept], main.drive[modal, 1:], readout, taps)
    ports = Ports(list(range(taps.shape[2])), [], list(range(len(virtual))), [])
    return Ideal(assemble(system, ports, sensors=0), 2 * kept, tuple(virtual), (), np.zeros((0, sensors)))

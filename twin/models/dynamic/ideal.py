"""The ideal structure under the deviatoric force, as `deviatoric` builds it."""

from dataclasses import dataclass, replace

from twin.models.dynamic.network import Network
from twin.signals import Floats


@dataclass(frozen=True)
class Ideal:
    network: Network
    shared_states: int
    """Its first states are the main network's modes."""
    virtual: tuple[str, ...]
    forces: tuple[str, ...]
    sensing: Floats
    """(forces, sensors): N per unit of innovation, for the force as the sensors give it."""

    def behind(self, main: Network, reference: Network) -> "Ideal":
        """With its modes as they are in `main`, which has moved from `reference`."""
        shared, rotation, drive = self.shared_states, self.network.rotation.copy(), self.network.drive.copy()
        rotation[: shared // 2] = main.rotation[: shared // 2]
        pushes = drive[:shared, 1 : main.drive.shape[1]]
        pushes += (main.drive - reference.drive)[:shared, 1:] * (pushes != 0)
        return replace(self, network=replace(self.network, rotation=rotation, drive=drive))

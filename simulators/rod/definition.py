"""The rod's constants, its linear matrices and the structure file that a user would bring."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from twin.signals import Floats


@dataclass(frozen=True)
class Rod:
    """A chain of equal masses; spring e joins nodes e - 1 and e, node 0 is fixed and the last is loaded.

    Each spring between the joint's two boundary nodes adds  k3 d^3 + level * slip * h,  where d is its
    stretch and h follows Dahl's law  dh/dd = (1 - sign(d') h) / presliding.
    """

    nodes: int = 64
    mass_kg: float = 1.0
    spring_n_per_m: float = 640_000.0
    mass_damping_per_s: float = 2.5
    stiffness_damping_s: float = 2e-5
    joint: tuple[int, int] = (16, 22)
    other_joints: tuple[tuple[int, int], ...] = ()
    """Like `joint`, each with its own sensors."""
    cubic_n_per_m3: float = 1e13
    slip_n: float = 0.05
    presliding_m: float = 5e-6
    load_n: float = 10.0
    load_band_hz: tuple[float, float] = (5.0, 400.0)
    load_noise_n: float = 0.1
    envelope_range: tuple[float, float] = (0.5, 1.5)
    envelope_step_s: float = 10.0
    unmeasured_node: int = 45
    unmeasured_share: float = 0.1
    rate_hz: float = 2048.0
    sensor_rms: tuple[float, float, float, float] = (7.4e-4, 9.2e-4, 0.246, 0.256)
    """What the noise factor is relative to, at each joint: m, m, m/s, m/s."""

    @property
    def joints(self) -> tuple[tuple[int, int], ...]:
        return (self.joint, *self.other_joints)

    @property
    def sensor_nodes(self) -> tuple[int, ...]:
        return tuple(node for joint in self.joints for node in joint)

    @property
    def units(self) -> dict[str, str]:
        """The recorded channels, in order."""
        quantities = (("x", "m"), ("v", "m/s"))
        return {"force": "N"} | {
            f"{letter}{node}": unit for joint in self.joints for letter, unit in quantities for node in joint
        }

    @property
    def rms(self) -> dict[str, float]:
        """Each channel's usual size, in its unit."""
        return dict(zip(self.units, (self.load_n, *self.sensor_rms * len(self.joints)), strict=True))

    def matrices(self, error: float = 0.0) -> tuple[Floats, Floats, Floats]:
        """Mass in kg, damping in N s/m and stiffness in N/m.

        With an `error`, the springs are that share too stiff on average, and up to twice that in places.
        """
        mass = np.eye(self.nodes) * self.mass_kg / self.nodes
        stretch = np.eye(self.nodes) - np.eye(self.nodes, k=-1)
        wrong = 1 + error * (1 + np.sin(np.linspace(0, 6 * np.pi, self.nodes)))
        stiffness = self.spring_n_per_m * stretch.T * wrong @ stretch
        return mass, self.mass_damping_per_s * mass + self.stiffness_damping_s * stiffness, stiffness

    def write_structure(self, folder: Path, virtual_nodes: tuple[int, ...] = (), error: float = 0.0) -> Path:
        """Write the linear model, with no word of the joint's nonlinearity, and return its TOML file."""
        from scipy.io import mmwrite
        from scipy.sparse import coo_array

        folder.mkdir(parents=True, exist_ok=True)
        for name, matrix in zip("MCK", self.matrices(error), strict=True):
            mmwrite(folder / f"{name}.mtx", coo_array(matrix), symmetry="symmetric")
        lines = ['mass = "M.mtx"', 'damping = "C.mtx"', 'stiffness = "K.mtx"']
        lines += ["", "[loads]", f"force = {{ dof = {self.nodes} }}"]
        for table, nodes in (("sensors", self.sensor_nodes), ("virtual", virtual_nodes)):
            lines += ["", f"[{table}]"]
            for letter, quantity in (("x", "displacement"), ("v", "velocity")):
                lines += [f'{letter}{node} = {{ dof = {node}, quantity = "{quantity}" }}' for node in nodes]
        for number, joint in enumerate(self.joints):
            name = f"joint-{number + 1}" if self.other_joints else "joint"
            lines += ["", "[[regions]]", f'name = "{name}"', f"boundary = {list(joint)}", ""]
        path = folder / "structure.toml"
        path.write_text("\n".join(lines))
        return path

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
    """What the noise factor is relative to: m, m, m/s, m/s."""

    @property
    def units(self) -> dict[str, str]:
        """The recorded channels, in order."""
        left, right = self.joint
        return {"force": "N", f"x{left}": "m", f"x{right}": "m", f"v{left}": "m/s", f"v{right}": "m/s"}

    def matrices(self) -> tuple[Floats, Floats, Floats]:
        """Mass in kg, damping in N s/m and stiffness in N/m."""
        mass = np.eye(self.nodes) * self.mass_kg / self.nodes
        stretch = np.eye(self.nodes) - np.eye(self.nodes, k=-1)
        stiffness = self.spring_n_per_m * stretch.T @ stretch
        return mass, self.mass_damping_per_s * mass + self.stiffness_damping_s * stiffness, stiffness

    def write_structure(self, folder: Path, virtual_nodes: tuple[int, ...] = ()) -> Path:
        """Write the linear model, with no word of the joint's nonlinearity, and return its TOML file."""
        from scipy.io import mmwrite
        from scipy.sparse import coo_array

        folder.mkdir(parents=True, exist_ok=True)
        for name, matrix in zip("MCK", self.matrices(), strict=True):
            mmwrite(folder / f"{name}.mtx", coo_array(matrix), symmetry="symmetric")
        lines = ['mass = "M.mtx"', 'damping = "C.mtx"', 'stiffness = "K.mtx"']
        lines += ["", "[loads]", f"force = {{ dof = {self.nodes} }}"]
        for table, nodes in (("sensors", self.joint), ("virtual", virtual_nodes)):
            lines += ["", f"[{table}]"]
            for letter, quantity in (("x", "displacement"), ("v", "velocity")):
                lines += [f'{letter}{node} = {{ dof = {node}, quantity = "{quantity}" }}' for node in nodes]
        lines += ["", "[[regions]]", 'name = "joint"', f"boundary = {list(self.joint)}", ""]
        path = folder / "structure.toml"
        path.write_text("\n".join(lines))
        return path

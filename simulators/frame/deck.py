"""Two steel columns and a beam in bricks, as a CalculiX deck in mm, tonne and s. x is along the beam, z up.

A bolted joint is a thin, soft layer across a bar. Each half of the layer is clamped by one bolt.
"""

import shutil
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path

import numpy as np

from twin.signals import Floats

BAR_MM, DEPTH_MM, LAYER_MM, SPAN_MM, HEIGHT_MM = 20.0, 30.0, 5.0, 900.0, 700.0
JOINTS = ("foot", "splice", "corner")
_FOOT_MM, _SPLICE_MM, _CORNER_MM = 50.0, 350.0, 840.0
_BRICK = [(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0), (0, 0, 1), (1, 0, 1), (1, 1, 1), (0, 1, 1)]
_Cell = tuple[int, ...]


@dataclass(frozen=True)
class PortalFrame:
    modulus_mpa: float = 210_000.0
    joint_modulus_mpa: float = 10_000.0
    loose: str | None = None
    """The joint in which one bolt has lost the share `loosening` of its grip."""
    loosening: float = 0.0
    brick_mm: float = 45.0
    clamped: bool = True

    def _grid(self, *edges_mm: float) -> list[float]:
        spans = pairwise(edges_mm)
        return [x for a, b in spans for x in np.linspace(a, b, int(np.ceil((b - a) / self.brick_mm)) + 1)[1:]]

    @cached_property
    def _axes_mm(self) -> tuple[Floats, ...]:
        half, layers = BAR_MM / 2, (_SPLICE_MM, _SPLICE_MM + LAYER_MM, _CORNER_MM, _CORNER_MM + LAYER_MM)
        x = self._grid(0, half, BAR_MM, *layers, SPAN_MM - BAR_MM, SPAN_MM - half, SPAN_MM)
        z = self._grid(0, _FOOT_MM, _FOOT_MM + LAYER_MM, HEIGHT_MM - BAR_MM, HEIGHT_MM - half, HEIGHT_MM)
        return tuple(np.array([0, *axis]) for axis in (x, self._grid(0, DEPTH_MM / 2, DEPTH_MM), z))

    @cached_property
    def _bricks(self) -> dict[_Cell, tuple[str, bool]]:
        """Each brick's joint, or "", and whether it lies in the bar's outer half."""
        bricks = {}
        for cell in np.ndindex(*(len(axis) - 1 for axis in self._axes_mm)):
            x, _, z = (axis[i : i + 2].mean() for axis, i in zip(self._axes_mm, cell, strict=True))
            if z > HEIGHT_MM - BAR_MM:
                joint = "splice" * int(0 < x - _SPLICE_MM < LAYER_MM) + "corner" * int(
                    0 < x - _CORNER_MM < LAYER_MM
                )
                bricks[cell] = joint, bool(z > HEIGHT_MM - BAR_MM / 2)
            elif min(x, SPAN_MM - x) < BAR_MM:
                bricks[cell] = "foot" * int(x < BAR_MM and 0 < z - _FOOT_MM < LAYER_MM), bool(x < BAR_MM / 2)
        return bricks

    @staticmethod
    def _corners(cell: _Cell) -> list[_Cell]:
        return [(cell[0] + i, cell[1] + j, cell[2] + k) for i, j, k in _BRICK]

    @cached_property
    def _numbers(self) -> dict[_Cell, int]:
        corners = sorted({corner for cell in self._bricks for corner in self._corners(cell)})
        return {corner: number for number, corner in enumerate(corners, 1)}

    @cached_property
    def points_mm(self) -> Floats:
        """(nodes, 3), with node n in row n - 1."""
        return np.array(
            [[axis[i] for axis, i in zip(self._axes_mm, each, strict=True)] for each in self._numbers]
        )

    def node_at(self, *point_mm: float) -> int:
        return 1 + int(np.argmin(np.linalg.norm(self.points_mm - point_mm, axis=1)))

    def _lines(self) -> Iterator[str]:
        yield "*NODE, NSET=EVERY"
        yield from (f"{n}, {x:.6f}, {y:.6f}, {z:.6f}" for n, (x, y, z) in enumerate(self.points_mm, 1))
        moduli_mpa = {"STEEL": self.modulus_mpa, "TIGHT": self.joint_modulus_mpa}
        moduli_mpa |= {"LOOSE": self.joint_modulus_mpa * (1 - self.loosening)} if self.loose else {}
        for number, (cell, (joint, outer)) in enumerate(self._bricks.items(), 1):
            part = "LOOSE" if outer and joint == self.loose else "TIGHT" if joint else "STEEL"
            yield f"*ELEMENT, TYPE=C3D8I, ELSET={part}"
            yield ", ".join(map(str, [number, *(self._numbers[each] for each in self._corners(cell))]))
        for name in JOINTS:
            cells = [cell for cell, (joint, _) in self._bricks.items() if joint == name]
            yield f"*NSET, NSET={name.upper()}"
            yield from (
                f"{n},"
                for n in sorted({self._numbers[each] for cell in cells for each in self._corners(cell)})
            )
        yield "*NSET, NSET=GROUND"
        yield from (f"{row + 1}," for row in np.flatnonzero(self.points_mm[:, 2] == 0))
        yield from ["*BOUNDARY", "GROUND, 1, 3"] * self.clamped
        for part, modulus_mpa in moduli_mpa.items():
            yield from (
                f"*MATERIAL, NAME={part}",
                "*ELASTIC",
                f"{modulus_mpa:.1f}, 0.3",
                "*DENSITY",
                "7.85e-9",
            )
            yield f"*SOLID SECTION, ELSET={part}, MATERIAL={part}"

    def solve(self, folder: Path, *step: str) -> None:
        """Write frame.inp with this step, and run CalculiX on it."""
        if not shutil.which("ccx"):
            raise FileNotFoundError("the frame needs CalculiX: no `ccx` is on the PATH")
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "frame.inp").write_text("\n".join([*self._lines(), "*STEP", *step, "*END STEP", ""]))
        subprocess.run(["ccx", "frame"], cwd=folder, check=True, capture_output=True)

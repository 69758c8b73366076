"""Independent answers for the UAV simulator: Prandtl's lifting line, and CalculiX on the tube's mesh."""

import subprocess
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from simulators.uav import TUBE, Airframe, design
from simulators.uav.joint import HUB_OF_RING, collar_springs, web_stiffness
from simulators.uav.lattice import solve_lattice
from simulators.uav.loads import balance
from twin.mechanics.tube import CLEARANCE_RADII, Tube
from twin.mechanics.tube_deck import deck, model_lines, ring_nodes
from twin.signals import Floats

MANOEUVRE = np.array([19.0, 0.08, 0.15, 0.9, 0.6, -0.4])
HELD_RING = 4


def _wing_figures(
    span_m: Floats, width_m: Floats, lifting: Floats, downwash: Floats, rolling: Floats
) -> dict[str, float]:
    """From the circulations at unit speed, for a unit of alpha and for a unit of p b / 2V."""
    area_m2, semispan_m = design.AREA_M2, width_m.sum() / 2
    lift = 2 * lifting @ width_m / area_m2
    return {
        "lift slope, 1/rad": lift,
        "centre of a wing's lift, share of semispan": np.average(abs(span_m), weights=lifting * width_m)
        / semispan_m,
        "induced drag over lift squared": 2 * (lifting * downwash) @ width_m / area_m2 / lift**2,
        "roll damping": -(rolling * span_m) @ width_m / area_m2 / semispan_m,
    }


def lattice_figures(slenderness: float = 1.0) -> dict[str, float]:
    """For the simulator's wing with its chords divided by `slenderness`, over the unchanged wing's area."""
    span_m = design.STRIPS_M
    lattice = solve_lattice(design.EDGES_M, design.chord_m(span_m) / slenderness, 0.25, 0.75)
    upwash = lattice.upwash[: len(span_m)]
    lifting, rolling = upwash.sum(axis=1), upwash @ span_m / design.SEMISPAN_M
    return _wing_figures(span_m, np.diff(design.EDGES_M), lifting, lattice.downwash @ lifting, rolling)


def lifting_line_figures(slenderness: float = 1.0, terms: int = 200) -> dict[str, float]:
    """The same from Glauert's sine series."""
    orders = np.arange(1, terms + 1)
    angles_rad = np.pi * (orders - 0.5) / terms
    span_m = -design.SEMISPAN_M * np.cos(angles_rad)
    sines = np.sin(np.outer(angles_rad, orders))
    downwash = sines * orders / (4 * design.SEMISPAN_M * np.sin(angles_rad)[:, None])
    sections = sines * slenderness / (np.pi * design.chord_m(span_m)[:, None])
    series = np.linalg.solve(sections + downwash, np.stack([np.ones(terms), -np.cos(angles_rad)], axis=1))
    width_m = design.SEMISPAN_M * np.sin(angles_rad) * np.pi / terms
    lifting, rolling = (sines @ series).T
    return _wing_figures(span_m, width_m, lifting, downwash @ series[:, 0], rolling)


def manoeuvre(airframe: Airframe) -> tuple[Floats, Floats]:
    """The tube's field in a rolling, slipping pull-up, and the collars' forces on it (rings, around, 3)."""
    structure = airframe.structure()
    flaps_rad = design.FLAP_SETTINGS_RAD[None, [0, -1], None]
    loads = balance(structure, MANOEUVRE[None, :, None], flaps_rad, np.array([design.MASS_KG])).loads
    field, hubs = structure.fields(loads)[0, 0], (structure.hubs @ loads).reshape(-1, 6)
    forces_n = []
    for ring, hub in enumerate(HUB_OF_RING):
        springs, arms = collar_springs(ring)
        stiffness = np.tensordot(web_stiffness(airframe.laminates[None], hub)[0], springs, 1)
        forces_n.append(np.einsum("nij,nj->ni", stiffness, arms @ hubs[hub] - field[ring, :, :3]))
    return field, np.array(forces_n)


def _run(folder: Path, lines: Iterable[str]) -> None:
    (folder / "tube.inp").write_text("".join(lines))
    said = subprocess.run(["ccx", "tube"], cwd=folder, capture_output=True, text=True, check=True).stdout
    if "*ERROR" in said or "*WARNING" in said:
        raise RuntimeError(said)


def displacement_error(folder: Path, airframe: Airframe) -> float:
    """CalculiX holds one ring where it is and puts the collars' forces on the other nine.

    Each component's largest difference is taken over its largest value; this is the worst of the three.
    """
    field, forces_n = manoeuvre(airframe)
    nodes = ring_nodes(TUBE)
    lines = [
        *model_lines(TUBE, airframe.tube_modulus_pa, airframe.tube_wall_m),
        "*STEP\n*STATIC\n*BOUNDARY\n",
    ]
    for (node, axis), value in np.ndenumerate(field[HELD_RING, :, :3]):
        lines.append(f"{nodes[HELD_RING, node]}, {axis + 1}, {axis + 1}, {value:.9e}\n")
    lines.append("*CLOAD\n")
    for (ring, node, axis), value in np.ndenumerate(forces_n):
        if ring != HELD_RING:
            lines.append(f"{nodes[ring, node]}, {axis + 1}, {value:.9e}\n")
    _run(folder, [*lines, "*NODE PRINT, NSET=NALL\nU\n*END STEP\n"])
    theirs_m = np.loadtxt(folder / "tube.dat", skiprows=2)[nodes.ravel() - 1, 1:]
    return (abs(field.reshape(-1, 6)[:, :3] - theirs_m).max(axis=0) / abs(theirs_m).max(axis=0)).max()


def stress_error(folder: Path, tube: Tube, fields: Floats, modulus_pa: float, wall_m: float) -> float:
    """Run the exported deck: the worst difference in axial stress away from the rings, over a step's peak."""
    _run(folder, deck(tube, fields, modulus_pa, wall_m))
    blocks = (folder / "tube.frd").read_text().split("\n -3")

    def table(block: str, columns: int) -> Floats:
        rows = [row for row in block.splitlines() if row.startswith(" -1")]
        return np.array([[float(row[13 + 12 * at : 25 + 12 * at]) for at in range(columns)] for row in rows])

    x_m, y_m, z_m = table(blocks[0], 3).T
    clear = np.abs(y_m[:, None] - tube.rings_m).min(axis=1) >= CLEARANCE_RADII * tube.radius_m
    chosen = clear & (np.hypot(x_m, z_m) > tube.radius_m)
    theirs_pa = np.stack([table(block, 2)[chosen, 1] for block in blocks if " -4  STRESS" in block], axis=1)
    assert theirs_pa.shape[1] == len(fields)
    points = np.stack([y_m, np.degrees(np.arctan2(x_m, -z_m))], axis=1)[chosen]
    ours_pa = modulus_pa * tube.stress_rows(points, wall_m) @ fields.reshape(len(fields), -1).T
    return (abs(ours_pa - theirs_pa).max(axis=0) / abs(theirs_pa).max(axis=0)).max()

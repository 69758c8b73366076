"""Reading and reducing large finite-element models: python -m benchmarks.matrices"""

import resource
import subprocess
import tempfile
import time
import timeit
from pathlib import Path

import numpy as np
import pyuff
from pyyeti.nastran import op4
from scipy import io, sparse

from twin.mechanics.matrices.files import read_matrix
from twin.mechanics.matrices.universal import read_shapes
from twin.mechanics.structure_file import read_structure
from twin.models.dynamic.physical.moving_modes import MovingModes


def write_cube(folder, side):
    """A clamped steel cube of side^3 bricks: of all shapes, the hardest to factorise."""
    nodes = 1 + np.arange((side + 1) ** 3).reshape((side + 1,) * 3)
    lines = [
        "*NODE",
        *(f"{n}, {i / side}, {j / side:.6f}, {k / side:.6f}" for (i, j, k), n in np.ndenumerate(nodes)),
    ]
    lines.append("*ELEMENT, TYPE=C3D8, ELSET=ALL")
    for number, (i, j, k) in enumerate(np.ndindex(side, side, side), 1):
        corners = [nodes[i + a, j + b, k + c] for c in (0, 1) for a, b in ((0, 0), (1, 0), (1, 1), (0, 1))]
        lines.append(", ".join(map(str, [number, *corners])))
    lines += ["*NSET, NSET=SEAM", *(f"{n}," for n in nodes[side // 2 : side // 2 + 2].ravel())]
    lines += ["*BOUNDARY", *(f"{n}, 1, 3" for n in nodes[0].ravel())]
    lines += ["*MATERIAL, NAME=STEEL", "*ELASTIC", "210e9, 0.3", "*DENSITY", "7850"]
    lines += [
        "*SOLID SECTION, ELSET=ALL, MATERIAL=STEEL",
        "*STEP",
        "*FREQUENCY, SOLVER=MATRIXSTORAGE",
        "*END STEP",
    ]
    (folder / "cube.inp").write_text("\n".join(lines) + "\n")
    subprocess.run(["ccx", "cube"], cwd=folder, check=True, capture_output=True)
    corner = f'node = {nodes.max()}, direction = "z"'
    (folder / "structure.toml").write_text(
        f'stiffness = "cube.sti"\nmass = "cube.mas"\nmesh = "cube.inp"\nloads.force = {{ {corner} }}\n'
        f'sensors.a = {{ {corner}, quantity = "acceleration" }}\n'
        'regions = [{ name = "seam", nodes = "seam" }]\n'
    )
    return folder / "structure.toml"


def seconds(function):
    return min(timeit.repeat(function, timer=time.process_time, number=1, repeat=5))


def reading(folder):
    write_cube(folder, 16)
    stiffness = sparse.csc_array(read_matrix(folder / "cube.sti").matrix)
    mtx, rua, text, binary, uff = (
        str(folder / name) for name in ("k.mtx", "k.rua", "t.op4", "b.op4", "m.uff")
    )
    io.mmwrite(mtx, stiffness, symmetry="symmetric")
    io.hb_write(rua, stiffness)
    for path in (text, binary):
        op4.write(path, {"kgg": stiffness}, binary=path == binary, sparse="bigmat")
    mode = {
        "type": 55,
        "model_type": 1,
        "analysis_type": 2,
        "data_ch": 2,
        "spec_data_type": 8,
        "load_case": 1,
    }
    shape = dict(zip(("r1", "r2", "r3"), np.random.default_rng(0).normal(size=(3, 5000)), strict=True))
    pyuff.UFF(uff).write_sets(
        [mode | shape | {"node_nums": np.arange(1, 5001), "mode_n": n, "freq": n} for n in range(1, 21)]
    )
    print("| format | library | ratio |\n|---|---|---|")
    for name, path, library, peer in (
        ("Matrix Market", mtx, "SciPy", io.mmread),
        ("Harwell-Boeing", rua, "SciPy", io.hb_read),
        ("CalculiX", folder / "cube.sti", "NumPy's `loadtxt`", np.loadtxt),
        ("OP4, text", text, "pyYeti", lambda path: op4.read(path, sparse=True)),
        ("OP4, binary", binary, "pyYeti", lambda path: op4.read(path, sparse=True)),
        ("UFF 55", uff, "pyuff", lambda path: pyuff.UFF(path).read_sets()),
    ):
        read = read_shapes if path == uff else read_matrix
        ours_s, peer_s = seconds(lambda: read(Path(path))), seconds(lambda: peer(path))  # noqa: B023
        print(f"| {name} | {library} | {ours_s / peer_s:.2f} |", flush=True)


def reducing(folder):
    path, start, used = write_cube(folder, 32), time.perf_counter(), time.process_time()
    structure = read_structure(path)
    MovingModes.of(structure, 10_000.0)
    print(
        f"\n{structure.matrices.size:,} DOFs, {len(structure.regions[0].dofs):,} in a region, in "
        f"{time.perf_counter() - start:.0f} s ({time.process_time() - used:.0f} s of CPU) "
        f"and {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.1f} GB"
    )


if __name__ == "__main__":
    for part in (reading, reducing):
        with tempfile.TemporaryDirectory() as folder:
            part(Path(folder))

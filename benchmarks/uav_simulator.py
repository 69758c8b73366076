"""The UAV simulator's speed, and its agreement with CalculiX and with lifting-line theory."""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks import uav_references as references
from simulators.uav import CONDITIONS, ENVELOPE, TUBE, Airframe, Flight
from twin.compute.threads import single_threaded

AIRFRAMES, FLIGHTS, FIELDS = 5, 100, 2000


def children_cpu_s() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def against_calculix(folder: Path) -> float:
    """Print the worst differences, and return the CPU seconds of a CalculiX run."""
    displacement, stress, start_s = 0.0, 0.0, children_cpu_s()
    for number in range(1, AIRFRAMES + 1):
        airframe = Airframe.draw(number)
        displacement = max(displacement, references.displacement_error(folder, airframe))
        field, _ = references.manoeuvre(airframe)
        tube = airframe.tube_modulus_pa, airframe.tube_wall_m
        stress = max(stress, references.stress_error(folder, TUBE, field[None], *tube))
    print(f"| tube displacements against CalculiX, worst component | {100 * displacement:.1f} % |")
    print(f"| submodel stress against CalculiX, worst node | {100 * stress:.1f} % |")
    return (children_cpu_s() - start_s) / (2 * AIRFRAMES)


def data_set(folder: Path, calculix_s: float) -> None:
    command = [Path(sys.executable).with_name("twin"), "simulate", "uav", "--out", folder / "data.npz"]
    start_s = children_cpu_s()
    subprocess.run([*command, "--samples", str(FIELDS), "--seed", "0"], check=True, capture_output=True)
    spent_s = children_cpu_s() - start_s
    print(f"| {FIELDS:,} fields through the command, CPU time | {spent_s:.1f} s |")
    print(f"| a CalculiX run of the tube alone, over one field | {calculix_s * FIELDS / spent_s:.0f} times |")


def flights() -> None:
    low, high = np.array([ENVELOPE[name] for name in CONDITIONS[:6]]).T
    inside, start_s = [], time.process_time()
    for number in range(FLIGHTS):
        flight = Flight(Airframe.draw(number), number)
        states = flight.record().matrix(CONDITIONS[:6])[flight.airborne]
        inside.append(((low <= states) & (states <= high)).all(axis=1).mean())
    print(f"| a ten-minute flight, CPU time | {(time.process_time() - start_s) / FLIGHTS:.2f} s |")
    print(f"| airborne samples inside the envelope | {100 * np.mean(inside):.2f} % |")


def against_lifting_line() -> None:
    print("| | lattice | lifting line | difference | with a tenth of the chord |\n|---|---|---|---|---|")
    lattice, line = references.lattice_figures(), references.lifting_line_figures()
    slender_lattice, slender_line = references.lattice_figures(10), references.lifting_line_figures(10)
    for name in lattice:
        print(
            f"| {name} | {lattice[name]:#.3g} | {line[name]:#.3g} "
            f"| {100 * (lattice[name] / line[name] - 1):+.1f} % "
            f"| {100 * (slender_lattice[name] / slender_line[name] - 1):+.1f} % |"
        )


def main() -> None:
    print("| what | measured |\n|---|---|")
    with tempfile.TemporaryDirectory() as folder, single_threaded():
        data_set(Path(folder), against_calculix(Path(folder)))
        flights()
    print()
    against_lifting_line()


if __name__ == "__main__":
    main()

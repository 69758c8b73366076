"""The rod as the study's specimen."""

import tempfile
from dataclasses import replace
from pathlib import Path

from simulators.rod import Rod, RodRun
from twin.mechanics.structure_file import read_structure
from twin.study.specimen import OVERSAMPLING, Simulated, Specimen


def rod_specimen() -> Specimen:
    # The paper's noise is a share of one variance, which takes a steady load.
    rod = Rod(envelope_range=(1.0, 1.0))
    sides = (rod.joint[0] - 1, rod.joint[1] + 1)
    nodes = tuple(range(sides[0], sides[1] + 1))
    with tempfile.TemporaryDirectory() as folder:
        structure = read_structure(rod.write_structure(Path(folder), sides))
    velocities = {name: port for name, port in structure.virtual.items() if port.order == 1}

    def simulate(seed: int, level: float, seconds: float) -> Simulated:
        fine = replace(rod, rate_hz=OVERSAMPLING * rod.rate_hz)
        truth = RodRun(fine, seed=seed, damage=level, watched_nodes=nodes).record_with_truth(seconds)[1]
        motion = (truth.matrix([f"{letter}{node}" for node in nodes]) for letter in "xv")
        return Simulated(truth.matrix(["force"]), sides[0] - 1, *motion)

    return Specimen(replace(structure, virtual=velocities), rod.rate_hz, simulate)

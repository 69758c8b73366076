"""The fine solver on one core: against PyAMG, against MsFEM, and by the size of the grid."""

import time
import timeit
from functools import partial

import numpy as np
import pyamg
from scipy.sparse.linalg import spsolve

from twin.compute.threads import single_threaded
from twin.mechanics.diffusion.fine import solve_fine
from twin.mechanics.diffusion.msfem import solve_msfem
from twin.mechanics.diffusion.stiffness import ELEMENT_MATRIX, assemble
from twin.multiscale import FineSolver, LogGaussian, Problem, TwoPhase, layered

SHAPE = (256, 256)
FIELDS = {
    "log-Gaussian, 0.1 x 1 cells": LogGaussian(),
    "log-Gaussian, 0.1 x 0.1, deviation 2": LogGaussian((0.1, 0.1), 2),
    "log-Gaussian white noise, deviation 2": LogGaussian((0, 0), 2),
    "two-phase, contrast 10": TwoPhase(),
    "two-phase, contrast 1,000": TwoPhase(contrast=1e3),
    "layers, contrast 1,000": layered(contrast=1e3),
    "two-phase white noise, contrast 1,000": TwoPhase((0, 0), 1e3, 0.3),
    "two-phase, contrast 1,000,000": TwoPhase(contrast=1e6),
    "two-phase white noise, contrast 1,000,000": TwoPhase((0, 0), 1e6, 0.3),
}


def best_ms(function, repeats):
    return 1e3 * min(timeit.repeat(function, timer=time.process_time, number=1, repeat=repeats))


def relative_error(found, expected):
    return np.linalg.norm(found - expected) / np.linalg.norm(expected)


def by_pyamg(make, matrix, load):
    make(matrix).solve(load, tol=1e-8, accel="cg")


def against_pyamg():
    print("| field | twin, ms | cycles | PyAMG, ms | ratio | error |\n|---|---|---|---|---|---|")
    free = ~Problem().fixed(SHAPE)[0].ravel()
    load = Problem().load(SHAPE).ravel()[free]
    for name, field in FIELDS.items():
        conductivity = field.sample(SHAPE, 1, 0)[0].astype(float)
        matrix = assemble(ELEMENT_MATRIX, conductivity)[free][:, free]
        solver = FineSolver(conductivity)
        error = relative_error(solver.solve().ravel()[free], spsolve(matrix.tocsc(), load, "MMD_AT_PLUS_A"))
        ours = best_ms(partial(solve_fine, conductivity), max(2, 200 // solver.cycles))
        theirs = min(
            best_ms(partial(by_pyamg, pyamg.ruge_stuben_solver, matrix, load), 3),
            best_ms(partial(by_pyamg, pyamg.smoothed_aggregation_solver, matrix, load), 1),
        )
        print(f"| {name} | {ours:.1f} | {solver.cycles} | {theirs:.0f} | {theirs / ours:.1f} | {error:.0e} |")


def routes():
    print("\n| route | ms | mean error |\n|---|---|---|")
    fields = LogGaussian().sample(SHAPE, 8, 0)
    for name, route in {
        "multigrid, to a proven 1 %": partial(solve_fine, tolerance=0.01),
        "MsFEM, linear data": partial(solve_msfem, edges="linear"),
        "MsFEM, oscillatory data": solve_msfem,
        "MsFEM, oscillatory data, cells of 8": partial(solve_msfem, cell=8),
    }.items():
        error = np.mean([relative_error(route(field), solve_fine(field)) for field in fields])
        print(f"| {name} | {best_ms(partial(route, fields[0]), 5):.1f} | {error:.2g} |")


def sizes():
    print("\n| elements a side | ms | ns a node | cycles |\n|---|---|---|---|")
    for size in 64, 256, 1021, 4096:
        conductivity = LogGaussian().sample((size, size), 1, 0)[0]
        ms, cycles = (
            best_ms(partial(solve_fine, conductivity), max(2, 4096 // size)),
            cycles_for(conductivity),
        )
        print(f"| {size} | {ms:,.1f} | {1e6 * ms / (size + 1) ** 2:.0f} | {cycles} |")


def cycles_for(conductivity):
    solver = FineSolver(conductivity)
    solver.solve()
    return solver.cycles


if __name__ == "__main__":
    with single_threaded():
        against_pyamg()
        routes()
        sizes()

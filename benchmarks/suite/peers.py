"""Other libraries on our cases' inputs, without their start-up. PyTorch's are in `benchmarks.stack`."""

from functools import partial

import numpy as np

from benchmarks.suite.jobs import timed


def by_pandas(file):
    import pandas

    return timed(partial(pandas.read_csv, file), partial(pandas.read_csv, file, nrows=10))


def by_pyulog(file):
    from pyulog import ULog

    from twin.readers.flight.px4 import FIELDS

    return timed(partial(ULog, file, list(FIELDS)))


def by_pyamg(file):
    """Classical multigrid on a matrix that is ready, to a residual of 1 %."""
    import pyamg

    from twin.mechanics.diffusion.problem import Problem
    from twin.mechanics.diffusion.stiffness import ELEMENT_MATRIX, assemble

    conductivity = np.load(file).astype(float)
    free = ~Problem().fixed(conductivity.shape)[0].ravel()
    matrix = assemble(ELEMENT_MATRIX, conductivity)[free][:, free]
    load = Problem().load(conductivity.shape).ravel()[free]
    return timed(lambda: pyamg.ruge_stuben_solver(matrix).solve(load, tol=0.01, accel="cg"))

"""What the peers compute from each step of samples. Each function learns from the baseline's tables, and
returns one that turns a table into (steps, features)."""

import contextlib
import io
import os

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from twin.compute.jit import compiled

PIECE_SAMPLES = 1 << 16


def _steps(table, step):
    """(steps, channels, samples)"""
    whole = np.asarray(table[: len(table) // step * step])
    return np.ascontiguousarray(whole.reshape(-1, step, table.shape[1]).swapaxes(1, 2))


def levels(baseline, step):
    return lambda table: _steps(table, step).mean(axis=2)


@compiled(fastmath=True)
def _burg(series, order):
    found = np.zeros((len(series), order))
    for row, coefficients in enumerate(found):
        ahead = (series[row] - series[row].mean()).astype(np.float64)
        behind = ahead.copy()
        for lag in range(order):
            ahead, behind = ahead[1:], behind[:-1]
            cross, power = 0.0, 1e-300
            for i in range(len(ahead)):
                cross += ahead[i] * behind[i]
                power += ahead[i] ** 2 + behind[i] ** 2
            reflection = 2 * cross / power
            for i in range(len(ahead)):
                ahead[i], behind[i] = ahead[i] - reflection * behind[i], behind[i] - reflection * ahead[i]
            coefficients[:lag] = coefficients[:lag] - reflection * coefficients[:lag][::-1]
            coefficients[lag] = reflection
    return found


def autoregression(baseline, step, order, inputs):
    """Each output's AR coefficients, by Burg's method, which suits short steps."""

    def features(table):
        steps = _steps(table[:, inputs:], step)
        return _burg(steps.reshape(-1, step), order).reshape(len(steps), -1)

    return features


class Regression:
    """All outputs on the past of all channels and on the present inputs, by least squares: ARX, or vector
    AR where there is no input."""

    def __init__(self, baseline, order, inputs):
        self.order, self.inputs = order, inputs
        joined = np.vstack(baseline)
        self.mean, self.deviation = joined.mean(axis=0, dtype=float), joined.std(axis=0, dtype=float)
        gram = sum((rows.T @ rows).astype(float) for table in baseline for rows in self._rows(table))
        self.known = known = len(gram) - (joined.shape[1] - inputs)
        information = gram[:known, :known] + 1e-7 * len(joined) * np.eye(known)
        self.coefficients = np.linalg.solve(information, gram[:known, known:]).astype(np.float32)
        self.whitening = np.linalg.inv(np.linalg.cholesky(information / len(joined))).astype(np.float32)

    def _rows(self, table):
        """Each sample with its past, the present outputs last. The first few samples are zeros."""
        for first in range(0, len(table), PIECE_SAMPLES):
            piece = (table[max(0, first - self.order) : first + PIECE_SAMPLES] - self.mean) / self.deviation
            flat, width = piece.astype(np.float32).ravel(), table.shape[1]
            rows = sliding_window_view(flat, (self.order + 1) * width)[::width]
            yield np.ascontiguousarray(rows) if first else np.pad(rows, ((self.order, 0), (0, 0)))

    def features(self, table, step):
        """How far each step moves the coefficients from the baseline's (one Newton step), then the log rms
        of each output's residual."""
        found = []
        for rows in self._rows(table):
            rows = rows[: len(rows) // step * step].reshape(-1, step, rows.shape[1])
            past = rows[:, :, : self.known]
            residual = rows[:, :, self.known :] - past @ self.coefficients
            rms = np.sqrt(np.mean(residual**2, axis=1)) + 1e-9
            size = np.sqrt(np.einsum("skc,skc->s", past, past) / step)[:, None, None] + 1e-9
            # Scaled like a correlation, so that loud steps count no more than quiet ones.
            moves = self.whitening @ (past.swapaxes(1, 2) @ residual) / (size * rms[:, None])
            found.append(np.hstack([moves.reshape(len(rows), self.coefficients.size), np.log(rms)]))
        return np.vstack(found)


def regression(baseline, step, order, inputs):
    fitted = Regression(baseline, order, inputs)
    return lambda table: fitted.features(table, step)


def modal(baseline, step, order, inputs):
    """The natural frequencies that pyOMA2's covariance-driven SSI finds nearest to the baseline's."""
    os.environ["PYOMA_LOG_LEVEL"] = "ERROR"
    from pyoma2.functions import ssi

    outputs = baseline[0].shape[1] - inputs
    scale = np.vstack([table[:PIECE_SAMPLES, inputs:] for table in baseline]).std(axis=0)[:, None]
    block_rows = max(16, 2 * order // outputs)

    def hankel(values):
        values = (values - values.mean(axis=1, keepdims=True)) / scale
        return ssi.build_hank(values, values, block_rows, "cov")[0]

    def frequencies(matrix):
        with contextlib.redirect_stderr(io.StringIO()):
            dynamics = ssi.SSI_fast(matrix, block_rows, order, order)[1][-1]
        poles = np.log(np.linalg.eigvals(dynamics).astype(complex))
        return np.abs(poles[(poles.imag > 0) & (np.abs(poles.real) < 0.2 * np.abs(poles))])

    usual = frequencies(sum(hankel(np.array(table[: 4 * PIECE_SAMPLES, inputs:]).T) for table in baseline))

    def features(table):
        rows = []
        for values in _steps(table[:, inputs:], step):
            shifts = np.append(frequencies(hankel(values)), np.inf)[:, None] / usual - 1
            # A mode that is not found counts as moved by a fifth.
            rows.append(shifts[np.abs(shifts).argmin(axis=0), np.arange(len(usual))].clip(-0.2, 0.2))
        return np.array(rows).reshape(-1, len(usual))

    return features

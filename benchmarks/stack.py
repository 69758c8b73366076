"""The paper's stack, as one would write it for speed: a PyTorch step, MAPIE, and SciPy's tests along an axis.

It has no score tests, sensor checks or diagnosis, all of which our monitor runs as well.
"""

import timeit
from functools import partial

import numpy as np
import torch
from torch.nn.functional import linear, silu

import twin
from tests.dynamic.networks import random_network
from twin.models.dynamic.kernels.pieces import HARD_LIMIT, SIGN_SOFTNESS
from twin.models.dynamic.physical.force_training import HIDDEN_WIDTHS

BATCHES = (256, 1024, 4096)
LEAST_TIMED_S = 1.0
CALIBRATION_SAMPLES = 1000
"""MAPIE's time grows with these. Our intervals rest on up to 20,000."""


def paper_network():
    """32 states, and the paper's force: linear terms and its MLP."""
    network = random_network(0, hidden=HIDDEN_WIDTHS, exponents=(1,))
    network.limits[:] = 100
    return network


def torch_step(network, device="cpu"):
    """A network's equations, with the affine maps fused."""

    def tensor(values):
        return torch.tensor(np.ascontiguousarray(values), dtype=torch.float32, device=device)

    def affine(matrix, bias_column):
        return tensor(np.delete(matrix, bias_column, axis=1)), tensor(matrix[:, bias_column])

    n, terms = network.states, network.terms
    features, readout = affine(network.feature_map, n), affine(network.readout, n)
    update = affine(np.hstack([network.transition, network.drive]), n)
    layers, limits = [affine(layer, 0) for layer in network.layers], tensor(network.limits)
    degree, bounds, sensors = int(terms[:, [2, 4]].max()), HARD_LIMIT * limits, network.gain.shape[1]
    places = terms[:, [2, 4]] % (degree + 3) * len(limits) + terms[:, [1, 3]]
    first, second = torch.tensor(places.T.copy(), device=device)
    weights = np.eye(terms[:, 0].max() + 1)[:, terms[:, 0]] * network.coefficients
    is_linear = bool((terms[:, [2, 4]] == (1, 0)).all())
    weights = tensor(weights @ np.eye(len(limits))[terms[:, 1]] if is_linear else weights)

    def monomials(seen):
        seen = seen.clamp(-bounds, bounds)
        inside = seen.clamp(-limits, limits)
        table, power, excess = [torch.ones_like(seen), seen], inside, seen - inside
        for exponent in range(2, degree + 1):
            table.append(power * inside.add(excess, alpha=exponent))
            power = power * inside
        sign = seen / (seen.abs() + SIGN_SOFTNESS)
        table = torch.cat([*table, seen * sign, sign], 1)
        return table.index_select(1, first) * table.index_select(1, second)

    def step(state, inputs, measured):
        known = torch.cat([state, inputs], 1)
        hidden = seen = linear(known, *features)
        forces = linear(seen if is_linear else monomials(seen), weights)
        for layer in layers[:-1]:
            hidden = silu(linear(hidden, *layer))
        known = torch.cat([known, forces + linear(hidden, *layers[-1]) if layers else forces], 1)
        predicted = linear(known, *readout)
        errors = measured - (predicted if sensors == predicted.shape[1] else predicted[:, :sensors])
        known = torch.cat([known, errors], 1)
        return linear(known, *update), predicted, known

    return step


def twin_step(tracker):
    """A twin from matrices: its main network, and the ideal structure behind it. The states are a pair."""
    main, ideal, n = torch_step(tracker.network), torch_step(tracker.ideal.network), tracker.network.states

    def step(states, inputs, measured):
        first, predicted, known = main(states[0], inputs, measured)
        second, forces, _ = ideal(states[1], known[:, n:], measured[:, :0])
        return (first, second), torch.cat([predicted, forces], 1), known

    return step


@torch.inference_mode()
def run_torch(step, state, inputs, measured):
    """The signals and the predictions are (samples, streams, channels)."""
    predictions = []
    for row, values in zip(inputs, measured, strict=True):
        state, predicted, _ = step(state, row, values)
        predictions.append(predicted)
    return torch.stack(predictions)


def least_s(job, repeats=5):
    """A quick job is repeated for longer, so that a busy moment of the machine cannot slow every run."""
    times_s = timeit.repeat(job, number=1, repeat=repeats)
    while sum(times_s) < LEAST_TIMED_S:
        times_s.append(timeit.timeit(job, number=1))
    return min(times_s)


class Stack:
    """On a fitted rod and a recording of it. Each part gives its seconds for a sample of one stream."""

    def __init__(self, model_file, recording_file):
        torch.set_num_threads(1)
        self.model = twin.load(model_file)
        self._tracker = self.model.twin.stepper.tracker
        table = twin.read(recording_file).matrix(self.model.channels)
        self._signals = self.model.twin.stepper.scaling.standardise(table)
        self._networks = self._tracker.network, self._tracker.ideal.network
        runs = self._tracker.follower.run(*(np.zeros(each.states) for each in self._networks), self._signals)
        self._ours = np.hstack([run.predicted for run in runs])
        self._residual = self._signals.measured - runs[0].predicted

    def step_s(self, streams, compiler=lambda step: step):
        samples = 256 if streams < 256 else 64
        signals = [torch.tensor(each[:samples, None]).repeat(1, streams, 1) for each in self._signals]
        with torch.inference_mode():
            rest = tuple(torch.zeros(streams, each.states) for each in self._networks)
        job, ours = (
            partial(run_torch, compiler(twin_step(self._tracker)), rest, *signals),
            self._ours[:samples],
        )
        np.testing.assert_allclose(job()[:, -1] / ours.std(axis=0), ours / ours.std(axis=0), atol=1e-3)
        return least_s(job) / samples / streams

    def intervals_s(self, samples):
        """Jackknife+ by windows, on each output and each force, for so many samples at a call."""
        from mapie.regression import CrossConformalRegressor
        from sklearn.linear_model import LinearRegression
        from sklearn.model_selection import KFold

        from twin.detect.intervals import MISS_RATE, WINDOWS

        mapie = CrossConformalRegressor(LinearRegression(), 1 - MISS_RATE, method="plus", cv=KFold(WINDOWS))
        known = slice(CALIBRATION_SAMPLES)
        mapie.fit_conformalize(self._ours[known, :1], self._signals.measured[known, 0])
        fresh = self._ours[-samples:, :1]
        return least_s(partial(mapie.predict_interval, fresh), 3) / samples * self._ours.shape[1]

    def tests_s(self, streams):
        """KS and Cramer-von Mises in each domain and cell, against our monitor's own references."""
        from scipy import stats

        from twin.detect.spectral import domain_samples

        spectral, span = (
            self.model.observer.spectral,
            self.model.observer.span_blocks * self.model.block_samples,
        )
        spans = np.tile(self._residual[-span:], (streams, 1, 1))

        def job():
            cells = domain_samples(spans, spectral.frame_samples)
            for values, reference in zip(cells, spectral.references, strict=True):
                for test, method in ((stats.ks_2samp, "asymp"), (stats.cramervonmises_2samp, "asymptotic")):
                    test(values, reference.values[None], method=method, axis=2)

        return least_s(job, 2) / span / streams

    def parts_s(self, is_batched):
        """Each at the best of the batches that it is offered."""
        compilers = {"eager": lambda step: step, "compiled": partial(torch.compile, dynamic=is_batched)}
        steps = {
            f"{name} step at {streams}": self.step_s(streams, compiler)
            for streams in (BATCHES if is_batched else [1])
            for name, compiler in compilers.items()
        }
        return {
            min(steps, key=steps.get): min(steps.values()),
            "MAPIE": min(map(self.intervals_s, (512, 4096)[: 1 + is_batched])),
            "SciPy": min(map(self.tests_s, (1, 8)[: 1 + is_batched])),
        }


def whole(model_file, recording_file, streams, seconds):
    stack = Stack(model_file, recording_file)
    parts = stack.parts_s(is_batched=streams > 1)
    listed = ", ".join(f"{name} {1e6 * took_s:.3g}" for name, took_s in parts.items())
    samples = streams * seconds * stack.model.rate_hz
    lesser = {"without MAPIE": (sum(parts.values()) - parts["MAPIE"]) * samples}
    return {
        "seconds": sum(parts.values()) * samples,
        "others": lesser,
        "note": f"peer's µs a sample: {listed}",
    }


def bare_step(model_file, recording_file, streams, seconds):
    """Eager PyTorch with the same model, and with the smaller network of the kernel's benchmark."""
    stack, network = Stack(model_file, recording_file), paper_network()
    steps, signals = seconds * stack.model.rate_hz, (torch.randn(256, streams, n) for n in (1, 4))
    small = partial(run_torch, torch_step(network), torch.zeros(streams, network.states), *signals)
    others = {"with 32 states": least_s(small) / 256 * steps}
    return {"seconds": stack.step_s(streams) * streams * steps, "others": others}

"""Random networks, and the step as its equations read."""

from itertools import pairwise

import numpy as np

from twin.models.dynamic.kernels.pieces import HARD_LIMIT, SIGN_SOFTNESS
from twin.models.dynamic.network import SIGN, SIZE, Network


def random_network(
    seed, pairs=16, inputs=1, sensors=4, features=4, forces=2, hidden=(), exponents=(1, 2, 3, SIGN, SIZE)
):
    random = np.random.default_rng(seed)
    poles = random.uniform(0.8, 0.97, pairs) * np.exp(1j * random.uniform(0.1, 3, pairs))
    rotation = np.array([[poles.real, -poles.imag], [poles.imag, poles.real]]).transpose(2, 0, 1)
    states = 2 * pairs
    terms = [
        (force, feature, exponent, random.integers(features), int(exponent == 2))
        for feature in range(features)
        for force in range(forces)
        for exponent in exponents
    ]
    widths = (features, *hidden, forces) if hidden else ()
    scale = np.r_[0.1, np.full(inputs, 0.3), np.full(forces, 0.03), np.full(sensors, 0.01)]
    return Network(
        rotation,
        random.normal(size=(states, len(scale))) * scale,
        random.normal(size=(features, states + 1 + inputs)) / states**0.5,
        random.normal(size=(sensors, states + 1 + inputs + forces)) / states**0.5,
        np.full(features, 1.5),
        np.array(terms, np.int64).reshape(-1, 5),
        0.05 * random.normal(size=len(terms)),
        tuple(random.normal(size=(b, a + 1)) / a**0.5 for a, b in pairwise(widths)),
    )


def reference_run(network, state, inputs, measured):
    def basis(value, limit, exponent):
        value = np.clip(value, -HARD_LIMIT * limit, HARD_LIMIT * limit)
        if exponent in (SIGN, SIZE):
            return value ** (1 + (exponent == SIZE)) / (abs(value) + SIGN_SOFTNESS)
        inside = np.clip(value, -limit, limit)
        return inside**exponent + exponent * inside ** max(exponent - 1, 0) * (value - inside)

    predictions = []
    for u, y in zip(inputs, measured, strict=True):
        s = network.feature_map @ np.r_[state, 1, u]
        f = np.zeros(network.packed.forces)
        for (force, i, a, j, b), coefficient in zip(network.terms, network.coefficients, strict=True):
            f[force] += coefficient * basis(s[i], network.limits[i], a) * basis(s[j], network.limits[j], b)
        if network.layers:
            hidden = s
            for layer in network.layers[:-1]:
                hidden = layer @ np.r_[1, hidden]
                hidden = hidden / (1 + np.exp(-hidden))
            f += network.layers[-1] @ np.r_[1, hidden]
        predictions.append(network.readout @ np.r_[state, 1, u, f])
        error = np.nan_to_num(y - predictions[-1][: len(y)])
        state = network.transition @ state + network.drive @ np.r_[1, u, f, error]
    return np.array(predictions)

"""The steps by which a free-running Network is built up. Each is placed where its errors call for it."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from twin.models.dynamic import closure
from twin.models.dynamic.closure import Law
from twin.models.dynamic.identified import growth
from twin.models.dynamic.identified.leftovers import Leftovers
from twin.models.dynamic.kernels.pieces import SIGN_SOFTNESS
from twin.models.dynamic.network import SIGN, SIZE, Network
from twin.models.dynamic.training_data import Segment
from twin.signals import Floats

Move = Callable[[Leftovers], Network]

MOST_MODAL_PLACES = 6
SLIP_SCALES = (0.15, 1.0)
"""The rms of a slipping link's features: its sign turns over most of the motion, or within a tenth of it."""
HYSTERESIS_SCALE = 3.0
FASTEST_YIELD, LEAK = 0.2, 0.05
"""Per sample at the usual speed, and the share of that which is forgotten at rest."""


def _places(leftovers: Leftovers) -> Floats:
    """(places, 2, [x, 1, u]): a position and its rate, each of rms 1, for the outputs, the strongest modes
    and the links that there are."""
    network, states = leftovers.network, leftovers.network.states
    spread = np.cov(leftovers.signals[:, :states].T)
    outputs = network.readout[:, :states]
    modal = outputs * np.repeat(np.eye(states // 2), 2, axis=1)[:, None]
    powers = np.einsum("moi,ij,moj->mo", modal, spread, modal)
    # Modes that die at once only shape the spectrum, with large parts that cancel.
    lasting = np.abs(np.linalg.det(network.rotation)) > 0.9
    strongest = np.argsort(-powers.max(axis=1) * lasting)[:MOST_MODAL_PLACES]
    positions = np.vstack(
        [
            modal[strongest, powers[strongest].argmax(axis=1)],
            modal[lasting].sum(axis=0)[np.linspace(0, len(outputs) - 1, min(len(outputs), 4)).astype(int)],
            network.feature_map[::2, :states],
        ]
    )
    places = np.stack([positions, positions @ network.transition - positions], axis=1)
    sizes = np.sqrt(np.einsum("pfi,ij,pfj->pf", places, spread, places))
    places = places[sizes.all(axis=1)] / sizes[sizes.all(axis=1), :, None]
    return np.pad(places, ((0, 0), (0, 0), (0, 1 + network.packed.inputs)))


def _placed(
    leftovers: Leftovers, laws: tuple[Law, ...], scales: tuple[float, ...] = (1.0,)
) -> tuple[Floats, Law]:
    """The features and the one of `laws` whose force would explain most."""
    options = [(scale * place, law) for place in _places(leftovers) for scale in scales for law in laws]

    def force(features: Floats, law: Law) -> Floats:
        values = features @ leftovers.signals[:, : features.shape[1]].T
        signs = values / (np.abs(values) + SIGN_SOFTNESS)
        first, second = (
            sign if power == SIGN else sign * value if power == SIZE else value**power
            for value, sign, power in zip(values, signs, law, strict=True)
        )
        return np.asarray(first * second)

    return options[np.argmax(leftovers.explained_by(np.column_stack([force(*each) for each in options])))]


def with_mode(leftovers: Leftovers) -> Network:
    pole, column, rms = leftovers.resonance()
    block = np.array([[pole.real, -pole.imag], [pole.imag, pole.real]])
    return growth.with_memory(leftovers.network, column, block, 1 / rms)


def first_mode(segments: list[Segment]) -> Network:
    """A network of the one mode that goes best with the outputs, which so far do not read it."""
    inputs, outputs = (part.shape[1] for part in segments[0])
    readout = np.zeros((outputs, 3 + inputs))
    idle = Network(
        np.zeros((1, 2, 2)), np.zeros((2, 1 + inputs + outputs)), readout[:0], readout, np.zeros(0)
    )
    return growth.without_mode(with_mode(Leftovers(idle, segments, np.zeros((len(segments), 2)))), 0)


def with_spring(leftovers: Leftovers) -> Network:
    """A polynomial force."""
    features, law = _placed(leftovers, closure.CUBIC)
    return growth.with_force(leftovers.network, features, growth.LINK_LAWS, law)


def with_slip(leftovers: Leftovers) -> Network:
    """A force that saturates: friction, a joint that slips, play. It is bounded under any load."""
    features, law = _placed(leftovers, closure.SLIP[:2], SLIP_SCALES)
    return growth.with_force(leftovers.network, features, closure.SLIP, law)


def with_hysteresis(leftovers: Leftovers) -> Network:
    """A Bouc-Wen element. Its stretch z is a position less what has yielded, which is a state of its own
    and grows by z |v| and |z| v. It starts as Dahl's element, which yields at the position's rms."""
    network = leftovers.network
    features, law = _placed(leftovers, closure.HYSTERESIS[:1], (HYSTERESIS_SCALE,))
    position = leftovers.signals[:, : features.shape[1]] @ features[0]
    turn_rad = min(FASTEST_YIELD, float(np.median(np.abs(np.diff(position))) / np.median(np.abs(position))))
    network = growth.with_force(network, features, closure.HYSTERESIS, law)
    size = network.coefficients[-len(closure.HYSTERESIS)] * HYSTERESIS_SCALE**2
    yielding = np.diag([1 - LEAK * turn_rad, 0.5])
    network = growth.with_memory(network, network.force_columns.stop - 1, yielding, turn_rad / size)
    feature_map = network.feature_map.copy()
    feature_map[-2, network.states - 2] = -HYSTERESIS_SCALE
    return replace(network, feature_map=feature_map)


def with_lag(leftovers: Leftovers) -> Network:
    """A short memory of the newest force, or of the load, for its shape between samples."""
    return growth.with_memory(leftovers.network, leftovers.network.force_columns.stop - 1)


MOVES: tuple[Move, ...] = (with_mode, with_slip, with_hysteresis, with_spring, with_lag)

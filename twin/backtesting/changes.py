"""The synthetic changes that each kind of twin can take."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from twin.backtesting.injection import Injection
from twin.backtesting.places import Place
from twin.backtesting.poles import Poles, ringing_modes
from twin.mechanics.blocks import ringing_frequency_hz
from twin.models import Model
from twin.models.dynamic.physical.anatomy import Part
from twin.models.dynamic.twin import DynamicTwin
from twin.models.levels.twin import LevelTwin
from twin.signals import Floats, Integers

DECADES = 4

Stream: TypeAlias = Callable[[int, int], Floats]
"""Gives the changed samples from one position after a place to another, in order."""


@dataclass(frozen=True)
class Change:
    name: str
    largest: float
    stream: Callable[[Place, float, float], Stream]
    """From a place, a size, and a number in 0..1 that spreads the trials over channels or regions."""

    @property
    def sizes(self) -> list[float]:
        """1, 2, 5, 10..., largest first."""
        steps = (float(f"{digit}e{power}") for power in range(2, -7, -1) for digit in (5, 2, 1))
        return [size for size in steps if self.largest / 10**DECADES <= size <= self.largest]


def changes_for(model: Model) -> list[Change]:
    twin = model.twin
    if isinstance(twin, LevelTwin):
        return [_step(model.sensors.deviation)]
    if not isinstance(twin, DynamicTwin) or not len(modes := ringing_modes(twin.stepper.tracker.network)):
        return []
    changes = [_of_poles(twin, "frequency drop", modes), _of_poles(twin, "added damping", modes, damps=True)]
    if not twin.stepper.tracker.variation:
        return changes
    # Such a twin follows a shift of all frequencies together, so a local change says more about it.
    if twin.anatomy and twin.anatomy.parts:
        return [*changes, _softening(twin, twin.anatomy.parts)]
    network = twin.stepper.tracker.network
    strengths = np.sum(network.readout[:, : network.states] ** 2, axis=0).reshape(-1, 2).sum(axis=1)
    mode = modes[strengths[modes].argmax()]
    name = f"frequency drop at {ringing_frequency_hz(network.rotation[mode], model.rate_hz):.3g} Hz alone"
    return changes + [_of_poles(twin, name, np.array([mode]))] * (len(modes) > 1)


def _of_poles(twin: DynamicTwin, name: str, modes: Integers, *, damps: bool = False) -> Change:
    poles = Poles.of(twin.stepper.tracker.network, twin.stepper.tracker.whitening, modes)

    def stream(place: Place, size: float, _: float) -> Stream:
        shares = (0, size) if damps else (size, 0)
        return Injection(twin.stepper, place, lambda network: poles.moved(network, *shares))

    return Change(name, 5 if damps else 0.2, stream)


def _softening(twin: DynamicTwin, parts: tuple[Part, ...]) -> Change:
    def stream(place: Place, size: float, turn: float) -> Stream:
        part, names = parts[int(turn * len(parts))], [each.name for each in twin.sensitivities]
        law = twin.stepper.tracker.directions[:, names.index(f"{part.name} stiffness")]
        loss = size / part.stiffness_share * law / law.max()
        return Injection(twin.stepper, place, lambda network: network.with_weights(network.weights - loss))

    return Change(f"stiffness loss in {parts[0].name if len(parts) == 1 else 'one region'}", 0.2, stream)


def _step(deviations: Floats) -> Change:
    def stream(place: Place, size: float, turn: float) -> Stream:
        step, channel = np.zeros_like(place.origin), int(turn * len(deviations))
        step[channel] = -size * deviations[channel]
        return lambda start, stop: place.table(start, stop) + step

    return Change("level drop", 50, stream)

"""A change of a structure's dynamics, added to its real measurements.

The twin's network and a changed copy run from one state, on the same inputs and innovations. The difference
of their responses is added to the outputs. Sensor noise, unmeasured loads and all that the twin cannot
explain stay as they were recorded.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from twin.backtesting.places import Place
from twin.models.dynamic.network import Network
from twin.models.dynamic.stepper import Stepper, TwinState
from twin.signals import Floats

RETUNING_SAMPLES = 2048


def _fed_innovations(network: Network) -> Network:
    """The same network with its innovations as further inputs, and so with no sensors."""
    inputs, forces = network.input_columns.stop, network.force_columns
    sensors = network.gain.shape[1]
    drive = np.hstack([network.drive[:, : inputs - network.states], network.gain, network.drive_of(forces)])
    feature_map, readout = (
        np.insert(matrix, [inputs] * sensors, 0, axis=1) for matrix in (network.feature_map, network.readout)
    )
    return replace(network, drive=drive, feature_map=feature_map, readout=readout)


class Injection:
    """The change sets in at the place's onset, and lasts."""

    def __init__(self, stepper: Stepper, place: Place, changed: Callable[[Network], Network]) -> None:
        assert isinstance(place.state.twin, TwinState)
        self._scaling, self._tracker = stepper.scaling, stepper.tracker
        self._place, self._changed = place, changed
        self._states = (place.state.twin.tracking.main,) * 2
        self._networks: tuple[Network, Network] | None = None

    def __call__(self, start: int, stop: int) -> Floats:
        """The next samples after the place, as the changed structure would have given them."""
        table, outputs = self._place.table(start, stop), slice(self._scaling.inputs, len(self._scaling.scale))
        segment = self._scaling.standardise(table[:, : outputs.stop])
        length = RETUNING_SAMPLES if self._tracker.variation else len(table)
        onset = max(0, self._place.onset - start)
        if onset:
            inputs, measured = segment.piece(0, onset)
            self._states = (
                self._tuned(0)[0].run(self._states[0], np.nan_to_num(inputs), measured).state,
            ) * 2
        for first in range(onset, len(table), length):
            inputs, measured = segment.piece(first, first + length)
            inputs, (network, copy) = np.nan_to_num(inputs), self._tuned(start + first + len(inputs) // 2)
            healthy = network.run(self._states[0], inputs, measured)
            driving = np.hstack([inputs, np.nan_to_num(measured - healthy.predicted)])
            changed = copy.run(self._states[1], driving, driving[:, :0])
            self._states = (healthy.state, changed.state)
            difference = changed.predicted - healthy.predicted
            table[first : first + length, outputs] += difference * self._scaling.scale[outputs]
        return table

    def _tuned(self, sample: int) -> tuple[Network, Network]:
        """Both networks, moved as the conditions had moved the twin by then in the real history."""
        network, variation = self._tracker.network, self._tracker.variation
        if variation or not self._networks:
            if variation:
                network = variation.network_at(network, self._place.coordinates(sample))
            self._networks = network, _fed_innovations(self._changed(network))
        return self._networks

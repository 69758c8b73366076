"""A twin with fixed weights and a fixed set of sensors, on which stretches of samples are tried."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice

import numpy as np

from twin.compute.lanes import WIDTH
from twin.compute.together import pause, together
from twin.models.dynamic.kernels.packing import Run
from twin.models.dynamic.network import Network
from twin.models.dynamic.tangent import Tangent
from twin.models.dynamic.training_data import Scaling, Segment
from twin.signals import Floats, Mask

LARGEST_ERROR = 1e5


@dataclass(frozen=True)
class Bench:
    network: Network
    whitening: Floats
    directions: Floats
    harmless: Mask
    """Of the directions."""
    trusted: Mask
    """Of the inputs and outputs. The others have no gain and no weight."""
    scaling: Scaling
    rate_hz: float

    @cached_property
    def live(self) -> Mask:
        return self.trusted[self.scaling.inputs :]

    @cached_property
    def tangent(self) -> Tangent:
        return Tangent(self.network, self.directions, self.whitening)

    @cached_property
    def _live_whitening(self) -> Floats:
        return self.whitening[self.live].T.astype(np.float32, order="C")

    def segment(self, values: Floats) -> Segment:
        inputs = self.scaling.inputs
        return Segment(values[:, :inputs].astype(np.float32), values[:, inputs:].astype(np.float32))

    def errors_of(self, segment: Segment, run: Run) -> Floats:
        """The live outputs', whitened. A prediction that ran away has the largest."""
        errors = np.fmax(np.fmin(segment.measured - run.predicted, LARGEST_ERROR), -LARGEST_ERROR)
        errors[~segment.seen] = 0
        return np.asarray(errors @ self._live_whitening)

    def errors(self, start: Floats, versions: Iterable[Floats]) -> Iterator[Floats]:
        """For each version of the values. They go through the twin side by side."""
        remaining = map(self.segment, versions)
        while segments := list(islice(remaining, WIDTH)):
            pause()
            runs = together([partial(self.network.run, start, *each) for each in segments])
            for segment, run in zip(segments, runs, strict=True):
                if isinstance(run, Exception):
                    raise run
                yield self.errors_of(segment, run)

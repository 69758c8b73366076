"""From a rate of false alarms to the evidence that each window needs.

Neighbouring windows share most of their data, so they cross a threshold together. Siegmund's (1985) overshoot
function says how many crossings are new ones, along the window's end and along its start.
"""

import numpy as np

from twin.compute.scientific import special
from twin.detect.scan import SHORTEST_WINDOW, spacing_at
from twin.signals import Floats


def _new_share(drift: Floats) -> Floats:
    half = np.sqrt(drift / 2)
    overshoot = (
        (special.ndtr(half) - 0.5)
        / half
        / (half * special.ndtr(half) + np.exp(-(half**2) / 2) / np.sqrt(2 * np.pi))
    )
    return np.asarray(np.minimum(drift * overshoot, 1))


def threshold_nats(alarms_per_step: float, longest: int) -> Floats:
    """For ages 1 to `longest`, minus the log of the tail probability at which a window alarms.

    Each doubling of age gets an equal share of the rate.
    """
    ages = np.arange(1, longest + 1)
    shares = np.where(ages < SHORTEST_WINDOW, 1e-12, 1 / ages)
    nats: Floats = np.full(longest, 10.0)
    for _ in range(3):
        drift, spacing = np.maximum(nats - 1.5, 1) / ages, spacing_at(ages)
        looks = _new_share(drift) * _new_share(drift * spacing) / spacing
        nats = np.maximum(-np.log(alarms_per_step * shares / shares.sum() / looks), 3.0)
    return nats

"""Gives back to a diagnosis what the twin's tracking took of a change for weather.

The twin follows one mode's fall part of the way with all of them. Against that twin, the fall reads short and
the other modes seem to have risen.
"""

import numpy as np

from twin.models.diagnosis.ledger import BLOCKS, Ledger
from twin.models.diagnosis.trends import Trends
from twin.models.dynamic.variation import Variation
from twin.signals import Floats


def with_absorbed(rows: Ledger, since: int, variation: Variation, trends: Trends) -> tuple[Ledger, Floats]:
    """The rows as against the twin that the conditions would give, or without any, that before `since`; and
    for each sensitivity, the variance of the weather that this leaves in them."""
    count = len(variation.names)
    coordinates = rows.sums[:, -len(variation.slopes) :] / rows.sums[:, BLOCKS, None]
    offsets = coordinates[:, :count] - variation.expected[0] - coordinates[:, count:] @ variation.expected[1:]
    if not variation.ramps.names and (earlier := rows.ends <= since).any():
        offsets = offsets - offsets[earlier][-1]
    # By way of the modes, since a coordinate at its limit has no sensitivity of its own.
    slopes = trends.slopes.reshape(-1, len(trends.basis))
    changes = trends.basis @ np.linalg.lstsq(slopes @ trends.basis, slopes[:, -count:])[0]
    return rows.less(-offsets @ changes.T), np.pad(variation.spreads**2, (len(changes) - count, 0))

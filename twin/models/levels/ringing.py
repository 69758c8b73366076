"""Tells the slow signals of a plant from the vibration of a structure."""

import numpy as np
from scipy import signal

from twin.signals import Floats

FASTEST_HZ = 10.0
"""Faster data is always taken for vibration."""
SLOWEST_VIBRATION_HZ = 0.2
"""No structure is sampled more slowly than this, so that a cycle there is the plant's or the day's."""
LONGEST_PERIOD_S = 50.0
PLAIN_SWING, SHARED_SWING, CENTRED_SWING = 0.7, 0.45, 0.1
"""How far below zero the autocorrelation must go: in any channel, in half of them, or in one that has no
level to speak of. A plant's aliased or switching channels stay short of these."""
STANDARD_ERRORS, FAINT_STANDARD_ERRORS = 3.5, 5.0
FEWEST_SAMPLES, MOST_SAMPLES = 16, 1 << 16
FAINT_SAMPLES = 3000
"""Fewer give no useful twin of a faint vibration, and a pump's beat can last as long."""


def swing(values: Floats, rate_hz: float) -> tuple[float, float]:
    """The depth of the autocorrelation's lowest trough, or 0 if chance could explain it; and that depth
    without the channel's white noise, if a crest follows the trough."""
    values = values[~np.isnan(values)][:MOST_SAMPLES]
    if len(values) < FEWEST_SAMPLES:
        return 0.0, 0.0
    values = signal.detrend(values)
    lags = min(round(LONGEST_PERIOD_S / 2 * rate_hz), len(values) // 4)
    correlation = signal.correlate(values, values)[len(values) :][: 2 * lags] / (values @ values + 1e-300)
    # Bartlett's error, from the lags before the correlation first turns negative.
    error = np.sqrt((1 + 2 * np.sum(correlation[: np.argmax(correlation[:lags] < 0)] ** 2)) / len(values))
    trough = int(np.argmin(correlation[:lags]))
    depth, crest = -float(correlation[trough]), float(correlation[trough:].max())
    lasts = len(values) >= FAINT_SAMPLES and min(depth, crest) > FAINT_STANDARD_ERRORS * error
    noiseless = depth / float(correlation.max()) if lasts else 0.0
    return depth if depth > min(SHARED_SWING, STANDARD_ERRORS * error) else 0.0, noiseless


def is_slow(tables: list[Floats], rate_hz: float) -> bool:
    if not SLOWEST_VIBRATION_HZ <= rate_hz <= FASTEST_HZ:
        return rate_hz < SLOWEST_VIBRATION_HZ
    joined = np.vstack(tables)
    swings, noiseless = np.array([swing(values, rate_hz) for values in joined.T]).T
    centred = np.abs(np.nanmean(joined, axis=0)) < np.nanstd(joined, axis=0) / 4
    # One gauge that happens to read zero, among many levels, needs as much as half of them do.
    least = CENTRED_SWING if centred.mean() > 0.25 else SHARED_SWING
    rings = swings > np.where(centred, least, PLAIN_SWING)
    return not (rings.any() or np.mean(np.maximum(swings, noiseless) > SHARED_SWING) >= 0.5)

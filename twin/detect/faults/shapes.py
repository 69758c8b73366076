"""What each fault would have added to a channel's samples, and plain measures of a residual."""

import numpy as np

from twin.compute.scientific import fft, ndimage, special
from twin.signals import Floats

MAINS_HZ, MAINS_TOLERANCE, MOST_HARMONICS = (50.0, 60.0), 0.005, 9
LOWEST_HUM_RATE_HZ = 80.0
"""Slower loggers average the mains away, and its alias could lie anywhere."""
TONE_OVER_FLOOR, SHARP_CYCLES = 14.0, 15
"""In fewer cycles of the mains any mode lies near some harmonic, so a high one alone does not count."""
SPIKE_DEVIATIONS, NOISE_PEAK, MOST_SPIKY_SHARE = 4.5, 6.0, 0.05
BURST_SAMPLES = 65
FEWEST_CLIPPED, CLIPPED_OVER_NEIGHBOURS, LOWEST_CLIPPING = 4, 3, 0.3
NEIGHBOURS = 32
ONSET_NATS, COLOUR_BANDS = 15.0, 32


def mains_tones(residual: Floats, rate_hz: float) -> list[float]:
    """The harmonics of the mains that stand out in the residual, in cycles per sample."""
    if rate_hz < LOWEST_HUM_RATE_HZ:
        return []
    length = 8 * len(residual)
    power = np.abs(fft.rfft(residual, length, axis=0)) ** 2
    power = (power / (np.median(power[::8], axis=0) / np.log(2) + 1e-30)).max(axis=1)
    best, tones = 0.0, []
    for mains_hz in MAINS_HZ:
        orders = np.arange(1, max(1, min(MOST_HARMONICS, int(rate_hz / 2 / mains_hz))) + 1)
        steps = int(4 * MAINS_TOLERANCE * mains_hz / rate_hz * length) + 3
        cycles = (
            np.outer(np.linspace(-MAINS_TOLERANCE, MAINS_TOLERANCE, steps) + 1, orders) * mains_hz / rate_hz
        )
        peaks = power[np.round(np.abs(cycles - np.round(cycles)) * length).astype(int)]
        peaks *= peaks > TONE_OVER_FLOOR
        if len(residual) < SHARP_CYCLES * rate_hz / mains_hz:
            peaks *= peaks[:, :2].any(axis=1, keepdims=True)
        if (total := peaks[row := np.argmax(peaks.sum(axis=1))].sum()) > best:
            best, tones = total, cycles[row, peaks[row] > 0].tolist()
    return tones


def _heights(deviations: Floats, share: float, least: float = 0.0) -> Floats:
    """In robust standard deviations, which rise in a burst. All 0 if none can reach `least`."""
    sizes, quantile = np.abs(deviations), special.ndtri((1 + share) / 2)
    overall = np.quantile(sizes, share)
    if sizes.max() * quantile < least * overall:
        return 0 * sizes
    nearby = ndimage.percentile_filter(sizes, 100 * share, BURST_SAMPLES)
    return np.asarray(sizes / (np.maximum(nearby, overall) / quantile + 1e-9))


def spikes(series: Floats, error: Floats | None) -> list[Floats]:
    """Two guesses at the spikes: from the channel's neighbouring samples, and from a twin's error on it."""
    # The largest values of plain noise would explain much of it.
    measures = [] if error is None else [(error, _heights(error, 0.6, NOISE_PEAK))]
    if not measures or measures[0][1].max() >= NOISE_PEAK:
        deviations = series - ndimage.median_filter(series, 5, mode="nearest")
        measures.insert(0, (deviations, _heights(deviations, 0.8, 0 if measures else NOISE_PEAK)))
    if measures[-1][1].max() < NOISE_PEAK:
        return []
    flagged = [(values, sizes > SPIKE_DEVIATIONS) for values, sizes in measures]
    return [values * marks for values, marks in flagged if 0 < marks.mean() < MOST_SPIKY_SHARE]


def clipping(series: Floats) -> tuple[float, float]:
    """The share of standardised samples on a plateau at an extreme, and the level of the fuller one.

    Coarse steps repeat values too, but the neighbours of an extreme as often as the extreme itself.
    """
    share, level, most = 0.0, 0.0, 0
    for sign in (1, -1):
        # Larger values may have come before the clipping began.
        for part in (series[-len(series) // parts :] for parts in (1, 2, 4, 8, 16)):
            values, counts = np.unique(sign * part[~np.isnan(part)], return_counts=True)
            if len(values) < 16 or values[-1] < LOWEST_CLIPPING:
                continue
            if counts[-1] >= max(
                FEWEST_CLIPPED, CLIPPED_OVER_NEIGHBOURS * counts[-NEIGHBOURS - 1 : -1].max()
            ):
                share += counts[-1] / len(series)
                level, most = (sign * float(values[-1]), counts[-1]) if counts[-1] > most else (level, most)
                break
    return share, level


def onset(residual: Floats, margin: int) -> int:
    """Where some channel's power rises for good, at least `margin` from each end; 0 if it nowhere does."""
    count = len(residual)
    if count <= 2 * margin:
        return 0
    running, before = (
        np.cumsum(residual.astype(float) ** 2 + 1e-12, axis=0),
        np.arange(margin, count - margin),
    )
    early, after = running[before - 1] / before[:, None], (count - before)[:, None]
    late = np.maximum(running[-1] - running[before - 1], 1e-12) / after
    nats = count * np.log(running[-1] / count) - before[:, None] * np.log(early) - after * np.log(late)
    nats = (nats * (late > early)).sum(axis=1) / 2
    return int(before[np.argmax(nats)]) if nats.max() > ONSET_NATS else 0


def colour_nats(residual: Floats) -> float:
    """How much likelier the residual is with any spectrum than with a flat one, less what chance gives."""
    power = np.abs(fft.rfft(residual, axis=0)[:-1]) ** 2 + 1e-30
    bands = max(2, min(COLOUR_BANDS, len(power) // 8))
    power = power[: len(power) // bands * bands].reshape(bands, -1, power.shape[1])
    means, freedom = power.mean(axis=1), (bands - 1) * power.shape[2]
    nats = -power.shape[1] * np.log(means / means.mean(axis=0)).sum()
    return max(0.0, float(nats - freedom / 2 - np.sqrt(2 * freedom)))

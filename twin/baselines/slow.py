"""Channels that are no vibration, and would spoil a twin as outputs."""

import re
from collections.abc import Sequence

import numpy as np

from twin.readers.names import words
from twin.signals import Floats, Recording

LOWEST_RATE_HZ = 20.0
"""In slower data a temperature may well be a response."""
WINDOW_S, FEWEST_WINDOW_SAMPLES = 2.0, 256
STILL_SHARE, LIVELY_SHARE = 0.01, 0.2
"""Of a channel's variance, what lies within such windows."""
SPARSE_SHARE = 0.1
TEMPERATURE_WORDS = {"temp", "temperature", "temperatur", "temperatura", "thermocouple"}
TEMPERATURE_UNIT = re.compile(r"(?i:(°|º|o|deg(rees?)?\.?) ?[CF]|celsius|fahrenheit|kelvin)|[CFK℃℉]")


def temperatures(first: Recording, names: Sequence[str], rate_hz: float | None) -> tuple[str, ...]:
    """Those that their name or unit calls one, if any other is left."""
    found = tuple(
        name
        for name in names
        if TEMPERATURE_WORDS.intersection(words(name))
        or TEMPERATURE_UNIT.fullmatch(first.units.get(name, ""))
    )
    others = set(names) - set(found) - first.auxiliary
    return found if others and (first.rate_hz or rate_hz or 0) >= LOWEST_RATE_HZ else ()


def slow_among(recordings: Sequence[Recording], names: Sequence[str], rate_hz: float | None) -> list[str]:
    """Those that barely move within seconds, or are seldom logged, beside one that is lively."""
    if (rate_hz := recordings[0].rate_hz or rate_hz or 0) < LOWEST_RATE_HZ:
        return []
    length = min(max(FEWEST_WINDOW_SAMPLES, round(WINDOW_S * rate_hz)), max(map(len, recordings)))
    shares = {name: _share_within([each.channels[name] for each in recordings], length) for name in names}
    is_lively = any(share > LIVELY_SHARE for share in shares.values())
    return [name for name, share in shares.items() if is_lively and share < STILL_SHARE]


def _share_within(channel: Sequence[Floats], length: int) -> float:
    present = sum(int(np.isfinite(values).sum()) for values in channel)
    if 0 < present < SPARSE_SHARE * sum(map(len, channel)):
        return 0.0
    cut = [values[: len(values) - len(values) % length].reshape(-1, length) for values in channel]
    within, means = np.hstack([(windows.var(axis=1), windows.mean(axis=1)) for windows in cut])
    if (
        not (whole := np.isfinite(within)).any()
        or np.ptp(np.hstack([each[:, 0] for each in cut])[whole]) == 0
    ):
        return np.nan
    # Quantiles, so that one wild value decides nothing. Rare bursts count, but not a held value's steps.
    low, high = np.quantile(means[whole], [0.1, 0.9])
    usual = np.quantile(within[whole], 0.99 if np.median(within[whole]) > 1e-20 * (high - low) ** 2 else 0.8)
    return float(usual / (usual + (high - low) ** 2 / 8)) if usual or high > low else np.nan

"""Each fault as a repair of the samples, fitted to the twin's errors.

The twin is close to linear, so a waveform taken off one channel takes its own effect off the errors.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np

from twin.compute.scientific import ndimage
from twin.detect.faults import shapes
from twin.models.sensing.window import View, Window
from twin.signals import Floats

MOST_SUSPECTS = 8
"""Outputs that are looked at: those with the largest errors."""
LOG_GAINS = np.sinh(np.linspace(-1, 1, 201) * 4) / np.sinh(4) * np.log(1e3)
"""To try, each with both signs. They lie closest together near a gain of 1."""
LARGEST_INPUT_GAIN = 5.0
SPIKE_ECHO_SAMPLES, MOST_ECHO, SPIKE_DOUBT = 24, 0.2, 1.6


@dataclass(frozen=True)
class Repair:
    kind: str
    channels: tuple[int, ...]
    sizes: tuple[float, ...]
    """A gain's factor; else in units of each channel's rms."""
    values: Floats
    nats: float
    """What it should gain, were the twin linear."""
    jacobian_nats: float = 0.0
    """Shrinking an output shrinks its errors, and explains nothing by that: the log of the Jacobian."""
    is_capped: bool = False
    """A larger one would have fitted better, so this is no account of the errors until another follows it."""


def view_for(window: Window, kind: str) -> View:
    """Damage can mimic a gain or a swap, so these count only for what it cannot explain. It adds no hum."""
    return window.changed if kind in ("gain", "swapped") else window.as_built


def suspects(window: Window) -> list[int]:
    inputs, live = window.bench.scaling.inputs, np.flatnonzero(window.bench.live)
    power = np.mean(window.errors[window.onset :] ** 2, axis=0)
    worst = np.argsort(-np.abs(np.log(power / np.median(power) + 1e-30)))[:MOST_SUSPECTS]
    return [*range(inputs), *np.sort(inputs + live[worst]).tolist()]


def _less(window: Window, channel: int, waveform: Floats) -> Floats:
    values = window.values.copy()
    values[:, channel] -= waveform
    return values


def _effects(window: Window, view: View, tried: Iterable[tuple[int, Floats]]) -> Floats:
    """Of taking each waveform off its channel."""
    return window.effects(view, (_less(window, channel, waveform) for channel, waveform in tried))


def _small(waveforms: list[Floats]) -> list[Floats]:
    """Small steps keep a nonlinear twin near its own run."""
    return [each / (3 * np.abs(each).max() + 1e-30) for each in waveforms]


def _added(
    window: Window, kind: str, channels: list[int], waveforms: list[Floats], effects: Floats
) -> Iterator[Repair]:
    """`effects` are those of each waveform on each channel."""
    view, values = window.as_built, window.values.copy()
    flat = effects.reshape(-1, view.left.size).astype(float)
    shares = np.linalg.lstsq(flat @ flat.T, flat @ view.left.ravel(), rcond=1e-9)[0]
    left = view.left - (shares @ flat).reshape(view.left.shape)
    faults = shares.reshape(len(channels), -1) @ waveforms
    nats = view.cost - window.cost(left) - len(shares) / 2
    values[:, channels] -= faults.T
    sizes = np.sqrt(np.mean(faults[:, window.onset :] ** 2, axis=1))
    if kind == "hum" and _dies_away(view.left[window.onset :], (view.left - left)[window.onset :]):
        return
    if kind != "spikes":
        yield Repair(kind, tuple(channels), tuple(sizes.tolist()), values, nats)
    elif _leaves_no_echo(view.left, left, faults[0]):
        yield Repair(kind, tuple(channels), (float(np.abs(faults).max()),), values, nats)


def _dies_away(errors: Floats, effect: Floats) -> bool:
    """A mode that rings near a harmonic of the mains decays, and hum does not."""
    thirds = zip(np.array_split(errors, 3), np.array_split(effect, 3), strict=True)
    shares = [np.vdot(part, fitted) / (np.vdot(fitted, fitted) + 1e-30) for part, fitted in thirds]
    return bool(shares[-1] < max(shares) / 2.5)


def _leaves_no_echo(before: Floats, after: Floats, spikes: Floats) -> bool:
    """A knock moves the structure on, so that taking its first samples away explains little of it."""
    near = ndimage.maximum_filter1d(np.abs(spikes) > np.abs(spikes).max() / 3, 2 * SPIKE_ECHO_SAMPLES + 1)
    powers = [np.sum(errors**2, axis=1) for errors in (before, after)]
    usual = ndimage.median_filter(powers[1], 6 * SPIKE_ECHO_SAMPLES)[near] * (1 + 1.2 / before.shape[1])
    excess_before, excess_after = (np.sum(power[near] - usual) for power in powers)
    chance = 2 * np.sqrt(2 * np.sum(usual**2) / before.shape[1])
    return bool(excess_after < MOST_ECHO * excess_before + chance)


def _gain(window: Window, channel: int, moving: Floats, samples: int, effect: Floats) -> Repair:
    """On the last `samples`, which `moving` holds, and about the channel's mean. If the sensor's zero is far
    from that, a drift's repair goes first."""
    left, effect = window.changed.left, effect.astype(float)
    gains = np.concatenate([np.exp(LOG_GAINS), -np.exp(LOG_GAINS)])
    shares, cross = (1 - 1 / gains)[:, None, None, None], window.moments(left, effect)
    moments = window.moments(left, left) - shares * (cross + cross.swapaxes(1, 2))
    jacobians = (channel >= window.bench.scaling.inputs) * samples * np.log(np.abs(gains))
    costs = window.cost_of(moments + shares**2 * window.moments(effect, effect)) + jacobians
    wanted = best = int(np.argmin(costs))
    if channel < window.bench.scaling.inputs:
        # A twin that is far off does better with no input at all, which says nothing about the sensor.
        best = int(np.argmin(np.where(np.abs(gains) > LARGEST_INPUT_GAIN, np.inf, costs)))
    values, nats = _less(window, channel, shares[best].item() * moving), window.changed.cost - costs[best]
    return Repair("gain", (channel,), (float(gains[best]),), values, nats, jacobians[best], best != wanted)


def _gains(window: Window, channels: list[int]) -> Iterator[Repair]:
    places, values = np.arange(len(window.values)), np.nan_to_num(window.values)
    options = list(product(channels, {0, window.onset}))
    tried = [(channel, values[:, channel] * (places >= first)) for channel, first in options]
    effects = _effects(window, window.changed, tried)
    for (channel, moving), (_, first), effect in zip(tried, options, effects, strict=True):
        yield _gain(window, channel, moving, len(places) - first, effect)


def _on_each(window: Window, channels: list[int], waveforms: list[Floats]) -> Floats:
    """The effects, as (channels, waveforms, samples, outputs)."""
    effects = _effects(window, window.as_built, product(channels, waveforms))
    return effects.reshape(len(channels), -1, *effects.shape[1:])


def _hums(window: Window, channels: list[int]) -> Iterator[Repair]:
    """On one channel; and on all outputs, as from a ground loop, if that is clearly better."""
    places, inputs = np.arange(len(window.values)), window.bench.scaling.inputs
    tones = shapes.mains_tones(window.as_built.left[window.onset :], window.bench.rate_hz)
    for first in {0, window.onset} if tones else ():
        waves = _small(
            [
                (places >= first) * turn(2 * np.pi * each * places)
                for each in tones
                for turn in (np.cos, np.sin)
            ]
        )
        effects, singles = _on_each(window, channels, waves), list[Repair]()
        for channel, own in zip(channels, effects, strict=True):
            singles += _added(window, "hum", [channel], waves, own)
        yield from singles
        least_nats = 1.2 * max((each.nats for each in singles), default=0) + 10
        shared = _added(window, "hum", channels[inputs:], waves, effects[inputs:])
        yield from (each for each in shared if each.nats > least_nats)


def _drifts(window: Window, channels: list[int]) -> Iterator[Repair]:
    places = np.arange(len(window.values))
    for first in {0, window.onset}:
        ramps = _small([(places >= first) * 1.0, np.maximum(places - first, 0.0)])
        for channel, own in zip(channels, _on_each(window, channels, ramps), strict=True):
            yield from _added(window, "drift", [channel], ramps, own)


def _spikes(window: Window, channel: int) -> Iterator[Repair]:
    series, output = window.values[:, channel], channel - window.bench.scaling.inputs
    error = np.nan_to_num(series - window.predicted[:, output]) if output >= 0 else None
    if guesses := shapes.spikes(np.nan_to_num(series), error):
        # A spike is there to see in the samples. More than that is the twin's error on a sharp edge.
        highest, guesses = SPIKE_DOUBT * np.abs(guesses).max(), _small(guesses)
        found = _added(window, "spikes", [channel], guesses, _on_each(window, [channel], guesses))
        yield from (each for each in found if each.sizes[0] < highest)


def repairs(window: Window) -> Iterator[Repair]:
    """Of each kind, for each suspect, from the window's start and from its onset."""
    channels = suspects(window)
    yield from _hums(window, channels)
    for channel in channels:
        yield from _spikes(window, channel)
    yield from _drifts(window, channels)
    if window.bench.trusted.sum() > 1:
        yield from _gains(window, channels)

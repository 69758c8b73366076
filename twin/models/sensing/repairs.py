"""Each fault as a repair of the samples, fitted to the twin's errors.

The twin is close to linear, so a waveform taken off one channel takes its own effect off the errors.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations, product

import numpy as np

from twin.detect.faults import shapes
from twin.models.sensing.window import View, Window
from twin.scientific import ndimage
from twin.signals import Floats

MOST_SUSPECTS = 8
"""Outputs that are looked at: those with the largest errors."""
LOG_GAINS = np.sinh(np.linspace(-1, 1, 201) * 4) / np.sinh(4) * np.log(1e3)
"""To try, each with both signs. They lie closest together near a gain of 1."""
LARGEST_INPUT_GAIN, LIKE_SCALES = 5.0, 10.0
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


def _effects(window: Window, view: View, channel: int, waveforms: list[Floats]) -> Floats:
    """(samples, outputs, waveforms)"""
    return view.unexplained(np.dstack([window.effect(_less(window, channel, each)) for each in waveforms]))


def _added(window: Window, kind: str, channels: list[int], waveforms: list[Floats]) -> Iterator[Repair]:
    # Small steps keep a nonlinear twin near its own run.
    waveforms = [each / (3 * np.abs(each).max() + 1e-30) for each in waveforms]
    view = view_for(window, kind)
    effects = np.dstack([_effects(window, view, channel, waveforms) for channel in channels])
    flat, values = effects.reshape(view.left.size, -1), window.values.copy()
    shares = np.linalg.lstsq(flat.T @ flat, flat.T @ view.left.ravel(), rcond=1e-9)[0]
    left, faults = view.left - effects @ shares, shares.reshape(len(channels), -1) @ waveforms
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


def _gain(window: Window, channel: int, active: Floats) -> Repair:
    """About the channel's mean. If the sensor's zero is far from that, a drift's repair goes first."""
    moving = np.nan_to_num(window.values[:, channel]) * active
    left, effect = window.changed.left, _effects(window, window.changed, channel, [moving])[..., 0]
    gains = np.concatenate([np.exp(LOG_GAINS), -np.exp(LOG_GAINS)])
    shares, cross = (1 - 1 / gains)[:, None, None, None], window.moments(left, effect)
    moments = window.moments(left, left) - shares * (cross + cross.swapaxes(1, 2))
    jacobians = (channel >= window.bench.scaling.inputs) * active.sum() * np.log(np.abs(gains))
    costs = window.cost_of(moments + shares**2 * window.moments(effect, effect)) + jacobians
    if channel < window.bench.scaling.inputs:
        # A twin that is far off does better with no input at all, which says nothing about the sensor.
        costs[np.abs(gains) > LARGEST_INPUT_GAIN] = np.inf
    best = int(np.argmin(costs))
    values = _less(window, channel, shares[best].item() * moving)
    return Repair(
        "gain", (channel,), (float(gains[best]),), values, window.changed.cost - costs[best], jacobians[best]
    )


def _hums(window: Window) -> Iterator[Repair]:
    """On one channel; and on all outputs, as from a ground loop, if that is clearly better."""
    places, channels = np.arange(len(window.values)), suspects(window)
    outputs = channels[window.bench.scaling.inputs :]
    tones = shapes.mains_tones(window.as_built.left[window.onset :], window.bench.rate_hz)
    for first in {0, window.onset} if tones else ():
        waves = [
            (places >= first) * turn(2 * np.pi * each * places) for each in tones for turn in (np.cos, np.sin)
        ]
        singles = [repair for channel in channels for repair in _added(window, "hum", [channel], waves)]
        yield from singles
        best_nats = max((each.nats for each in singles), default=0)
        yield from (
            each for each in _added(window, "hum", outputs, waves) if each.nats > 1.2 * best_nats + 10
        )


def repairs(window: Window) -> Iterator[Repair]:
    """Of each kind, for each suspect, from the window's start and from its onset."""
    inputs, places = window.bench.scaling.inputs, np.arange(len(window.values))
    yield from _hums(window)
    for channel in suspects(window):
        series = np.nan_to_num(window.values[:, channel])
        error = None
        if channel >= inputs:
            error = np.nan_to_num(window.values[:, channel] - window.predicted[:, channel - inputs])
        if guesses := shapes.spikes(series, error):
            # A spike is there to see in the samples. More than that is the twin's error on a sharp edge.
            highest = SPIKE_DOUBT * np.abs(guesses).max()
            yield from (
                each for each in _added(window, "spikes", [channel], guesses) if each.sizes[0] < highest
            )
        for first in {0, window.onset}:
            active = (places >= first) * 1.0
            yield from _added(window, "drift", [channel], [active, active * (places - first)])
            if window.bench.trusted.sum() > 1:
                yield _gain(window, channel, active)


def swapped(window: Window, pair: tuple[int, int], first: int) -> Floats:
    offset, scale = window.bench.scaling.offset, window.bench.scaling.scale
    columns, others, values = list(pair), list(pair[::-1]), window.values.copy()
    raw = values[first:, others] * scale[others] + offset[others]
    values[first:, columns] = (raw - offset[columns]) / scale[columns]
    return values


def best_swap(window: Window) -> Repair | None:
    """A swap across units spoils the starting state, so it is judged from rest."""
    bench, rest = window.bench, np.zeros_like(window.start)
    scale, late = bench.scaling.scale, len(window.values) // 16

    def cost_from_rest(values: Floats) -> float:
        errors = bench.run(rest, values)[1][late:]
        return float(
            np.linalg.slogdet(errors.T @ errors + 1e-9 * np.eye(errors.shape[1]))[1] * len(errors) / 2
        )

    swaps, unswapped = [], cost_from_rest(window.values)
    for pair, first in product(combinations(suspects(window), 2), {0, window.onset}):
        columns, values = list(pair), swapped(window, pair, first)
        if pair[0] >= bench.scaling.inputs and scale[columns].max() < LIKE_SCALES * scale[columns].min():
            left = window.changed.left - window.changed.unexplained(window.effect(values))
            nats = window.changed.cost - window.cost(left)
        else:
            nats = unswapped - cost_from_rest(values)
        swaps.append(Repair("swapped", pair, (1.0, 1.0), values, nats))
    return max(swaps, key=lambda each: each.nats, default=None)

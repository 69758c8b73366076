"""Reports with known contents, for tests that need no model."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np

from twin.findings import Diagnosis, Estimate, ModeReading, Reading, Report, Shift, Spectrum, Trace
from twin.signals import Axis, Picture, Wear

RATE_HZ = 1000.0
BLOCK = 100
ORIGIN_S = 1_800_000_000.0
AWKWARD_NAMES = [
    "pump 1,bay=2",
    'o\'brien "east"',
    "a/b.*|(c)$",
    "</script><img src=x onerror=window.broken=1>",
    "Brücke 橋 #4?&",
]


def model(names=("x", "v"), **changes):
    fields = {"rate_hz": RATE_HZ, "block_samples": BLOCK, "outputs": names, "units": {"x": "m"}}
    fields |= {
        "false_alarm_hours": 720,
        "wear_key": None,
        "observer": True,
        "twin": SimpleNamespace(derived_unit="MPa"),
    }
    fields |= {"conditions": ()}
    return SimpleNamespace(**fields | changes, summary=SimpleNamespace(lines=lambda: ["Made up."]))


def report(blocks=10, first_block=0, names=("x", "v"), findings=(), score=0.25, seed=0):
    """Noise around a sine, with an interval of +-0.2 and one spectrum at the end."""
    shape = (blocks, BLOCK, len(names))
    ends = (first_block + 1 + np.arange(blocks)) * BLOCK
    mean = np.sin(np.arange(np.prod(shape)) / 7.0).reshape(shape)
    measured = mean + np.random.default_rng(seed).normal(0, 0.1, shape)
    p_values = np.full((len(names), 64), 0.5)
    p_values[-1, 20] = 1e-6
    return Report(
        ends=ends,
        judged=np.ones(blocks, bool),
        score=np.full(blocks, score),
        rarity_hours=np.ones(blocks),
        trace=Trace(tuple(names), measured, mean, mean - 0.2, mean + 0.2),
        spectra=(Spectrum(int(ends[-1]), np.arange(64) * 5.0, p_values),),
        findings=tuple(findings),
        gaps=(),
    )


def cut(whole, start, stop):
    """Some of a report's blocks."""
    part = {name: getattr(whole, name)[start:stop] for name in ("ends", "judged", "score", "rarity_hours")}
    values = (getattr(whole.trace, name)[start:stop] for name in ("measured", "mean", "low", "high"))
    spectra = tuple(spectrum for spectrum in whole.spectra if spectrum.index in part["ends"])
    pictures = tuple(picture for picture in whole.pictures if picture.index in part["ends"])
    trace = Trace(whole.trace.names, *values)
    return Report(**part, trace=trace, spectra=spectra, findings=(), gaps=(), pictures=pictures)


def pictured(whole, heights, sensor="x"):
    """Each block gets a tube's picture: zero, but for minus its height at 0.5 m and 90 degrees."""
    rows, columns = Axis("along", "m", np.linspace(0, 2, 41)), Axis("around", "deg", np.arange(0.0, 360, 10))
    pictures = []
    for end, height in zip(whole.ends.tolist(), heights, strict=True):
        values = np.zeros((41, 36))
        values[10, 9] = -height
        pictures.append(Picture("Stress", "MPa", rows, columns, values, True, "", ((sensor, 1.5, 180),), end))
    return replace(whole, pictures=tuple(pictures))


def around(value, half):
    return Estimate(value, value - half, value + half)


def reading(index, frequency_hz=50.0, name="joint", temperature=20.0):
    """Mode 1 is at 50 Hz when healthy, and 0.1 Hz lower in the raw for each degree above 20."""
    raw_hz = frequency_hz - 0.1 * (temperature - 20)
    first = ModeReading(
        1, 50.0, 2.0, around(raw_hz, 0.1), around(frequency_hz, 0.1), around(2.1, 0.3), around(2.0, 0.3)
    )
    second = ModeReading(2, 120.0, 1.0, *[around(120.0, 0.2)] * 2, *[around(1.0, 0.2)] * 2)
    region = Shift(name, "stiffness", "%", around(4 * (frequency_hz - 50), 0.5))
    return Reading(index, 10.0, (first, second), (region,), {"temperature": temperature})


def diagnosis(index, size=-8.0, place="joint", trend="steady"):
    shift = Shift(place, "stiffness", "%", around(size, 1.0))
    return Diagnosis(
        index, place, ("x",), (shift,), 200, trend, around(-0.5, 0.1), f"{place} is {size:g} % off"
    )


def wear(start, end, damage, landed=True):
    """Its interval is from half of `damage` to twice it. A tenth lies outside, and a twentieth is missing."""
    draws = damage * np.repeat([0.5, 1, 2], [10, 108, 10])
    return Wear(start, end, landed, draws, 80e6, (end - start) // 10, (end - start) // 20)

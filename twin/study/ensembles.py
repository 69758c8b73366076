"""The intervals carried through time integration, and two-sample tests between the ensembles."""

from functools import partial
from itertools import pairwise

import numpy as np
from scipy import fft, special

from twin.detect.intervals import MISS_RATE
from twin.detect.questions import METHODS
from twin.detect.spectral import DOMAINS, domain_samples
from twin.detect.two_sample import Reference
from twin.signals import Floats
from twin.study import ensemble_figures
from twin.study.intervals import Intervals
from twin.study.setting import (
    INTEGRATION_NOISE,
    LEVELS,
    SIGNIFICANCE,
    Claim,
    Numbers,
    Part,
    Setting,
    listed,
    percent,
    relative_rms,
)
from twin.study.specimen import Realisation, ensemble

PSD_FRAME, STFT_FRAME = 512, 128
BANDS_HZ = {"low": (0, 200), "high": (200, 400), "beyond": (400, np.inf)}
"""The two halves of the load's band, and what lies above it."""
ALIKE = 0.2
"""Curves that differ by less than this share of their rms nearly cover each other in a plot."""
NEAR_ZERO = 0.2
"""The share of the samples that count as zero crossings."""
DAMAGED = tuple(f"level {level}" for level in LEVELS)


def _ensemble(setting: Setting, case: Realisation, deviations_n: Floats) -> dict[str, Floats]:
    """Each domain's cells, with the members last."""
    stop = setting.settled.start + round(setting.size.ensemble_s * setting.rate_hz)
    case = Realisation(*(part[:stop] for part in case))
    pushes_n = deviations_n * setting.random.standard_normal((setting.size.members, *case.force_n.shape))
    runs = ensemble([partial(setting.noisy.run, case, pushes_n=each) for each in pushes_n])[
        :, setting.settled
    ]
    # A sine window's squares add up to half the frame.
    density = domain_samples(runs[..., None], PSD_FRAME)[1][:, 0] * 4 / PSD_FRAME / setting.rate_hz
    cells = (runs, density, domain_samples(runs[..., None], STFT_FRAME)[2])
    return {domain: np.moveaxis(each, 0, -1) for domain, each in zip(DOMAINS, cells, strict=True)}


def p_values(baseline: Floats, other: Floats) -> dict[str, Floats]:
    """For each method and each cell, from two ensembles whose members come last."""
    members = baseline.shape[-1]
    reference = Reference.of(baseline.reshape(-1, members), members, members)
    scores = reference.compare(other.reshape(1, -1, members)).reshape(len(METHODS), *other.shape[:-1])
    return dict(zip(METHODS, 2 * special.ndtr(-np.abs(scores)), strict=True))


def ensembles_and_tests(setting: Setting) -> list[Part]:
    widths_n = []
    for force, true_n in enumerate(setting.cases[0].force_n.T):
        low, high = Intervals(setting, INTEGRATION_NOISE, force).bounds(true_n[::64])
        widths_n.append(np.mean(high - low))
    deviations_n = np.array(widths_n) / 2 / special.ndtri(1 - MISS_RATE / 2)
    cases = {name: setting.cases[level] for name, level in zip(DAMAGED, LEVELS, strict=True)}
    cases |= {"healthy": setting.cases[0], "healthy, another load": setting.calibration}
    baseline = _ensemble(setting, setting.cases[0], deviations_n)
    others = {name: _ensemble(setting, case, deviations_n) for name, case in cases.items()}
    tested = {
        name: {domain: p_values(baseline[domain], other[domain]) for domain in DOMAINS}
        for name, other in others.items()
    }
    return [_propagation(setting, baseline, others), _tests(setting, baseline["time"].mean(axis=1), tested)]


def _propagation(setting: Setting, baseline: dict[str, Floats], others: dict[str, dict[str, Floats]]) -> Part:
    mean = baseline["time"].mean(axis=1)
    scatter = relative_rms(baseline["time"].std(axis=1), mean)
    shifts = {name: relative_rms(others[name]["time"].mean(axis=1) - mean, mean) for name in DAMAGED}
    low, high = np.quantile(baseline["PSD"].std(axis=1) / baseline["PSD"].mean(axis=1), [0.05, 0.95])
    claims = [
        Claim(
            "The damaged responses look much like the healthy one.",
            max(shifts.values()) < ALIKE,
            f"Levels {', '.join(map(str, LEVELS))} move the velocity by {listed(shifts.values())}. The "
            f"ensemble's own scatter is {percent(scatter)}.",
        ),
        Claim(
            "The ensemble's spread is not the same everywhere.",
            bool(high > 2 * low),
            f"Over most frequencies the PSD scatters by {percent(low)} to {percent(high)} of its mean.",
        ),
    ]
    damaged = {name: others[name] for name in DAMAGED}
    return Part(
        "ensembles",
        "The intervals carried through time integration",
        f"Each of {setting.size.members} members draws the force anew at every step, from a normal law whose "
        f"95 % range is the jackknife+ interval at {percent(INTEGRATION_NOISE)} noise.",
        {"scatter": scatter, "shift": shifts, "psd_scatter": [low, high]},
        claims,
        {
            "ensembles": ensemble_figures.responses(setting, baseline, damaged),
            "histograms": ensemble_figures.histograms(setting, baseline, damaged),
        },
    )


def _tests(setting: Setting, mean: Floats, tested: dict[str, dict[str, dict[str, Floats]]]) -> Part:
    def rejected(p: Floats) -> float:
        return float(np.mean(p < SIGNIFICANCE))

    numbers: Numbers = {
        name: {
            f"{method} {domain}": rejected(case[domain][method]) for domain in DOMAINS for method in METHODS
        }
        for name, case in tested.items()
    }
    hz = fft.rfftfreq(PSD_FRAME, 1 / setting.rate_hz)
    is_crossing = np.abs(mean) < np.quantile(np.abs(mean), NEAR_ZERO)
    for name, case in tested.items():
        bins, moments = case["PSD"]["KS"], case["time"]["KS"]
        numbers[name] |= {
            **{f"KS PSD, {band}": rejected(bins[(hz >= a) & (hz < b)]) for band, (a, b) in BANDS_HZ.items()},
            "KS time, near zero": rejected(moments[is_crossing]),
            "KS time, elsewhere": rejected(moments[~is_crossing]),
        }
    damaged = {name: tested[name] for name in DAMAGED}
    return Part(
        "tests",
        "Kolmogorov-Smirnov and Cramér-von Mises tests",
        f"Each ensemble against the healthy one, at every sample, PSD bin and STFT cell. A cell is rejected "
        f"below p = {SIGNIFICANCE}. Shares are given for levels {', '.join(map(str, LEVELS))}.",
        {"rejected": numbers},
        _claims(numbers),
        {
            "p-values": ensemble_figures.p_curves(setting, damaged),
            "p-values-stft": ensemble_figures.p_maps(setting, damaged),
        },
    )


def _claims(numbers: Numbers) -> list[Claim]:
    found = {test: [numbers[name][test] for name in DAMAGED] for test in numbers["healthy"]}
    said = {test: listed(shares) for test, shares in found.items()}
    means = {test: float(np.mean(shares)) for test, shares in found.items()}
    middle_hz, top_hz = BANDS_HZ["high"]
    same, other = numbers["healthy"], numbers["healthy, another load"]
    return [
        Claim(
            "The more damage, the more the tests reject.",
            all(a <= b for domain in DOMAINS for a, b in pairwise(found[f"KS {domain}"])),
            f"KS rejects {said['KS time']} of the samples, {said['KS PSD']} of the PSD bins and "
            f"{said['KS STFT']} of the STFT cells.",
        ),
        Claim(
            f"Level {LEVELS[0]} is hard to detect.",
            found["KS STFT"][0] < 0.5,
            f"KS rejects {percent(found['KS STFT'][0])} of its STFT cells, against "
            f"{percent(same['KS STFT'])} for a second healthy ensemble.",
        ),
        Claim(
            "The damage shows more at high frequencies than at low ones.",
            means["KS PSD, high"] > means["KS PSD, low"],
            f"KS rejects {said['KS PSD, low']} of the PSD bins below {middle_hz} Hz, {said['KS PSD, high']} "
            f"from there to {top_hz} Hz, and {said['KS PSD, beyond']} above, where the load ends.",
        ),
        Claim(
            "The p-values peak where the response crosses zero.",
            bool(np.less(found["KS time, near zero"], found["KS time, elsewhere"]).all()),
            f"KS rejects {said['KS time, near zero']} of the samples nearest zero, and "
            f"{said['KS time, elsewhere']} of the others.",
        ),
        Claim(
            "On the STFT, Cramér-von Mises is less sensitive than KS.",
            means["CvM STFT"] < means["KS STFT"],
            f"It rejects {said['CvM STFT']} of the cells, against {said['KS STFT']}.",
        ),
        Claim(
            "Both ensembles are under the very same load.",
            None,
            f"For the healthy structure under another load of the same kind, KS rejects "
            f"{percent(other['KS time'])} of the samples, {percent(other['KS PSD'])} of the PSD bins and "
            f"{percent(other['KS STFT'])} of the STFT cells.",
        ),
    ]

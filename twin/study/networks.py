"""Networks trained on clean and on noisy data, and noise inside the integrator."""

import numpy as np
from scipy import stats

from twin.study.setting import (
    INTEGRATION_NOISE,
    SIGNIFICANCE,
    TRAINING_NOISE,
    Claim,
    Part,
    Setting,
    figure,
    percent,
    relative_rms,
)
from twin.study.specimen import ensemble

APART_SAMPLES = 32
"""Samples this far apart count as independent."""
HEAVY_NOISE = 0.2
MOST_GROWTH = 2.0


def clean_and_noisy(setting: Setting) -> Part:
    case, settled, noise = setting.cases[0], setting.settled, setting.noise(TRAINING_NOISE)
    true_n = case.force_n[:, 0]
    found = {
        "clean": setting.clean.run(case, noise).force_n[:, 0],
        "noisy": setting.noisy.run(case, noise).force_n[:, 0],
    }
    clean_n, noisy_n = (values[settled] for values in found.values())
    test = stats.ks_2samp(clean_n[::APART_SAMPLES], noisy_n[::APART_SAMPLES], method="asymp")
    errors = {name: relative_rms((each - true_n)[settled], true_n[settled]) for name, each in found.items()}
    apart = relative_rms(clean_n - noisy_n, true_n[settled])
    size = float(np.mean(case.motion.std(axis=0)[::2] / case.sensors.std(axis=0)[:2]))

    plot, (series, spread, pairs) = figure(1, 3, 3.6, width_ratios=(2, 1, 1))
    shown, time_ms = setting.excerpt(0.06)
    series.plot(time_ms, true_n[shown], "k", label="true")
    edges = np.linspace(-3, 3, 61) * true_n.std()
    for name, values in found.items():
        series.plot(time_ms, values[shown], lw=1, label=f"trained on {name} data")
        spread.hist(values[settled], edges, density=True, histtype="step")
    series.set(title="The deviatoric force from noisy inputs", xlabel="time, ms", ylabel="N")
    series.legend()
    spread.set(title="Its distribution", xlabel="N", ylabel="density")
    pairs.plot(clean_n[::8], noisy_n[::8], ".", ms=2, color="grey")
    pairs.axline((0, 0), slope=1, color="k", lw=0.7)
    pairs.set(title="Sample by sample", xlabel="trained on clean data, N", ylabel="trained on noisy data, N")
    claims = [
        Claim(
            "Given noisy inputs, the two networks' predictions have the same distribution.",
            bool(test.pvalue > SIGNIFICANCE),
            f"Their KS distance is {test.statistic:.3f} (p = {test.pvalue:.2g}). Sample by sample they "
            f"differ by {percent(apart)} of the force's rms. The clean one errs by "
            f"{percent(errors['clean'])}, the noisy one by {percent(errors['noisy'])}.",
        ),
        Claim(
            "The noise is measured against the deviatoric motion z, not against what a sensor reads.",
            None,
            f"z is {percent(size)} of the boundary's displacement. So this noise stands for sensors with a "
            f"noise factor of {TRAINING_NOISE * size**2:.1g}.",
        ),
    ]
    return Part(
        "networks",
        "Networks trained on clean and on noisy data",
        f"Each has linear terms and a swish MLP. One was trained on z as it is, the other with "
        f"{percent(TRAINING_NOISE)} noise. Both are given another realisation with that noise.",
        {
            "error": errors,
            "difference": apart,
            "ks_distance": test.statistic,
            "ks_p": test.pvalue,
            "z_over_x": size,
        },
        claims,
        {"networks": plot},
    )


def noise_in_the_integrator(setting: Setting) -> Part:
    case, settled, members = setting.cases[0], setting.settled, setting.size.members
    true, quiet = case.across_m_s, setting.clean.run(case).across_m_s
    linear = setting.specimen.without_force(case)
    runs = ensemble([lambda: setting.clean.run(case, setting.noise(INTEGRATION_NOISE))] * members)
    heavy = setting.clean.run(case, setting.noise(HEAVY_NOISE)).across_m_s
    mean, deviation = runs.mean(axis=0), runs.std(axis=0)
    early, late = (part.mean() for part in np.array_split(deviation[settled], 2))
    differences = {
        "network_from_simulation": quiet - true,
        "linear_from_simulation": linear - true,
        "one_run_from_quiet": runs - quiet,
        "mean_from_quiet": mean - quiet,
        "heavy_noise_from_quiet": heavy - quiet,
    }
    numbers = {name: relative_rms(each[..., settled], true[settled]) for name, each in differences.items()}
    numbers["growth"] = float(late / early)

    plot, (series, errors, growth) = figure(1, 3, 3.6)
    shown, time_ms = slice(-82, None), setting.excerpt(82 / setting.rate_hz)[1]
    series.plot(time_ms, true[shown], "k", lw=2.5, label="simulated")
    series.plot(time_ms, mean[shown], "C1", lw=1.2, label="mean of the noisy runs")
    series.plot(time_ms, linear[shown], "C0:", label="without the force")
    series.set(title="Velocity across the joint, at the end", xlabel="time, ms", ylabel="m/s")
    series.legend()
    errors.plot(time_ms, 1000 * (runs[:20] - quiet)[:, shown].T, color="grey", lw=0.4)
    errors.plot(time_ms, 1000 * (mean - quiet)[shown], "C1")
    errors.set(title="Noisy runs and their mean, less the quiet run", xlabel="time, ms", ylabel="mm/s")
    growth.plot(np.arange(0, len(true), 8) / setting.rate_hz, 1000 * deviation[::8], "grey", lw=0.5)
    growth.set(title="Standard deviation of the noisy runs", xlabel="time, s", ylabel="mm/s", ylim=0)
    said = {name: percent(value) for name, value in numbers.items()}
    claims = [
        Claim(
            "The ideal linear structure under the learned force moves as the nonlinear one does.",
            numbers["network_from_simulation"] < numbers["linear_from_simulation"] / 3,
            f"It is within {said['network_from_simulation']} of the simulation, against "
            f"{said['linear_from_simulation']} without the force.",
        ),
        Claim(
            "With noise at every step the response does not diverge, and its mean is recovered.",
            numbers["growth"] < MOST_GROWTH
            and numbers["mean_from_quiet"] < 2 * numbers["one_run_from_quiet"] / members**0.5,
            f"One run is {said['one_run_from_quiet']} from the quiet one, the mean of {members} is "
            f"{said['mean_from_quiet']}. The scatter in the second half is {numbers['growth']:.2f} times "
            "that in the first.",
        ),
        Claim(
            f"More than {percent(INTEGRATION_NOISE)} noise gives the integration trouble.",
            not numbers["heavy_noise_from_quiet"] < 1,
            f"With {percent(HEAVY_NOISE)} noise a run is {said['heavy_noise_from_quiet']} from the quiet "
            "one. Our z comes from the region's own equations, so an error in the force does not feed back.",
        ),
    ]
    return Part(
        "integrator",
        "Noise inside the integrator",
        f"The network trained on clean data drives the ideal structure, {members} times, with fresh "
        f"{percent(INTEGRATION_NOISE)} noise on its inputs at every step.",
        numbers,
        claims,
        {"integrator": plot},
    )

"""The three forms of the field generator on the simulated UAV: accuracy at fixed states, and speed."""

import argparse
import time

import numpy as np
import torch

from simulators import uav
from tests.generator.laws import LAWS
from twin.compute.threads import single_threaded
from twin.fleet.judging import judge
from twin.models.fleet.generator import train

SAMPLES, STATES, DRAWS = 2000, 40, 400


def fields_per_second(generator, x, draws):
    """On one core, into a buffer that is used again, as `twin fleet sample` does. The best of three."""
    times_s = []
    for _ in range(3):
        start_s = time.process_time()
        for _ in generator.stream(x, draws):
            pass
        times_s.append(time.process_time() - start_s)
    return len(x) * draws / min(times_s)


def gpu_fields_per_second(generator, x, draws=500):
    times_s = []
    for _ in range(4):
        start_s = time.perf_counter()
        generator.sample_on("cuda", x, draws)
        torch.cuda.synchronize()
        times_s.append(time.perf_counter() - start_s)
    return len(x) * draws / min(times_s)


def stress_errors(generator, x, truth):
    """The conditional mean and spread errors of the stress all over the tube's surface."""
    rows = uav.TUBE.stress_rows(uav.TUBE.surface_points()[::7], np.mean(uav.ENVELOPE["tube_wall"]))
    latents = np.random.default_rng(0).standard_normal((2000, generator.latent_size))
    made, real = generator.project(x, latents, rows), truth.reshape(STATES, DRAWS, -1) @ rows.T
    size = np.linalg.norm(real.std(axis=1), axis=1)
    return [np.mean(np.linalg.norm(of(made, 1) - of(real, 1), axis=1) / size) for of in (np.mean, np.std)]


def accuracy(generator, x, truth):
    scores, (stress_mean, stress_spread) = (
        judge(generator, x, truth).scores,
        stress_errors(generator, x, truth),
    )
    return {
        "conditional mean error, sigma": f"{scores['conditional_mean_error']:.3f}",
        "spread error": f"{scores['spread_error']:.1%}",
        "along the three main shapes": ", ".join(f"{error:.0%}" for error in scores["shape_spread_errors"]),
        "95 % coverage": f"{scores['coverage']:.1%}",
        f"energy score (ideal: {scores['ideal_energy_score']:.4f})": f"{scores['energy_score']:.4f}",
        "stress: mean and spread errors": f"{stress_mean:.3f}, {stress_spread:.1%}",
        "all flights: mean and deviation errors": (
            f"{scores['overall_mean_error']:.3f}, {scores['overall_spread_error']:.1%}"
        ),
    }


def made_up_laws(seed):
    print(
        "| law | samples, conditions | mean error, sigma | spread error | coverage | CPU s |"
        + "\n"
        + "|---" * 6
        + "|"
    )
    for name, law in LAWS.items():
        start_s = time.process_time()
        generator = train(*law.pairs(seed))
        spent_s = time.process_time() - start_s
        scores = judge(generator, *law.states(seed + 1)).scores
        print(
            f"| {name} | {law.samples:,}, {law.conditions} | {scores['conditional_mean_error']:.2f} "
            f"| {scores['spread_error']:.0%} | {scores['coverage']:.1%} | {spent_s:.0f} |"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=7000)
    parser.add_argument("--paper-epochs", type=int, help="also judge the paper's form; it takes 600")
    parser.add_argument("--laws", action="store_true", help="instead, the default form on made-up laws")
    options = parser.parse_args()
    if options.laws:
        return made_up_laws(options.seed)
    x, y, names = uav.data_set(SAMPLES, options.seed)
    states = uav.conditions(STATES, options.seed + 1)
    truth, columns, rates = uav.fields(states, DRAWS, options.seed + 2), {}, {}
    for form in ("pod", "cubic", "paper"):
        start_s, judged = time.process_time(), form != "paper" or options.paper_epochs
        generator = train(x, y, names, form, epochs=(options.paper_epochs or 1) if form == "paper" else None)
        spent = {"training, CPU s": f"{time.process_time() - start_s:.0f}"}
        columns[form] = accuracy(generator, states, truth) | spent if judged else {}
        torch.set_num_threads(1)
        with single_threaded():
            rates[form] = {
                "fields a second on one core, 500 a row": fields_per_second(generator, x[:20], 500),
                "fields a second on one core, 1 a row": fields_per_second(generator, np.tile(x, (5, 1)), 1),
            }
        if torch.cuda.is_available():
            rates[form]["fields a second on the GPU"] = gpu_fields_per_second(generator, x)
    for form, own in rates.items():
        columns[form] |= {
            name: f"{rate:,.0f} ({rate / rates['paper'][name]:.0f}x)" for name, rate in own.items()
        }
    print("| | pod | cubic | paper |\n|---|---|---|---|")
    for name in columns["pod"]:
        print(f"| {name} | " + " | ".join(column.get(name, "") for column in columns.values()) + " |")


if __name__ == "__main__":
    main()

"""Training any form of the learned bases, and its figures on fresh fields."""

import time
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from twin.compute.devices import choose
from twin.errors import InputError
from twin.models.multiscale.bases import per_pixel
from twin.models.multiscale.bases.descent import Tell
from twin.models.multiscale.bases.examples import solved_paper_cells
from twin.models.multiscale.bases.training import train_convolutional, train_joint
from twin.multiscale import learned
from twin.multiscale.learned_figures import measure, table

TRAINERS = {"convolutional": (train_convolutional, learned.STEPS), "joint": (train_joint, 12_000)}
TEST_CELLS = 1000


def train(
    form: str, steps: int | None, seed: int, out: Path | None, tell: Tell
) -> tuple[dict[str, Any], str]:
    """The figures, and the same as text. With no `out`, a full run of the default form goes to the cache."""
    if form == "per-pixel" and out:
        raise InputError("the per-pixel form is a baseline to compare with; it writes no model")
    if form == "convolutional" and steps is None:
        out = out or learned.cache_path()
    if out:
        out.parent.mkdir(parents=True, exist_ok=True)
    rng, fresh, start_s = np.random.default_rng(seed), np.random.default_rng([seed, 1]), time.monotonic()
    if form == "per-pixel":
        networks = per_pixel.train_per_pixel(steps or per_pixel.STEPS, rng, tell)
        seconds = time.monotonic() - start_s
        figures, text = _baseline_figures(networks, fresh)
    else:
        trainer, usual_steps = TRAINERS[form]
        model = trainer(steps or usual_steps, rng, tell)
        seconds = time.monotonic() - start_s
        if out:
            model.save(out)
        rows = list(measure(model, min(TEST_CELLS, max(16, steps or usual_steps)), fresh, tell))
        figures, text = {"cases": [asdict(row) for row in rows]}, table(rows)
    facts = {"form": form, "device": choose(), "training_s": seconds, "model": out and str(out)}
    closing = f"Trained in {seconds:.0f} s on the {'CPU' if choose() == 'cpu' else 'GPU'}"
    return facts | figures, f"{text}\n{closing}" + (f"; wrote {out}" if out else "")


def _baseline_figures(
    networks: per_pixel.PixelNetworks, rng: np.random.Generator
) -> tuple[dict[str, Any], str]:
    cells, changes = solved_paper_cells(TEST_CELLS, rng)
    errors = networks.predict(cells) - per_pixel.at(per_pixel.pixels(), changes)
    mse, coverage = float(np.mean(errors**2)), float(np.mean(np.abs(errors) <= 1.645 * networks.sigma))
    design, pixels = networks.design, errors.shape[1]
    widths = design.widths(cells[0].size)
    text = (
        f"Cross-validation chose widths {', '.join(map(str, widths))} and decay {design.decay:g}\n"
        f"At {pixels} pixels of the paper's fields: MSE {mse:.1e}, {coverage:.0%} in the 90% interval"
    )
    return {"widths": widths, "decay": design.decay, "pixels": pixels, "mse": mse, "coverage": coverage}, text

"""The baseline of Tripathy and Bilionis: a network of its own for each pixel of the first basis.

Hidden layer i of L has D (h / D)^(i / L) units, for D inputs. Each network minimises

    mean(log(sigma) + (y - F(a))^2 / (2 sigma^2)) + decay * sum(W^2)

over its weights and sigma. All pixels are trained side by side, as one batch of matrix products.
"""

from dataclasses import dataclass, replace
from itertools import pairwise, product
from typing import Any

import numpy as np
import torch

from twin.compute.devices import choose
from twin.mechanics.diffusion.fields import CELL
from twin.models.multiscale.bases.descent import Tell, counted
from twin.models.multiscale.bases.examples import solved_paper_cells
from twin.models.multiscale.bases.gradients import centred_logarithm
from twin.models.tensors import one_core, tensor
from twin.signals import Floats

STEPS, BATCH, RATE = 45_000, 32, 3e-4
TRAINING_CELLS, VALIDATION_CELLS = 8000, 1000
CHOICES: dict[str, tuple[Any, ...]] = {
    "depth": (2, 3, 4),
    "last_width": (2, 4, 8),
    "decay": (1e-6, 1e-4, 1e-2),
}
SEARCH_SHARE = 0.1
"""The length of each cross-validation run, as a share of the final one."""
CPU_PIXELS = tuple(product((4, 12, 20, 28), repeat=2))
ALL_PIXELS = tuple(product(range(1, CELL), repeat=2))


@dataclass(frozen=True)
class Design:
    depth: int = 3
    last_width: int = 4
    decay: float = 1e-4

    def widths(self, inputs: int) -> list[int]:
        shrink = self.last_width / inputs
        return [round(inputs * shrink ** (layer / self.depth)) for layer in range(self.depth + 1)] + [1]


class PixelNetworks:
    """Learns `values`, (count, pixels), from cells."""

    def __init__(self, design: Design, values: Floats, rng: np.random.Generator) -> None:
        self.design, pixels = design, values.shape[1]
        self._mean, self._scale = values.mean(axis=0), values.std(axis=0)
        shapes = list(pairwise(design.widths(CELL**2)))
        self._weights = [
            tensor(rng.standard_normal((pixels, outputs, inputs), np.float32) / inputs**0.5)
            for inputs, outputs in shapes
        ]
        self._biases = [tensor(np.zeros((pixels, outputs, 1))) for _, outputs in shapes]
        self._log_sigma = tensor(np.zeros((pixels, 1)))

    @property
    def sigma(self) -> Floats:
        learned: Floats = self._log_sigma.detach().exp().cpu().numpy()[:, 0] * self._scale
        return learned

    def predict(self, cells: Floats) -> Floats:
        with torch.no_grad():
            standard = torch.cat([self._forward(part).T for part in torch.split(_inputs(cells), 256)])
        values: Floats = self._mean + self._scale * standard.cpu().numpy()
        return values

    def fit(self, cells: Floats, values: Floats, steps: int, rng: np.random.Generator, tell: Tell) -> None:
        inputs, targets = _inputs(cells), tensor((values - self._mean) / self._scale)
        others = [*self._biases, self._log_sigma]
        for parameter in (*self._weights, *others):
            parameter.requires_grad_()
        adam = torch.optim.Adam(others, betas=(0.9, 0.999), fused=True)
        adam.add_param_group({"params": self._weights, "weight_decay": 2 * self.design.decay})
        for step in counted(steps, "Training a network for each pixel", tell):
            chosen = tensor(rng.integers(len(inputs), size=BATCH))
            misses = (self._forward(inputs[chosen]) - targets[chosen].T) / self._log_sigma.exp()
            torch.autograd.backward((self._log_sigma + misses**2 / 2).sum() / BATCH)
            for group in adam.param_groups:
                group["lr"] = RATE * 0.1 ** (3 * step // steps)
            adam.step()
            adam.zero_grad()

    def _forward(self, inputs: torch.Tensor) -> torch.Tensor:
        """(pixels, count)"""
        first, *later = self._weights
        hidden = (first.flatten(0, 1) @ inputs.T).view(*first.shape[:2], -1) + self._biases[0]
        for weight, bias in zip(later, self._biases[1:], strict=True):
            hidden = torch.baddbmm(bias, weight, torch.nn.functional.silu(hidden))
        return hidden[:, 0]


def pixels() -> tuple[tuple[int, ...], ...]:
    return CPU_PIXELS if choose() == "cpu" else ALL_PIXELS


def at(nodes: tuple[tuple[int, ...], ...], bases: Floats) -> Floats:
    """The first basis at these nodes: (count, nodes)."""
    rows, columns = np.transpose(nodes)
    values: Floats = bases[:, 0, rows, columns]
    return values


def train_per_pixel(steps: int, rng: np.random.Generator, tell: Tell) -> PixelNetworks:
    def score(design: Design) -> float:
        if design not in scores:
            tell(f"Trying {design.depth} layers, the last {design.last_width} wide, decay {design.decay:g}")
            trial = PixelNetworks(design, centre[training], rng)
            trial.fit(cells[training], centre[training], round(steps * SEARCH_SHARE), rng, lambda _: None)
            scores[design] = float(np.mean((trial.predict(cells[validation]) - centre[validation]) ** 2))
        return scores[design]

    with one_core():
        tell("Solving cells to learn from")
        count = min(TRAINING_CELLS, steps * BATCH)
        cells, changes = solved_paper_cells(count + VALIDATION_CELLS, rng)
        training, validation = slice(count), slice(count, None)
        centre, values = at(((CELL // 2, CELL // 2),), changes), at(pixels(), changes)[training]
        best, scores = Design(), dict[Design, float]()
        for name, choices in CHOICES.items():
            best = min((replace(best, **{name: choice}) for choice in choices), key=score)
        networks = PixelNetworks(best, values, rng)
        networks.fit(cells[training], values, steps, rng, tell)
        return networks


def _inputs(cells: Floats) -> torch.Tensor:
    return tensor(centred_logarithm(cells).reshape(len(cells), -1))

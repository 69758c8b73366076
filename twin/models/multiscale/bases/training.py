"""Training the convolutional form on the energy, and the joint form on solved cells."""

import numpy as np
import torch

from twin.mechanics.diffusion.fields import CELL
from twin.models.multiscale.bases import convolutional, joint
from twin.models.multiscale.bases.arrays import Weights
from twin.models.multiscale.bases.descent import Tell, descend
from twin.models.multiscale.bases.examples import paper_cells, solved_paper_cells, varied_cells
from twin.models.multiscale.bases.gradients import ODD, Waves, centred_logarithm, dot, mixed
from twin.models.multiscale.bases.model import BasisModel
from twin.models.tensors import one_core, tensor
from twin.signals import Floats

CALIBRATION_CELLS = 512
SIZES = (CELL, CELL, CELL, CELL, 20, 12)


def train_convolutional(steps: int, rng: np.random.Generator, tell: Tell) -> BasisModel:
    """Needs no solved cell: the exact bases are those of least energy."""

    def loss(weights: Weights) -> torch.Tensor:
        count = 16
        cells, boundary = varied_cells(count, rng.choice(SIZES), rng)
        start = mixed(ODD, boundary)[np.arange(count), rng.integers(3, size=count), None]
        logarithm = tensor(centred_logarithm(cells))
        a, waves = logarithm.exp()[:, None], Waves(logarithm)
        slopes = convolutional.improve(weights, logarithm, tensor(start))[1]
        with torch.no_grad():  # so that the hardest cells do not drown the rest
            balancing = waves.slopes(waves.nearest(a * slopes))
            emphasis = (dot(balancing, balancing / a).sum(axis=0) + 1e-5) ** -0.6
        energy: torch.Tensor = (emphasis * dot(slopes, a * slopes).sum(axis=0)).sum()
        return energy

    with one_core():
        weights = descend(convolutional.LAYERS, loss, steps, 3e-3, rng, tell)
        return BasisModel("convolutional", weights).calibrated(*varied_cells(CALIBRATION_CELLS, CELL, rng))


def train_joint(steps: int, rng: np.random.Generator, tell: Tell) -> BasisModel:
    def loss(weights: Weights) -> torch.Tensor:
        chosen = tensor(rng.integers(len(features), size=512))
        error = joint.network(weights, features[chosen]) * sizes - components[chosen]
        return torch.sqrt(error.square().sum(dim=1)).mean()

    with one_core():
        tell("Solving cells to learn from")
        cells, changes = solved_paper_cells(500, rng)
        inputs, input_sizes = _principal(
            np.repeat(centred_logarithm(cells)[:, None], 4, axis=1), joint.INPUTS
        )
        outputs, output_sizes = _principal(changes, joint.OUTPUTS)
        outputs *= np.pad(np.ones((CELL - 1, CELL - 1)), 1).ravel()  # no rounding error on the edge
        # Half whitened: weak components neither vanish nor count as much as strong ones.
        encoder = (inputs / np.sqrt(input_sizes * input_sizes[0])[:, None]).reshape(-1, CELL**2).T
        scales = 0.3 * np.sqrt(output_sizes * output_sizes[0])
        seen, wanted = [], []
        for _ in range(min(steps // 300 + 1, 100)):
            cells, changes = solved_paper_cells(1000, rng)
            seen.append(
                (centred_logarithm(cells).reshape(len(cells), -1) @ encoder).reshape(-1, joint.INPUTS)
            )
            wanted.append((changes.reshape(len(cells), 4, -1).swapaxes(0, 1) @ outputs.mT).swapaxes(0, 1))
        features, sizes = tensor(np.concatenate(seen)), tensor(scales)
        components = tensor(np.concatenate(wanted)).flatten(0, 1)
        weights = descend(joint.LAYERS, loss, steps, 4e-3, rng, tell)
        weights |= {"encoder": np.ascontiguousarray(encoder), "decoder": outputs * scales[:, None]}
        return BasisModel("joint", weights).calibrated(*paper_cells(CALIBRATION_CELLS, rng))


def _principal(images: Floats, count: int) -> tuple[Floats, Floats]:
    """From (cells, 4, rows, columns): components as each corner sees them, (4, count, pixels), and sizes."""
    seen = np.concatenate([np.flip(images[:, corner], axes) for corner, axes in enumerate(joint.MIRRORS)])
    flat = seen.reshape(len(seen), -1).astype(float)
    variances, vectors = np.linalg.eigh(flat.T @ flat / len(flat))
    strongest = vectors[:, : -count - 1 : -1].T.reshape(count, *images.shape[2:])
    mirrored = np.stack([np.flip(strongest, axes) for axes in joint.MIRRORS]).reshape(4, count, -1)
    return mirrored.astype(np.float32), np.sqrt(variances[: -count - 1 : -1]).astype(np.float32)

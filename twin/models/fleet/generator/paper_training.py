"""Training as in the paper: a 70:10:20 split, Adam at 1e-4, batches of 32, beta annealed, early stopping."""

from collections.abc import Callable, Sequence

import numpy as np
import torch

from twin.compute.devices import choose
from twin.errors import InputError
from twin.models.arrays import Array
from twin.models.fleet.generator.arrays import converted, spans
from twin.models.fleet.generator.basis import reciprocal
from twin.models.fleet.generator.paper import Convolutional
from twin.models.fleet.generator.paper_network import decode, encode, feature_count, grid_of, new_weights
from twin.models.tensors import tensor
from twin.signals import Floats

BETA, EPOCHS = 5.0, 600
_RATE, _BATCH, _ANNEALED_SHARE, _PATIENCE, _MAX_FEATURES = 1e-4, 32, 0.2, 40, 200_000


def fit_paper(
    x: Floats,
    fields: Array,
    shape: Sequence[int],
    beta: float | None,
    epochs: int | None,
    random: np.random.Generator,
    progress: Callable[[str], None],
) -> Convolutional:
    """The loss is the summed squared error of fields scaled to [-1, 1], plus beta times the divergence."""
    beta, epochs, grid = BETA if beta is None else beta, epochs or EPOCHS, grid_of(shape)
    if feature_count(grid) > _MAX_FEATURES:
        raise InputError(f"a field of shape {tuple(shape)} is too large for the paper form; use the pod form")
    low, high = fields.min(axis=0).astype(np.float64), fields.max(axis=0).astype(np.float64)
    middle, half_range = (high + low) / 2, (high - low) / 2
    inputs, targets = tensor(x), tensor((fields - middle) * reciprocal(half_range))
    learning, checking, _ = np.split(random.permutation(len(x)), [len(x) * 7 // 10, len(x) * 8 // 10])
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(int(random.integers(2**62)))
        fresh = new_weights(grid, x.shape[1])
    encoder, encoder_branches, decoder, branches = converted(
        fresh, lambda weight: weight.detach().to(choose()).requires_grad_()
    )
    weights = [weight for part in (encoder, *encoder_branches, decoder, *branches) for weight in part]
    optimiser = torch.optim.Adam(weights, _RATE, fused=True)

    def loss(rows: Array, weight: float) -> torch.Tensor:
        given, wanted = inputs[tensor(rows)], targets[tensor(rows)]
        mean, log_variance = encode(encoder, encoder_branches, given, wanted.reshape(-1, *grid))
        z = mean + (log_variance / 2).exp() * tensor(random.standard_normal(mean.shape))
        error = (decode(decoder, branches, grid, torch.cat([given, z], dim=1)) - wanted).square().sum()
        return error + weight * (mean**2 + log_variance.exp() - 1 - log_variance).sum() / 2

    lowest, best_epoch, best, annealing = np.inf, 0, (decoder, branches), _ANNEALED_SHARE * epochs
    for epoch in range(1, epochs + 1):
        if epoch % 20 == 1:
            progress(f"Training the convolutional form: epoch {epoch} of at most {epochs}")
        order = random.permutation(learning)
        for batch in spans(len(order), _BATCH):
            optimiser.zero_grad()
            torch.autograd.backward(loss(order[batch], beta * min(epoch / annealing, 1)) / len(order[batch]))
            optimiser.step()
        with torch.no_grad():
            held_out = sum(float(loss(checking[block], beta)) for block in spans(len(checking), 256))
        if held_out < lowest:
            lowest, best_epoch = held_out, epoch
            best = converted((decoder, branches), lambda weight: weight.detach().cpu().numpy().copy())
        elif epoch > max(best_epoch, annealing) + _PATIENCE:
            break
    return Convolutional(grid, *best, middle, half_range, float(beta), best_epoch)

"""Gradient descent for the bases' networks."""

from collections.abc import Callable, Iterator

import numpy as np
import torch

from twin.models.multiscale.bases.arrays import Weights
from twin.models.tensors import tensor
from twin.signals import Singles

Tell = Callable[[str], None]


def counted(steps: int, what: str, tell: Tell) -> Iterator[int]:
    for step in range(steps):
        if step == 0 or 10 * step // steps > 10 * (step - 1) // steps:
            tell(f"{what}: {10 * step // steps * 10} %")
        yield step


def descend(
    layers: dict[str, tuple[int, int]],
    loss: Callable[[Weights], torch.Tensor],
    steps: int,
    rate: float,
    rng: np.random.Generator,
    tell: Tell,
) -> dict[str, Singles]:
    """Muon for the inner layers and Adam for the rest. The last layer starts at zero."""
    weights = {}
    for name, (outputs, inputs) in layers.items():
        reach = 0 if name == "last" else inputs**-0.5
        weights[name] = tensor(rng.uniform(-reach, reach, (outputs, inputs))).requires_grad_()
        weights[f"{name} bias"] = tensor(rng.uniform(-reach, reach, outputs)).requires_grad_()
    inner = list(layers)[1:-1]
    optimisers: tuple[torch.optim.Optimizer, ...] = (
        torch.optim.Muon(
            [weights[name] for name in inner], weight_decay=0, momentum=0.9, adjust_lr_fn="match_rms_adamw"
        ),
        torch.optim.Adam(
            [w for name, w in weights.items() if name not in inner], betas=(0.9, 0.98), fused=True
        ),
    )
    for step in counted(steps, "Training the bases", tell):
        torch.autograd.backward(loss(weights))
        torch.nn.utils.clip_grad_norm_(weights.values(), 1.0)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = rate * min(20 * (step + 1) / steps, 1, 1.4 * (1 - step / steps))
            optimiser.step()
            optimiser.zero_grad()
    return {name: values.detach().cpu().numpy() for name, values in weights.items()}

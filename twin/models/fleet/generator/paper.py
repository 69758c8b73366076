"""The trained decoder of the paper's convolutional form. It runs in PyTorch, on any device."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from twin.models.arrays import Array, single
from twin.models.fleet.generator.arrays import converted, spans
from twin.signals import Floats

LATENTS = 5


@dataclass(frozen=True)
class Convolutional:
    grid: tuple[int, ...]  # rings, places around a ring, components
    dense: tuple[Array, ...]  # weights and biases in turn
    branches: tuple[tuple[Array, ...], ...]
    middle: Array  # (nodes,)
    half_range: Array  # (nodes,)
    beta: float
    epochs: int

    @property
    def latent_size(self) -> int:
        return LATENTS

    def lines(self) -> list[str]:
        return [
            f"decoder: {len(self.branches)} convolutional branches, beta {self.beta:g}, {self.epochs} epochs"
        ]

    def draw(self, x: Array, normal: Callable[[tuple[int, ...]], Array], out: Array) -> None:
        import torch

        fields = self._decode(x, normal((*out.shape[:2], LATENTS)))
        torch.as_tensor(out).copy_(fields)

    def project(self, x: Floats, latents: Floats, rows: Floats) -> Floats:
        decoder, result = converted(self, single), np.empty((len(x), len(latents), len(rows)))
        for some in spans(len(x), 1024 // max(len(latents), 1)):
            held = np.tile(single(latents), (len(x[some]), 1, 1))
            result[some] = decoder._decode(single(x[some]), held).numpy() @ rows.T
        return result

    def _decode(self, x: Array, latents: Array) -> Any:
        import torch

        from twin.models.fleet.generator.paper_network import decode
        from twin.models.tensors import full_precision

        x, latents, own = torch.as_tensor(x), torch.as_tensor(latents), converted(self, torch.as_tensor)
        inputs = torch.cat([x[:, None].expand(-1, latents.shape[1], -1), latents], dim=2).flatten(0, 1)
        with full_precision():
            unit = decode(own.dense, own.branches, self.grid, inputs)
        return torch.addcmul(own.middle, own.half_range, unit).reshape(*latents.shape[:2], -1)

"""The trained generator."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property, partial
from math import prod
from statistics import NormalDist
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from twin.compute.devices import Device, choose
from twin.errors import InputError
from twin.models.arrays import single
from twin.models.fleet.generator.arrays import converted, spans
from twin.models.fleet.generator.checks import conditions
from twin.models.fleet.generator.paper import Convolutional
from twin.models.fleet.generator.reduced import Reduced
from twin.signals import Floats, Mask, Singles

if TYPE_CHECKING:
    from torch import Tensor

_BLOCK_VALUES, _BLOCK_FIELDS, _GPU_BLOCK_VALUES = 2**21, 4096, 2**29
_CONVOLUTION_S = 3e-5  # for a field on one core; the other forms draw one as fast as it would be copied back
_FARTHEST = 1e3  # half-widths of the envelope; keeps the powers of a wild condition finite


@cache
def _normal_quantiles() -> Singles:
    half = np.array([NormalDist().inv_cdf((place + 0.5) / 2**16) for place in range(2**15)], np.float32)
    return np.concatenate([half, -half])


def _normal_source(seed: int) -> Callable[[tuple[int, ...]], Singles]:
    """Sixteen random bits pick a quantile: several times as fast as NumPy's normals, and ends at 4.3."""
    bits = np.random.SFC64(seed)

    def normal(shape: tuple[int, ...]) -> Singles:
        places = bits.random_raw(prod(shape) // 4 + 1).view(np.uint16)[: prod(shape)]
        return _normal_quantiles().take(places, mode="wrap").reshape(shape)

    return normal


def scaled(x: Floats, low: Floats, high: Floats) -> Floats:
    """The envelope becomes [-1, 1]. A condition that never varied becomes 0."""
    half = (high - low) / 2
    return np.asarray(np.clip((x - (low + half)) / np.where(half > 0, half, np.inf), -_FARTHEST, _FARTHEST))


@dataclass(frozen=True)
class Generator:
    form: str
    names: tuple[str, ...]
    low: Floats
    high: Floats
    field_shape: tuple[int, ...]
    samples: int
    decoder: Reduced | Convolutional
    # For fields that float32 cannot hold or resolve: field = frame[0] + frame[1] * decoded, in float64.
    frame: Floats | None

    @property
    def latent_size(self) -> int:
        return self.decoder.latent_size

    @property
    def dtype(self) -> np.dtype[np.floating]:
        return np.dtype(np.float32 if self.frame is None else np.float64)

    @property
    def node_noise(self) -> Floats:
        """The usual standard deviation of each value's independent noise, which `project` leaves out."""
        noise = self.decoder.noise if isinstance(self.decoder, Reduced) else None
        noise = np.zeros(prod(self.field_shape)) if noise is None else noise
        return noise if self.frame is None else noise * self.frame[1]

    def lines(self) -> list[str]:
        shape = " x ".join(map(str, self.field_shape)) or "1"
        ranges = zip(self.names, self.low, self.high, strict=True)
        return [
            f"generator: {self.form} form, a field of {shape} from {self.samples} samples",
            "envelope: " + ", ".join(f"{name} {low:.4g} to {high:.4g}" for name, low, high in ranges),
            *self.decoder.lines(),
        ]

    def outside(self, x: ArrayLike) -> Mask:
        """(rows, conditions). Samples stop a little short of the range that they came from: allow for it."""
        table, margin = conditions(x, self.names), (self.high - self.low) * min(5 / self.samples, 0.02)
        margin = margin + 1e-6 * np.where(self.high > self.low, 0, abs(self.low))
        return np.asarray((table < self.low - margin) | (table > self.high + margin))

    def project(self, x: ArrayLike, latents: Floats, rows: Floats) -> Floats:
        """(len(x), len(latents), len(rows)): linear functionals of the flattened field, for held latents."""
        rows, base = np.asarray(rows, np.float64), None
        if self.frame is not None:
            rows, base = rows * self.frame[1], rows @ self.frame[0]
        result = self.decoder.project(self._scaled(x), np.asarray(latents, np.float64), rows)
        return result if base is None else result + base

    def sample(self, x: ArrayLike, draws: int, seed: int = 0, device: Device | None = None) -> Floats:
        """(rows, draws, *field_shape), every draw independent of the others."""
        table = single(self._scaled(x))
        draw = self._drawing(seed, device, len(table) * draws)
        out = np.empty((len(table), draws, prod(self.field_shape)), np.float32)
        for rows, some in self._blocks(len(table), draws):
            draw(table[rows], out[rows, some])
        return self._framed(out).reshape(len(table), draws, *self.field_shape)

    def stream(
        self, x: ArrayLike, draws: int, seed: int = 0, device: Device | None = None
    ) -> Iterator[Floats]:
        """The values of `sample` in order, as blocks of (fields, values). Each overwrites the one before."""
        table, nodes = single(self._scaled(x)), prod(self.field_shape)
        draw = self._drawing(seed, device, len(table) * draws)
        room = np.empty(max(_BLOCK_VALUES, nodes), np.float32)
        for rows, some in self._blocks(len(table), draws):
            shape = (rows.stop - rows.start, some.stop - some.start, nodes)
            out = room[: prod(shape)].reshape(shape)
            draw(table[rows], out)
            yield self._framed(out).reshape(-1, nodes)

    def sample_on(self, device: str, x: ArrayLike, draws: int, seed: int = 0) -> "Tensor":
        """Like `sample`, made and left on a torch device such as "cuda", from its random numbers."""
        import torch

        table = torch.tensor(single(self._scaled(x)), device=device)
        source, nodes = torch.Generator(device).manual_seed(seed), prod(self.field_shape)
        out = torch.empty((len(table), draws, nodes), device=device)

        def normal(shape: tuple[int, ...]) -> "Tensor":
            return torch.randn(shape, generator=source, device=device)

        for rows, some in self._blocks(len(table), draws, _GPU_BLOCK_VALUES // max(nodes, 2048)):
            self._on(device).draw(table[rows], normal, out[rows, some])
        if self.frame is not None:
            base, unit = torch.tensor(self.frame, device=device)
            out = base + unit * out
        return out.reshape(len(table), draws, *self.field_shape)

    @cached_property
    def _single(self) -> Reduced | Convolutional:
        return converted(self.decoder, single)

    @cached_property
    def _placed(self) -> dict[str, Reduced | Convolutional]:
        return {}

    def _on(self, device: str) -> Reduced | Convolutional:
        import torch

        if device not in self._placed:
            self._placed[device] = converted(self._single, lambda part: torch.tensor(part, device=device))
        return self._placed[device]

    def _drawing(self, seed: int, device: Device | None, fields: int) -> Callable[[Singles, Singles], None]:
        """Fills a block for some rows. The random numbers are the same on either device."""
        normal = _normal_source(seed)
        if choose(device, fields * _CONVOLUTION_S * isinstance(self.decoder, Convolutional)) == "cpu":
            return lambda rows, out: self._single.draw(rows, normal, out)
        import torch

        def draw(rows: Singles, out: Singles) -> None:
            placed, drawn = partial(torch.tensor, device="cuda"), torch.empty(out.shape, device="cuda")
            self._on("cuda").draw(placed(rows), lambda shape: placed(normal(shape)), drawn)
            out[:] = drawn.cpu().numpy()

        return draw

    def _scaled(self, x: ArrayLike) -> Floats:
        return scaled(conditions(x, self.names), self.low, self.high)

    def _framed(self, out: Floats) -> Floats:
        return out if self.frame is None else np.asarray(self.frame[0] + self.frame[1] * out)

    def _blocks(self, rows: int, draws: int, fields: int = 0) -> Iterator[tuple[slice, slice]]:
        if draws < 1:
            raise InputError(f"the number of draws must be at least 1, not {draws}")
        fields = fields or min(_BLOCK_FIELDS, _BLOCK_VALUES // prod(self.field_shape))
        return ((some, part) for some in spans(rows, fields // draws) for part in spans(draws, fields))

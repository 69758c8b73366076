"""The conditional variational autoencoder of the scatter, in its training form.

The encoder is the exact posterior of the linear, Gaussian decoder, so that decoder's bound is its likelihood.
With a bend and a learned prior, a network corrects that posterior and the bound is the usual ELBO.
"""

from dataclasses import dataclass, replace

import numpy as np
import torch
from scipy.special import ndtr
from torch import Tensor

from twin.models.arrays import Array
from twin.models.fleet.generator.arrays import converted, perceptron
from twin.models.fleet.generator.descent import array, new_layers
from twin.models.fleet.generator.scatter import WARP_KNOTS, WARP_REACH, Scatter
from twin.models.tensors import tensor

_COMPONENTS, _WIDTH = 8, 24


@dataclass(frozen=True)
class Rows:
    features: Array
    bounded: Array
    residuals: Array

    def __getitem__(self, chosen: Array) -> "Rows":
        return Rows(self.features[chosen], self.bounded[chosen], self.residuals[chosen])


@dataclass(frozen=True)
class Prior:
    """Independent latents of zero mean and unit variance: the `shaped` ones are mixtures of normals."""

    mixtures: Tensor  # (3, latents, components): log shares, centres, log widths
    shaped: Tensor  # (latents,)

    def parts(self) -> tuple[Tensor, Tensor, Tensor]:
        shares, centres, widths = self.mixtures[0].softmax(1), self.mixtures[1], self.mixtures[2].exp() + 0.03
        centres = (centres - (shares * centres).sum(1, keepdim=True)) * self.shaped[:, None]
        widths = torch.where(self.shaped[:, None], widths, 1)
        spread = (shares * (centres**2 + widths**2)).sum(1, keepdim=True).sqrt()
        return shares, centres / spread, widths / spread

    def log_density(self, u: Tensor) -> Tensor:
        shares, centres, widths = self.parts()
        return ((shares / widths).log() - ((u[..., None] - centres) / widths) ** 2 / 2).logsumexp(2).sum(1)

    def warp(self) -> Array:
        shares, centres, widths = map(array, self.parts())
        u, z = np.linspace(-15, 15, 6001), np.linspace(-WARP_REACH, WARP_REACH, WARP_KNOTS)
        below = np.sum(shares * ndtr((u[:, None, None] - centres) / widths), axis=2)
        return np.stack([np.interp(ndtr(z), curve / curve[-1], u) for curve in below.T])


@dataclass(frozen=True)
class Autoencoder:
    decoder: Scatter
    encoder: tuple[Tensor, ...] = ()
    prior: Prior | None = None

    def weights(self) -> list[Tensor]:
        decoder, mixtures = self.decoder, [self.prior.mixtures] if self.prior else []
        return [
            decoder.loadings,
            decoder.log_scales,
            decoder.log_deviations,
            *decoder.bend,
            *self.encoder,
            *mixtures,
        ]

    def copy(self) -> "Autoencoder":
        return converted(self, lambda weight: weight.detach().clone())

    def bounds(self, rows: Rows, random: np.random.Generator) -> tuple[Tensor, Tensor, Tensor]:
        """For each row: the bound on the leading directions, the likelihood of the rest, and the code."""
        _, latents, leading = self.decoder.loadings.shape
        scale, deviations = self.decoder.scales(rows.bounded)
        white, gain = rows.residuals / deviations, scale / deviations[:, :leading]
        seen, loadings = white[:, :leading], self.decoder.loadings_at(rows.features) * gain[:, None]
        rest = -(white[:, leading:] ** 2 / 2 + deviations[:, leading:].log()).sum(1)
        precision = (loadings @ loadings.mT).double() + torch.eye(latents, device=seen.device)
        pull, logs = loadings @ seen[..., None], deviations[:, :leading].log().sum(1)
        with torch.set_grad_enabled(bool(self.prior) and torch.is_grad_enabled()):
            lower = torch.linalg.cholesky_ex(precision + 1e-6 * precision.diagonal(0, 1, 2).diag_embed())[
                0
            ].float()
            root = torch.linalg.solve_triangular(lower, torch.eye(latents, device=seen.device), upper=False)
            code = (root.mT @ (root @ pull))[..., 0]
            entropy = root.diagonal(0, 1, 2).log().sum(1)
        if self.prior is None:
            # At the exact posterior the bound is flat in the encoder, which therefore needs no gradient.
            misfit = (seen - (code[:, None] @ loadings)[:, 0]).square().sum(1) + code.square().sum(1)
            blur = (root @ loadings).square().sum((1, 2)) + root.square().sum((1, 2)) - latents
            return entropy - logs - (misfit + blur) / 2, rest, code
        shift, log_width = perceptron(self.encoder, code).chunk(2, dim=1)
        noise = tensor(random.standard_normal(code.shape))
        u = code + ((shift + log_width.exp() * noise)[:, None] @ root)[:, 0]
        bent = perceptron(self.decoder.bend, u)
        misfit = (seen - (u[:, None] @ loadings)[:, 0] - gain * (bent - bent.mean(0))).square().sum(1)
        entropy = entropy + (log_width + noise**2 / 2).sum(1)
        return entropy - logs - misfit / 2 + self.prior.log_density(u), rest, code

    def at_nodes(self, rows: Rows, probes: Tensor) -> Tensor:
        """The Gaussian likelihood of single nodes, `probes` of (leading directions, nodes), for each row.

        The bound weighs the smallest direction like the largest, and a decoder that cannot fit both would
        give up the spread that users see. The true law is the best for this score too.
        """
        leading, (scale, deviations) = len(probes), self.decoder.scales(rows.bounded)
        variances = scale**2 * (self.decoder.loadings_at(rows.features) @ probes).square().sum(1)
        variances = variances + deviations[:, :leading] ** 2 @ probes**2 + 0.01
        squares: Tensor = (rows.residuals[:, :leading] @ probes) ** 2 + 0.01
        return -leading * torch.mean(squares / variances + variances.log(), dim=1)

    def penalty(self, strength: float) -> Tensor:
        """A lasso on all dependence on x; for the loadings a group lasso, which no rotation of z changes."""
        decoder = self.decoder
        loadings = (decoder.loadings[1:].square().sum(1) + 1e-6).sqrt().sum()
        scales = decoder.log_deviations[1:].abs().sum() + decoder.log_scales[2:].abs().sum()
        bend = sum(layer[1:].abs().sum() for layer in decoder.bend[1:])
        total: Tensor = strength * (loadings + bend) + max(strength, 1.0) * scales
        return total

    def reshaped(self, mixing: Array, shaped: Array, random: np.random.Generator) -> "Autoencoder":
        """The same model in latents `u` with `code = u @ mixing`, ready to learn what is not Gaussian."""
        _, latents, leading = self.decoder.loadings.shape
        mixtures = np.zeros((3, latents, _COMPONENTS))
        mixtures[1], mixtures[2] = np.linspace(-2.5, 2.5, _COMPONENTS), np.log(0.4)
        mixtures[0] = -(mixtures[1] ** 2) / 2
        start = self.copy().decoder
        bend = tuple(map(tensor, new_layers((latents, _WIDTH, leading), random)))
        return Autoencoder(
            replace(start, loadings=tensor(mixing) @ start.loadings, bend=bend),
            tuple(map(tensor, new_layers((latents, _WIDTH, 2 * latents), random))),
            Prior(tensor(mixtures), tensor(shaped)),
        )

    def finished(self, random: np.random.Generator) -> Scatter:
        scatter = replace(converted(self.decoder, array), warp=self.prior.warp() if self.prior else None)
        if scatter.bend:  # centred, so that the scatter leaves the conditional mean alone
            u = scatter.warped(random.standard_normal((50_000, scatter.loadings.shape[1])))
            scatter.bend[-1][0] -= perceptron(scatter.bend, u).mean(axis=0)
        return scatter

"""A field as coefficients on a few shapes: a conditional mean, scatter about it, and the nodes' noise."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from twin.models.arrays import Array, library
from twin.models.fleet.generator.arrays import perceptron, spans
from twin.models.fleet.generator.mean import Mean
from twin.models.fleet.generator.scatter import Features, Scatter
from twin.signals import Floats


@dataclass(frozen=True)
class Reduced:
    shapes: Array  # (1 + shapes, nodes); the first is constant
    mean: Mean
    features: Features
    scatter: Scatter  # with noise, it has one more direction, whose deviation is the noise's level
    usual_scatter: Array  # (shapes,)
    noise: Floats | None  # (nodes,)

    @property
    def latent_size(self) -> int:
        return int(self.scatter.loadings.shape[1] + self.scatter.log_deviations.shape[1])

    def lines(self) -> list[str]:
        networks = "; and networks" if self.mean.networks else ""
        law = "Gaussian" if self.scatter.warp is None else "of a learned distribution"
        noisy = 0 if self.noise is None else np.count_nonzero(self.noise)
        return [
            f"mean: shapes {len(self.usual_scatter)}, terms {len(self.mean.polynomial.weights)}{networks}",
            f"scatter: {self.scatter.loadings.shape[1]} latents, {law}"
            + (f"; independent noise on {noisy} of {self.shapes.shape[1]} values" if noisy else ""),
        ]

    def draw(self, x: Array, normal: Callable[[tuple[int, ...]], Array], out: Array) -> None:
        """Fill `out`, (rows, draws, nodes) and contiguous."""
        xp, mean, (rows, draws, nodes) = library(x), self.mean(x), out.shape
        features, bounded = self.features(x, mean)
        residuals = self.scatter.draw(features, bounded, normal((rows, draws, self.latent_size)))
        varying = residuals[..., : len(self.usual_scatter)] * self.usual_scatter + mean[:, None]
        coefficients = xp.concatenate([xp.ones_like(varying[..., :1]), varying], axis=2)
        xp.matmul(coefficients.reshape(rows * draws, -1), self.shapes, out=out.reshape(-1, nodes))
        if self.noise is not None:
            noise = normal(out.shape)
            noise *= (self.scatter.scales(bounded)[1][:, -1:] * self.noise)[:, None]
            out += noise

    def project(self, x: Floats, latents: Floats, rows: Floats) -> Floats:
        """With the latents held, each functional is linear in a short list of functions of x."""
        scatter, (_, size, leading) = self.scatter, self.scatter.loadings.shape
        seen = self.shapes @ rows.T
        moved, u = self.usual_scatter[:, None] * seen[1:], scatter.warped(latents[:, :size])
        through_loadings = u @ (scatter.loadings @ moved[:leading])
        if scatter.bend:  # the first feature is 1
            through_loadings[0] += perceptron(scatter.bend, u) @ moved[:leading]
        through_deviations = latents.T[size : size + len(moved), :, None] * moved[:, None]
        response = np.concatenate([through_loadings, through_deviations])
        response = response.reshape(len(response), -1)
        result = np.empty((len(x), len(latents), len(rows)))
        for block in spans(len(x), 2048):
            mean = self.mean(x[block])
            features, bounded = self.features(x[block], mean)
            scale, deviations = scatter.scales(bounded)
            functions = np.hstack([scale * features, deviations[:, : len(moved)]])
            np.matmul(functions, response, out=result[block].reshape(len(mean), -1))
            result[block] += perceptron((seen,), mean)[:, None]
        return result

"""The result of a Monte Carlo study, as arrays, text and JSON."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from twin.files import replacing
from twin.multiscale.estimates import Estimate
from twin.signals import Floats


@dataclass(frozen=True)
class Propagation:
    quantity: str
    mean: Estimate
    variance: Estimate
    thresholds: Floats
    exceedance: Estimate
    """The probability that the quantity is above each threshold."""
    curve_thresholds: Floats
    curve: Estimate
    """The same over the quantity's whole range."""
    x: Floats
    y: Floats
    mean_map: Estimate
    """Of u, at the fine nodes on the lines `x` and `y`."""
    variance_map: Estimate
    exact_samples: int
    cheap_samples: int
    mesh: tuple[int, ...]
    """The coarse elements of the cheap model."""
    correlation: float
    """Between the two models' quantities."""

    def __str__(self) -> str:
        summary = self.summary()
        rows = [("mean", summary["mean"]), ("variance", summary["variance"])]
        rows += [(f"P(above {entry['threshold']:g})", entry) for entry in summary["exceedance"]]
        lines = [f"{self.quantity:<24}{'estimate':>14}{'standard error':>16}   95 % interval"]
        for name, entry in rows:
            interval = f"{entry['low']:.6g} to {entry['high']:.6g}"
            lines.append(f"{name:<24}{entry['value']:>14.6g}{entry['standard_error']:>16.2g}   {interval}")
        samples = f"From {self.exact_samples:,} fine solves"
        if self.cheap_samples:
            mesh = f"{self.mesh[0]} x {self.mesh[1]}"
            samples += f" and {self.cheap_samples:,} on a {mesh} mesh (correlation {self.correlation:.4f})"
        return "\n".join([*lines, samples + "."])

    def save(self, path: Path) -> None:
        """The maps and the curve, as a .npz file."""
        arrays: dict[str, Any] = {"x": self.x, "y": self.y, "thresholds": self.curve_thresholds}
        for name, estimate in (
            ("mean", self.mean_map),
            ("variance", self.variance_map),
            ("exceedance", self.curve),
        ):
            arrays |= {name: estimate.value, f"{name}_standard_error": estimate.standard_error}
        with replacing(path) as file:
            np.savez(file, **arrays)

    def summary(self) -> dict[str, Any]:
        """Everything but the maps and the curve, ready for JSON."""
        exceedances = [
            {"threshold": float(threshold)} | _entry(self.exceedance[number], 0, 1)
            for number, threshold in enumerate(self.thresholds)
        ]
        return {
            "quantity": self.quantity,
            "mean": _entry(self.mean),
            "variance": _entry(self.variance, 0),
            "exceedance": exceedances,
            "exact_samples": self.exact_samples,
            "cheap_samples": self.cheap_samples,
            "mesh": list(self.mesh),
            "correlation": self.correlation,
        }


def _entry(estimate: Estimate, least: float = -math.inf, most: float = math.inf) -> dict[str, float]:
    low, high = np.clip(estimate.interval, least, most).tolist()
    return {
        "value": float(estimate.value),
        "standard_error": float(estimate.standard_error),
        "low": low,
        "high": high,
    }

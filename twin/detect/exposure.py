"""How far a load that the baseline did not hold may make a test's evidence lean."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from twin.signals import Mask

SHARP_MODES = "frequencies"
"""The group of those frequencies that an unmeasured load's spectrum can hardly seem to move."""
BROAD_PEAKS = "broad peaks"
"""The few other poles among those. They may be the load's own and move with it, so no score test asks."""
SHARP_RATIOS = (0.04, 0.2)
"""Of damping: a peak is sharp below the first, or below the second if no other is much sharper."""
PHYSICAL_BIAS, IDENTIFIED_BIAS, AMBIENT_BIAS = 0.2, 0.35, 0.24
USUAL_ERROR, MOST_KEENNESS = 0.2, 3.0


@dataclass(frozen=True)
class Exposure:
    per_novelty: float
    """In standard deviations of one step."""
    most: float = 1e6
    per_level: float = 1.0
    """A factor on the bias that is expected above the baseline's levels."""


def sharp_peaks(poles: NDArray[np.complex128]) -> Mask:
    """Which of these discrete poles are surely a structure's. A broad peak may be its load's own."""
    exponents = np.log(poles + 1e-30j)
    ratios = -exponents.real / np.abs(exponents) + (np.abs(poles.imag) < 1e-9)
    return np.asarray(ratios < np.clip(2 * ratios.min(initial=1), *SHARP_RATIOS))


def novel_bias(free_run_error: float | None, *, identified: bool) -> float:
    """For `Setting`. `free_run_error` is a share of the response, and None for a twin without inputs."""
    if free_run_error is None:
        return AMBIENT_BIAS
    # The less noise there is, the more plainly the same shortcoming shows.
    keenness = np.clip(np.sqrt(USUAL_ERROR / free_run_error), 1, MOST_KEENNESS)
    return float(keenness * (IDENTIFIED_BIAS if identified else PHYSICAL_BIAS))


def ambient_scores(group: str, bias: float, *, transient: bool) -> Exposure:
    """For the score tests of a twin without inputs. A `transient` baseline is knocks and ring-downs."""
    if group != SHARP_MODES:
        # Less damping raises the level too. If the load has raised it, the novelty says so.
        return Exposure(bias, per_level=0.25)
    # Only a tone can pass for a moved mode. Knocks hold none, and no two of them have the same spectrum.
    return Exposure(bias / 8, most=0.25) if transient else Exposure(bias / 4)

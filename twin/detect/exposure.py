"""How far a load that the baseline did not hold may make a test's evidence lean."""

from dataclasses import dataclass

import numpy as np

SHARP_MODES = "frequencies"
"""The group of those frequencies that an unmeasured load's spectrum can hardly seem to move."""
PHYSICAL_BIAS, IDENTIFIED_BIAS, AMBIENT_BIAS = 0.2, 0.35, 0.24
USUAL_ERROR, MOST_KEENNESS = 0.2, 3.0


@dataclass(frozen=True)
class Exposure:
    per_novelty: float
    """In standard deviations of one step."""
    most: float = 1e6
    per_trend: float = 1.0
    """A factor on the bias beyond the baseline's levels that the trend within them suggests."""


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
        # The damping scores follow the level even on a linear structure, and do not steepen beyond it.
        return Exposure(bias, per_trend=0.35)
    # Only a tone can pass for a moved mode. Knocks hold none, and no two of them have the same spectrum.
    return Exposure(bias / 8, most=0.25) if transient else Exposure(0.3 * bias)

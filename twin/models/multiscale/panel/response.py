"""What is known of one panel's steady response."""

from dataclasses import dataclass

from twin.signals import Floats

LEAST_EXCITATION = 25
"""Times the variance of the power readings' noise. A mix of heaters that varies less teaches nothing."""


@dataclass(frozen=True)
class Response:
    rises_k_w: Floats
    """(heaters, thermocouples)"""
    offsets_k: Floats
    drifts: Floats
    """(2, thermocouples): what 1 K of the frame, and 1 W of even heating, add to the readings."""
    whitening: Floats
    """Blind to the drifts; it turns the noise into values of unit variance."""
    error: Floats
    """For x, the powers and then 1, x @ error @ x is the variance of the whitened prediction's own error."""
    even_error: float
    """The same, per W^2 of even heating."""
    familiar: float
    """The largest such variance at which a sample is judged."""
    power_noise_w: Floats
    noise_k: Floats
    wander_k: Floats
    """How far the surroundings moved each reading over the baseline."""

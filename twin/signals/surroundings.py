"""The slow conditions that a twin follows: those that are measured, and those that it infers."""

from dataclasses import dataclass

from twin.signals.arrays import Floats, Mask


@dataclass(frozen=True)
class Surroundings:
    names: tuple[str, ...]
    """The condition channels, then what the twin tracks by itself."""
    values: Floats
    """(samples, names): a channel's last value in its own unit; a tracked change in per cent."""
    unseen: Mask
    """(samples, names): beyond what the baseline held."""
    coordinates: Floats
    """(samples, coordinates): where that puts the twin, in its own terms."""
    followed: int = 0
    """How many of the last sensitivities belong to what the twin tracks."""

"""How much of each fault the healthy baseline had. Only more than that is a fault."""

from dataclasses import dataclass

from twin.signals import Floats

SIZED_KINDS = ("gain", "drift", "hum", "spikes", "clipped", "swapped")


@dataclass(frozen=True)
class Usual:
    limits: Floats
    """(channels, cues): a cue above its limit asks for a closer look."""
    sizes: Floats
    """(channels, SIZED_KINDS)"""
    colour_nats: float
    """Of the twin's healthy errors over one window."""

"""A road bridge under traffic and the seasons, known by its accelerations alone."""

from simulators.bridge.deck import Deck
from simulators.bridge.years import BridgeYears

__all__ = ["BridgeYears", "Deck"]

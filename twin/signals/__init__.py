"""Sampled signals: a Frame is a piece of a stream, a Recording is a whole one."""

from twin.signals.arrays import Floats, Integers, Mask, Singles
from twin.signals.frame import Frame
from twin.signals.picture import Axis, Picture
from twin.signals.prediction import Prediction, Sensitivity
from twin.signals.recording import Recording
from twin.signals.wear import Wear, damage_interval

__all__ = [
    "Axis",
    "Floats",
    "Frame",
    "Integers",
    "Mask",
    "Picture",
    "Prediction",
    "Recording",
    "Sensitivity",
    "Singles",
    "Wear",
    "damage_interval",
]

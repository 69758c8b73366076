"""Sampled signals: a Frame is a piece of a stream, a Recording is a whole one."""

from twin.signals.arrays import Floats, Integers, Mask, Singles
from twin.signals.frame import Frame
from twin.signals.prediction import Prediction, Sensitivity
from twin.signals.recording import Recording

__all__ = ["Floats", "Frame", "Integers", "Mask", "Prediction", "Recording", "Sensitivity", "Singles"]

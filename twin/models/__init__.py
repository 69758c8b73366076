"""Twins, and the model file that holds one with its baseline."""

from twin.models.model import Model, load, load_generator, save

__all__ = ["Model", "load", "load_generator", "save"]

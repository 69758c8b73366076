"""A generator of random fields y given conditions x, learned from samples of both."""

from twin.models.fleet.generator.model import Generator
from twin.models.fleet.generator.training import FORMS, train

__all__ = ["FORMS", "Generator", "train"]

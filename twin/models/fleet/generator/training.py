"""Training a generator of any form."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from twin.compute.devices import Device, checked, choose, using
from twin.errors import InputError
from twin.models.arrays import Array
from twin.models.fleet.generator.checks import training_set
from twin.models.fleet.generator.model import Generator, scaled
from twin.models.fleet.generator.paper import Convolutional
from twin.models.fleet.generator.reduced import Reduced
from twin.signals import Floats

FORMS = ("pod", "paper", "cubic")
PAPER_SAVING_S = 1e-4
"""What a GPU should save for each sample in each epoch: half of a core's time."""


def _frame(fields: Array) -> Floats | None:
    """Each node's middle and range, if float32 would blur or overflow them."""
    low, high = fields.min(axis=0).astype(np.float64), fields.max(axis=0).astype(np.float64)
    size, extent = np.maximum(abs(low), abs(high)), high - low
    blurred = (extent > 0) & (extent < 1e-3 * size) & (extent > 1e-13 * size)
    extreme = (size > 1e30) | (size.max() < 1e-25)
    if fields.dtype == np.float32 or not (blurred | extreme).any():
        return None
    return np.stack([low + extent / 2, np.where(extent > 0, extent, 1)])


def train(
    x: ArrayLike,
    y: ArrayLike,
    names: Sequence[str] | None = None,
    form: str = "pod",
    seed: int = 0,
    progress: Callable[[str], None] | None = None,
    *,
    beta: float | None = None,
    epochs: int | None = None,
    device: Device = "auto",
) -> Generator:
    """Learn the law of fields `y` (samples, field...) given conditions `x` (samples, conditions)."""
    if form not in FORMS:
        raise InputError(f"there is no form {form!r}; choose one of {', '.join(FORMS)}")
    if form != "paper" and (beta is not None or epochs is not None):
        raise InputError(f"beta and epochs belong to the paper form; the {form} form sets its own")
    if beta is not None and not 0 <= beta < np.inf:
        raise InputError(f"beta must be zero or more, not {beta}")
    if epochs is not None and epochs < 1:
        raise InputError(f"epochs must be at least 1, not {epochs}")
    if seed < 0:
        raise InputError(f"the seed must be zero or more, not {seed}")
    checked(device)
    table, fields, labels = training_set(x, y, names)
    shape, fields = fields.shape[1:], fields.reshape(len(fields), -1)
    low, high, frame = table.min(axis=0), table.max(axis=0), _frame(fields)
    if frame is not None:
        fields = (fields - frame[0]) / frame[1]
    table, random, tell = scaled(table, low, high), np.random.default_rng(seed), progress or (lambda _: None)
    decoder: Reduced | Convolutional
    if form == "paper":
        from twin.models.fleet.generator.paper_training import EPOCHS, fit_paper

        with using(choose(device, len(table) * (epochs or EPOCHS) * PAPER_SAVING_S)):
            decoder = fit_paper(table, fields, shape, beta, epochs, random, tell)
    else:
        from twin.models.fleet.generator.reduced_training import fit_reduced
        from twin.models.tensors import one_core

        with using(device), one_core():
            decoder = fit_reduced(table, fields, form == "cubic", random, tell)
    return Generator(form, labels, low, high, shape, len(table), decoder, frame)

"""MsFEM with learned bases. A cell that fails the residual check is solved exactly."""

import warnings
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path

import numpy as np
from filelock import FileLock, Timeout
from platformdirs import user_cache_path

from twin.compute.devices import Device, choose, using
from twin.compute.threads import single_threaded
from twin.errors import DataWarning, InputError
from twin.mechanics.diffusion.cells import Edges, solve_cells
from twin.mechanics.diffusion.fields import CELL
from twin.mechanics.diffusion.msfem import solve_msfem
from twin.mechanics.diffusion.problem import UNIT_SQUARE, Problem
from twin.models.multiscale.bases.model import VERSION, BasisModel, Predicted
from twin.signals import Floats

__all__ = ["BasisModel", "cache_path", "default_model", "solve_learned"]

STEPS = 3000
ELEMENT_S = 7e-7
"""The network's time on one core, nearly all of which a GPU saves."""


def solve_learned(
    conductivity: Floats,
    problem: Problem = UNIT_SQUARE,
    *,
    cell: int = CELL,
    edges: Edges = "oscillatory",
    model: BasisModel | None = None,
    device: Device = "auto",
    tell: Callable[[str], None] = lambda stage: None,
) -> tuple[Floats, dict[str, float]]:
    """The solution at the fine nodes, and the `fallback_share` of cells that were solved exactly."""
    failures, place = [np.zeros(0, bool)], choose(device, np.size(conductivity) * ELEMENT_S)

    def bases(cells: Floats, boundary: Floats) -> Floats:
        nonlocal model
        with using(device):  # only now, so that bad input is refused before any training
            model = model or default_model(tell)
        with single_threaded():
            predicted = model.predict(cells, boundary) if place == "cpu" else _on_gpu(model, cells, boundary)
        functions: Floats = predicted.bases
        if (failed := ~predicted.passed).any():
            functions[failed] = solve_cells(cells[failed], boundary[failed])
        failures.append(failed)
        return functions

    solution = solve_msfem(conductivity, problem, cell=cell, edges=edges, bases=bases)
    failed = np.concatenate(failures)
    return solution, {"fallback_share": float(failed.sum() / max(1, len(failed)))}


def _on_gpu(model: BasisModel, cells: Floats, boundary: Floats) -> Predicted:
    import torch

    found = model.predict(*(torch.tensor(each, device="cuda") for each in (cells, boundary)))
    return Predicted(*(part.cpu().numpy() for part in found))


def cache_path() -> Path:
    return user_cache_path("twin", appauthor=False) / f"bases-{VERSION}.safetensors"


def default_model(tell: Callable[[str], None] = lambda stage: None) -> BasisModel:
    """From the user's cache, or else trained and put there. Of several runs at once, one trains."""
    path = cache_path()
    if model := _cached(path):
        return model
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with _lock(path.with_suffix(".lock"), tell):
            if not (model := _cached(path)):
                model = _trained(tell)
                model.save(path)
    except OSError as error:
        warnings.warn(f"the learned bases cannot be kept for next time: {error}", DataWarning, stacklevel=2)
    return model or _trained(tell)


def _cached(path: Path) -> BasisModel | None:
    try:
        return BasisModel.load(path)
    except (OSError, InputError):
        return None


def _lock(path: Path, tell: Callable[[str], None]) -> AbstractContextManager[object]:
    lock = FileLock(path)
    try:
        return lock.acquire(blocking=False)
    except Timeout:
        tell("Waiting for another run, which is training the bases")
        return lock.acquire()


def _trained(tell: Callable[[str], None]) -> BasisModel:
    tell("Training the bases; this happens once and takes a minute or two")
    from twin.models.multiscale.bases.training import train_convolutional

    return train_convolutional(STEPS, np.random.default_rng(0), tell)

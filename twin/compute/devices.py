"""Where the heavy arithmetic runs: on the processor, or on an NVIDIA GPU."""

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from importlib.util import find_spec
from typing import Literal, get_args

from twin.errors import InputError

Device = Literal["auto", "cpu", "cuda"]
Place = Literal["cpu", "cuda"]
START_S = 5.0
"""What a GPU costs before its first result: importing torch, opening the device and loading the kernels."""

_asked = ContextVar[Device]("device", default="auto")


@cache
def missing() -> str | None:
    """What this machine lacks to use a GPU. Without a driver it answers at once, and imports nothing."""
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return "an NVIDIA GPU, and this machine has no driver for one"
    if not find_spec("triton"):
        return "Triton: install the extra, as in pip install 'twin[gpu]'"
    import torch

    if not torch.version.cuda:
        return f"a CUDA build of torch, and {torch.__version__} is none: see pytorch.org/get-started"
    return None if torch.cuda.is_available() else "an NVIDIA GPU, and torch finds none"


def checked(device: Device) -> Device:
    if device not in get_args(Device):
        raise InputError(f"the device must be auto, cpu or cuda, not {device!r}")
    if device == "cuda" and (lacking := missing()):
        raise InputError(f"the device cuda needs {lacking}; auto and cpu run without")
    return device


def choose(device: Device | None = None, saving_s: float = 0.0) -> Place:
    """Where to run a job that a GPU would shorten by `saving_s`. Without a `device`, `using` names it."""
    asked = checked(device or _asked.get())
    if asked == "auto":
        return "cuda" if saving_s > START_S and not missing() else "cpu"
    return asked


@contextmanager
def using(device: Device) -> Iterator[None]:
    """The device for all the training in a block, however deep it lies."""
    token = _asked.set(checked(device))
    try:
        yield
    finally:
        _asked.reset(token)

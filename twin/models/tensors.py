"""What all work in PyTorch shares."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

import numpy as np
import torch

from twin.compute.devices import choose
from twin.compute.threads import single_threaded
from twin.models.arrays import Array, single


def tensor(values: Array) -> torch.Tensor:
    """A copy in single precision, on the device in use."""
    return torch.tensor(np.ascontiguousarray(single(values)), device=choose())


@contextmanager
def one_core() -> Iterator[None]:
    """Small steps only wait for each other on more threads, and their result would depend on the count."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    try:
        with single_threaded():
            yield
    finally:
        torch.set_flush_denormal(False)
        torch.set_num_threads(threads)


def full_precision() -> AbstractContextManager[None]:
    """On a GPU, convolutions otherwise keep only ten bits of each factor."""
    return torch.backends.cudnn.flags(enabled=True, allow_tf32=False)

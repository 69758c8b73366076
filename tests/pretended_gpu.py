"""A stand-in for a GPU: its tensors compute on the processor, but refuse what tensors on a GPU refuse."""

from contextlib import contextmanager
from unittest.mock import patch

import numpy as np
import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves, tree_map_only

from twin.compute import devices

_CUDA = torch.device("cuda")
_MAY_MIX = {"__getitem__", "__setitem__", "copy_"}


def _is_cuda(value):
    return value == "cuda" if isinstance(value, str) else isinstance(value, torch.device) and value == _CUDA


def _is_placed(value):
    return getattr(value, "is_pretended", False)


def _marked(tensor):
    tensor.is_pretended = True
    return tensor


class _Pretence(TorchFunctionMode):
    operations = 0

    def __torch_function__(self, function, types, arguments=(), options=None):
        name, options = function.__name__, options or {}
        given = tree_leaves((arguments, options))
        is_sent, is_there = any(map(_is_cuda, given)), any(map(_is_placed, given))
        if is_sent and function is not torch.device:
            on_cpu = lambda value: "cpu" if _is_cuda(value) else value  # noqa: E731
            made = function(*map(on_cpu, arguments), **{key: on_cpu(value) for key, value in options.items()})
            return _marked(made.clone() if any(made is each for each in given) and not is_there else made)
        if not is_there:
            return function(*arguments, **options)
        self.operations += 1
        if function == torch.Tensor.device.__get__:
            return _CUDA
        if name == "cpu":
            return arguments[0].clone()
        if name in ("numpy", "__array__"):
            raise TypeError("a tensor on the GPU cannot become an array")
        left = [
            each for each in given if isinstance(each, torch.Tensor | np.ndarray) and not _is_placed(each)
        ]
        if any(each.ndim for each in left) and not (name in _MAY_MIX and _is_placed(arguments[0])):
            raise RuntimeError(f"{name} mixes devices")
        return tree_map_only(torch.Tensor, _marked, function(*arguments, **options))


@contextmanager
def some_gpu():
    """The real one where there is one. The block must use it."""
    if devices.missing():
        with patch.object(devices, "missing", lambda: None), _Pretence() as pretence:
            yield
        assert pretence.operations
    else:
        before = torch.cuda.memory_stats().get("allocation.all.allocated", 0)
        yield
        assert torch.cuda.memory_stats()["allocation.all.allocated"] > before

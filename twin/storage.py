"""Trees of dataclasses as safetensors: the arrays as tensors, all else as JSON, with a checksum."""

import dataclasses
import hashlib
import json
import sys
import types
from collections.abc import Callable, Hashable
from functools import cache
from typing import Any, TypeAlias, TypeVar, cast, get_args, get_origin, get_type_hints

import numpy as np
from safetensors import SafetensorError
from safetensors import numpy as tensors

from twin.errors import InputError

_Tree = TypeVar("_Tree")
_Arrays: TypeAlias = dict[str, Any]
_PLAIN = frozenset((int, float, str, bool, types.NoneType))


def _flatten(value: Any, path: str, arrays: _Arrays) -> Any:
    if type(value) in _PLAIN:
        return value
    if isinstance(value, np.ndarray):
        arrays[path] = np.ascontiguousarray(value)
        return path
    if isinstance(value, tuple):
        return [_flatten(part, f"{path}/{place}", arrays) for place, part in enumerate(value)]
    if isinstance(value, dict):
        return {name: _flatten(part, f"{path}/{name}", arrays) for name, part in value.items()}
    if hasattr(value, "__dataclass_fields__"):
        # An optional field that is unset is left out, so that adding one changes no stored checksum.
        return {
            name: _flatten(part, f"{path}/{name}", arrays)
            for name, is_optional in _fields(value.__class__)
            if (part := getattr(value, name)) is not None or not is_optional
        }
    return value.item() if isinstance(value, np.generic) else value


@cache
def _fields(kind: Any) -> list[tuple[str, bool]]:
    return [(field.name, field.default is None) for field in dataclasses.fields(kind)]


def _member(union: tuple[Any, ...], value: Any) -> Any:
    """Of several dataclasses, the first that has all of the stored fields."""
    for kind in union:
        if not dataclasses.is_dataclass(kind) or set(value) <= set(kind.__dataclass_fields__):
            return kind
    raise ValueError(f"nothing has the fields {', '.join(value)}")


@cache
def _builder(kind: Any) -> Callable[[Any, _Arrays], Any]:
    """What makes a `kind` of its stored form. Type hints are slow to read, so each is read once."""
    origin, parts = get_origin(kind), get_args(kind)
    if origin is types.UnionType:
        return lambda value, arrays: None if value is None else _builder(_member(parts, value))(value, arrays)
    if origin is tuple:
        build = _builder(parts[0])
        # A field that has become a tuple may have been stored as one value.
        return lambda value, arrays: tuple(
            [build(part, arrays) for part in (value if isinstance(value, list) else [value])]
        )
    if origin is dict:
        build = _builder(parts[1])
        return lambda value, arrays: {name: build(part, arrays) for name, part in value.items()}
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        hints = get_type_hints(kind)
        return lambda value, arrays: kind(
            **{name: _builder(hints[name])(part, arrays) for name, part in value.items()}
        )
    if kind is str:  # Models of one kind have the same names, by the thousand.
        return lambda value, _: sys.intern(value)
    return (lambda value, _: value) if kind in _PLAIN else (lambda value, arrays: arrays[value])


@cache
def _type_name(dtype: Any) -> str:
    return str(dtype)


def _checksum(tree: str, arrays: _Arrays) -> str:
    digest = hashlib.sha256(tree.encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name}{_type_name(array.dtype)}{array.shape}".encode())
        digest.update(array)
    return digest.hexdigest()


def checksum(value: object) -> str:
    arrays: _Arrays = {}
    return _checksum(json.dumps(_flatten(value, "", arrays)), arrays)


def encode(value: object, what: str, version: int) -> bytes:
    arrays: _Arrays = {}
    tree = json.dumps(_flatten(value, "", arrays))
    metadata = {"format": what, "version": str(version), "tree": tree, "sha256": _checksum(tree, arrays)}
    return bytes(tensors.save(arrays, metadata))


def decode(kind: type[_Tree] | types.UnionType, data: bytes, what: str, version: int) -> _Tree:
    """Reads `version`, and the earlier ones too: they must differ from it only by lacking later additions."""
    try:
        arrays = tensors.load(data)
    except (SafetensorError, KeyError, TypeError) as error:
        raise InputError(f"not a {what}, or cut short ({error})") from None
    metadata = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")]).get("__metadata__") or {}
    if metadata.get("format") != what:
        raise InputError(f"not a {what}")
    if metadata.get("version") not in [str(known) for known in range(1, version + 1)]:
        raise InputError(
            f"a {what} of format version {metadata.get('version')}, and this release reads "
            f"up to version {version}; upgrade twin"
        )
    if metadata.get("sha256") != _checksum(metadata.get("tree", ""), arrays):
        raise InputError(f"a damaged {what}: its checksum is wrong")
    try:
        tree: _Tree = _builder(cast(Hashable, kind))(json.loads(metadata["tree"]), arrays)
    except (KeyError, TypeError, ValueError, AttributeError, IndexError) as error:
        raise InputError(f"an inconsistent {what}: {error}") from None
    return tree

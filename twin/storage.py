"""Trees of dataclasses as safetensors: the arrays as tensors, all else as JSON, with a checksum."""

import dataclasses
import hashlib
import json
import types
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

import numpy as np
from safetensors import SafetensorError
from safetensors import numpy as tensors

from twin.errors import InputError

_Tree = TypeVar("_Tree")


def _flatten(value: Any, path: str, arrays: dict[str, Any]) -> Any:
    if isinstance(value, np.ndarray):
        arrays[path] = np.ascontiguousarray(value)
        return path
    if dataclasses.is_dataclass(value):
        # An optional field that is unset is left out, so that adding one changes no stored checksum.
        parts = ((field, getattr(value, field.name)) for field in dataclasses.fields(value))
        value = {field.name: part for field, part in parts if not (part is None and field.default is None)}
    if isinstance(value, dict):
        return {name: _flatten(part, f"{path}/{name}", arrays) for name, part in value.items()}
    if isinstance(value, tuple):
        return [_flatten(part, f"{path}/{place}", arrays) for place, part in enumerate(value)]
    return value.item() if isinstance(value, np.generic) else value


def _member(union: tuple[Any, ...], value: Any) -> Any:
    """Of several dataclasses, the first that has all of the stored fields."""
    for kind in union:
        if not dataclasses.is_dataclass(kind) or set(value) <= set(kind.__dataclass_fields__):
            return kind
    raise ValueError(f"nothing has the fields {', '.join(value)}")


def _rebuild(kind: Any, value: Any, arrays: dict[str, Any]) -> Any:
    origin = get_origin(kind)
    if origin is types.UnionType:
        return None if value is None else _rebuild(_member(get_args(kind), value), value, arrays)
    if origin is tuple:
        return tuple(_rebuild(get_args(kind)[0], part, arrays) for part in value)
    if origin is dict:
        return {name: _rebuild(get_args(kind)[1], part, arrays) for name, part in value.items()}
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        hints = get_type_hints(kind)
        return kind(**{name: _rebuild(hints[name], part, arrays) for name, part in value.items()})
    return value if kind in (int, float, str, bool) else arrays[value]


def _checksum(tree: str, arrays: dict[str, Any]) -> str:
    digest = hashlib.sha256(tree.encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name}{array.dtype}{array.shape}".encode())
        digest.update(array.tobytes())
    return digest.hexdigest()


def checksum(value: object) -> str:
    arrays: dict[str, Any] = {}
    return _checksum(json.dumps(_flatten(value, "", arrays)), arrays)


def encode(value: object, what: str, version: int) -> bytes:
    arrays: dict[str, Any] = {}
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
        tree: _Tree = _rebuild(kind, json.loads(metadata["tree"]), arrays)
    except (KeyError, TypeError, ValueError, AttributeError, IndexError) as error:
        raise InputError(f"an inconsistent {what}: {error}") from None
    return tree

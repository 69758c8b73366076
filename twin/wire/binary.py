"""Our compact payload, little-endian: a header, the names, then each channel's samples in turn."""

import math
import struct
from typing import Literal

import numpy as np

from twin.errors import InputError
from twin.signals import Floats, Frame
from twin.wire.limits import check_channel_count, check_frame, measurements

MAGIC = b"TWIN"
VERSION = 1
_HEADER = struct.Struct("<4sBBHQdII")
"""Magic, version, bytes a sample, channels, index, time (NaN for none), samples a channel, bytes of names."""
_TYPES: dict[int, np.dtype[np.floating]] = {4: np.dtype("<f4"), 8: np.dtype("<f8")}


class Unpacked(dict[str, Floats]):
    """A binary message's channels. Whoever stores them unchanged need not pack them again."""

    __slots__ = ("payload",)
    payload: bytes


def encode_binary(frame: Frame, sample_bytes: Literal[4, 8] = 4) -> bytes:
    names = "\0".join([*frame.channels, ""]).encode()
    time_s = math.nan if frame.time_s is None else frame.time_s
    header = _HEADER.pack(
        MAGIC, VERSION, sample_bytes, len(frame.channels), frame.index, time_s, len(frame), len(names)
    )
    return b"".join((header, names, np.array(list(frame.channels.values()), _TYPES[sample_bytes]).data))


def decode_binary(payload: bytes) -> Frame:
    if len(payload) < _HEADER.size:
        raise InputError(f"the binary message is cut short within its {_HEADER.size}-byte header")
    _, version, sample_bytes, count, index, time_s, samples, name_bytes = _HEADER.unpack_from(payload)
    if version != VERSION:
        raise InputError(f"the binary message is of version {version}; this release reads version {VERSION}")
    if sample_bytes not in _TYPES:
        raise InputError(f"the binary message has samples of {sample_bytes} bytes; they must have 4 or 8")
    check_channel_count(count)
    start = _HEADER.size + name_bytes
    if len(payload) != (expected := start + count * samples * sample_bytes):
        raise InputError(f"the binary message has {len(payload):,} bytes, but its header says {expected:,}")
    *names, rest = payload[_HEADER.size : start].decode(errors="replace").split("\0", count)
    if rest or len(set(names)) != count:
        raise InputError(f"the binary message does not hold {count} different names, each ended by a zero")
    check_frame(index, names, samples, stamp_s := None if math.isnan(time_s) else time_s)
    # The copy is aligned in memory, whatever the length of the names.
    table = measurements(np.ndarray((count, samples), _TYPES[sample_bytes], payload, start).copy())
    channels = Unpacked()
    channels.payload = payload
    for row, name in enumerate(names):
        channels[name] = table[row]
    return Frame(index, channels, stamp_s)

"""MQTT payload formats, one a module: bytes to a Frame and back."""

from twin.signals import Frame
from twin.wire.binary import MAGIC, decode_binary, encode_binary
from twin.wire.limits import check_size
from twin.wire.text import decode_json, encode_json

__all__ = ["decode", "encode_binary", "encode_json"]


def decode(payload: bytes) -> Frame:
    """Either form of our own payload. An InputError says what is wrong with any other."""
    check_size(payload)
    return decode_binary(payload) if payload.startswith(MAGIC) else decode_json(payload)

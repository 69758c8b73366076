"""MQTT payload formats, one a module: bytes to a Frame and back."""

from twin.errors import InputError
from twin.signals import Frame
from twin.wire.binary import MAGIC, decode_binary, encode_binary
from twin.wire.limits import MAX_PAYLOAD_BYTES
from twin.wire.text import decode_json, encode_json

__all__ = ["decode", "encode_binary", "encode_json"]


def decode(payload: bytes) -> Frame:
    """Either form of our own payload. An InputError says what is wrong with any other."""
    if not payload:
        raise InputError("the message is empty")
    if len(payload) > MAX_PAYLOAD_BYTES:
        raise InputError(f"the message has {len(payload):,} bytes; the limit is {MAX_PAYLOAD_BYTES:,}")
    return decode_binary(payload) if payload.startswith(MAGIC) else decode_json(payload)

"""The fields of a Sparkplug B payload that we use, declared to the protobuf library."""

from functools import cache
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.message import DecodeError

from twin.errors import InputError

_FIELDS = {
    "Value": {"int_value": (3, "uint32"), "string_value": (8, "bytes")},
    "Properties": {"keys": (1, "bytes*"), "values": (2, "Value*")},
    "Metric": {
        "name": (1, "bytes"),
        "alias": (2, "uint64"),
        "timestamp": (3, "uint64"),
        "datatype": (4, "uint32"),
        "is_null": (7, "bool"),
        "properties": (9, "Properties"),
        "int_value": (10, "uint32"),
        "long_value": (11, "uint64"),
        "float_value": (12, "float"),
        "double_value": (13, "double"),
        "boolean_value": (14, "bool"),
        "bytes_value": (16, "bytes"),
    },
    "Payload": {"timestamp": (1, "uint64"), "metrics": (2, "Metric*"), "seq": (3, "uint64")},
}
"""Each field's number and type; a star marks one that repeats."""


@cache
def payload_type() -> Any:
    field = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="sparkplug_b.proto", syntax="proto2")
    for message_name, fields in _FIELDS.items():
        message = file.message_type.add(name=message_name)
        for name, (number, kind) in fields.items():
            label = field.LABEL_REPEATED if kind.endswith("*") else field.LABEL_OPTIONAL
            added = message.field.add(name=name, number=number, label=label)
            if (kind := kind.rstrip("*")) in _FIELDS:
                added.type, added.type_name = field.TYPE_MESSAGE, f".{kind}"
            else:
                added.type = field.Type.Value(f"TYPE_{kind.upper()}")
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Payload"))


def parse(payload: bytes) -> Any:
    try:
        return payload_type().FromString(payload)
    except DecodeError:
        raise InputError("the message is not a Sparkplug B payload") from None


def rebirth_command(now_s: float) -> bytes:
    stamp = round(now_s * 1000)
    metric = {"name": b"Node Control/Rebirth", "timestamp": stamp, "datatype": 11, "boolean_value": True}
    return bytes(payload_type()(timestamp=stamp, metrics=[metric]).SerializeToString())

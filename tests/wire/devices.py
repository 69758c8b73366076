"""Payloads as other people's devices write them, made without the code that reads them."""

import json
import math
import struct

import numpy as np

from twin.wire.decoder import Decoder
from twin.wire.settings import PayloadSettings

START_S = 1_700_000_000


class Ear:
    """A decoder with what it has said and given."""

    def __init__(self, topic, wanted=None, model_hz=None, **settings):
        self.said, self.frames, self.now_s = [], [], 0.0
        settings = PayloadSettings(topic=topic, **settings)
        self._new = lambda: Decoder(settings, lambda _, text: self.said.append(text), model_hz, wanted)
        self.decoder = self._new()

    def hear(self, messages, step_s=0.0, **options):
        for topic, payload in messages:
            self.now_s += step_s
            payload = payload.encode() if isinstance(payload, str) else payload
            self.decoder.feed(topic, payload, now_s=self.now_s, **options)
            self.frames += self.decoder.frames(self.now_s - 2)
        return self

    def restart(self):
        saved, self.decoder = self.decoder.saved(), self._new()
        self.decoder.restore(saved, self.now_s)

    def end(self):
        """Each channel from the first sample on, with NaN in gaps."""
        self.frames += self.decoder.frames(math.inf)
        first, table = self.frames[0].index, {}
        length = self.frames[-1].index + len(self.frames[-1]) - first
        for frame in self.frames:
            for name, values in frame.channels.items():
                row = table.setdefault(name, np.full(length, np.nan))
                assert np.isnan(row[frame.index - first :]).all(), "a sample came twice or out of order"
                row[frame.index - first :][: len(frame)] = values
        return table

    def lists(self):
        return {name: [None if x != x else x for x in row.tolist()] for name, row in self.end().items()}


def cp_block(counter, samples, time_s=0.0, order="<", kind="f4"):
    descriptor = struct.pack(order + "HHQQQ", 28, 2, int(time_s), round(time_s % 1 * 1e9), counter)
    return descriptor + np.asarray(samples, order + kind).tobytes()


def cp_metadata(rate_hz, unit="m/s^2", kind="float"):
    data = {"Type": kind, "Samples": -1, "Unit": unit}
    return json.dumps({"Data": data, "Analysis chain": [{"Sampling": rate_hz}]}).replace("/", "\\/").encode()


def _varint(value):
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + _varint(value >> 7)


def proto(*fields):
    """From (number, value) pairs: an int is a varint, a float a double, and text or bytes a string."""
    encoded = b""
    for number, value in fields:
        value = value.encode() if isinstance(value, str) else value
        if isinstance(value, bytes):
            encoded += _varint(number << 3 | 2) + _varint(len(value)) + value
        elif isinstance(value, float):
            encoded += _varint(number << 3 | 1) + struct.pack("<d", value)
        else:
            encoded += _varint(number << 3) + _varint(value)
    return encoded


def sparkplug(time_ms, seq, *metrics):
    return proto((1, time_ms), *((2, proto(*metric)) for metric in metrics), (3, seq % 256))


def unit_property(unit):
    return 9, proto((1, "engUnit"), (2, proto((1, 12), (8, unit))))

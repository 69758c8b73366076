"""A ground station's record of MAVLink 1 and 2: each packet follows its time of arrival, in microseconds."""

import re
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pymavlink.dialects.v20.ardupilotmega import mavlink_map

from twin.compute.jit import compiled
from twin.errors import InputError
from twin.readers.flight import mavlink
from twin.readers.flight.framing import Bytes, decoded, layout_of, pieces
from twin.readers.flight.link_clock import ARRIVAL, LONGEST_DELAY_S, ORDER
from twin.readers.flight.log import FlightLog
from twin.readers.flight.messages import Columns, Pile, rows_of, running_median
from twin.signals import Floats, Integers

VERSION_1, VERSION_2, STAMP_BYTES, SIGNATURE_BYTES = 0xFE, 0xFD, 8, 13
HEAD_LAYOUT = np.dtype([("arrival_us", ">u8"), ("bytes", "u1", 10)])
SENDER = "sender"


@compiled()
def _checksum(packet: Bytes, seed: int) -> np.int64:
    crc = np.int64(0xFFFF)
    for place in range(len(packet) + 1):
        mixed = (crc ^ (packet[place] if place < len(packet) else seed)) & 0xFF
        mixed = (mixed ^ (mixed << 4)) & 0xFF
        crc = (crc >> 8) ^ (mixed << 8) ^ (mixed << 3) ^ (mixed >> 4)
    return crc


@compiled()
def _walk(data: Bytes, stop: int, seeds: Integers, starts: Integers) -> tuple[int, int, int]:
    """A packet counts if its checksum, salted by its kind's entry in `seeds`, is right. One of a kind that
    we do not know is stepped over if another packet follows it."""
    at, count, skipped, trusted = 0, 0, 0, True
    while at < stop and at + STAMP_BYTES + 8 <= len(data):
        head = at + STAMP_BYTES
        is_new, following = data[head] == VERSION_2, at + 1
        if data[at] == 0 and (is_new or data[head] == VERSION_1):
            check = head + (10 if is_new else 6) + data[head + 1]
            end = check + 2 + (SIGNATURE_BYTES if is_new and data[head + 2] & 1 else 0)
            if end > len(data) and trusted:
                break
            if end <= len(data):
                kind = data[head + 7] + 256 * data[head + 8] if is_new else np.int64(data[head + 5])
                if seeds[kind] >= 0 and not (is_new and data[head + 9]):
                    if _checksum(data[head + 1 : check], seeds[kind]) == data[check] + 256 * data[check + 1]:
                        starts[count] = at
                        following, count = end, count + 1
                elif trusted and (end + STAMP_BYTES >= len(data) or data[end + STAMP_BYTES] >= VERSION_2):
                    following = end
        trusted = following > at + 1
        at, skipped = following, skipped + (not trusted)
    return count, at, skipped


def read_logs(path: Path) -> list[FlightLog]:
    notes, pile, seeds, packets = list[str](), Pile(), np.full(1 << 16, -1, np.int64), 0
    wanted = {kind: message for kind, message in mavlink_map.items() if message.msgname in mavlink.FIELDS}
    for kind, message in mavlink_map.items():
        seeds[kind & 0xFFFF] = message.crc_extra
    for data, starts in pieces(path, 0, _walk, seeds, notes):
        heads = decoded(data, starts, np.minimum(len(data) - starts, HEAD_LAYOUT.itemsize), HEAD_LAYOUT)
        head = heads["bytes"].T.astype(np.int64)
        is_new = head[0] == VERSION_2
        kinds = np.where(is_new, head[7] + 256 * head[8], head[5])
        envelope = {
            ARRIVAL: _arrivals_s(heads["arrival_us"]),
            ORDER: packets + np.arange(len(starts)),
            SENDER: np.where(is_new, 256 * head[5] + head[6], 256 * head[3] + head[4]).astype(np.uint16),
        }
        bodies, packets = starts + STAMP_BYTES + np.where(is_new, 10, 6), packets + len(starts)
        for kind, message in wanted.items():
            if len(rows := np.flatnonzero(kinds == kind)):
                columns = decoded(data, bodies[rows], head[1, rows], _layout(message))
                pile.add(message.msgname, columns | rows_of(envelope, rows))
    if not packets:
        raise InputError("it is no telemetry log: it has no MAVLink packet with a time stamp")
    tables = pile.joined()
    senders = _autopilots(tables)
    return [
        mavlink.flight_log(
            str(path),
            {
                name: rows_of(own, rows)
                for name, own in tables.items()
                if (rows := own[SENDER] == sender).any()
            },
            sender // 256 if len(senders) > 1 else None,
            list(notes),
        )
        for sender in senders
    ]


def _arrivals_s(stamps_us: NDArray[Any]) -> Floats:
    """No checksum covers them, so one that is far from its neighbours takes their time."""
    times_s: Floats = stamps_us / 1e6
    if len(times_s) < 5 or np.abs(np.diff(times_s)).max() < LONGEST_DELAY_S:
        return times_s
    usual_s = running_median(np.pad(times_s, 2, mode="reflect"))[2:-2]
    return np.where(np.abs(times_s - usual_s) < LONGEST_DELAY_S, times_s, usual_s)


def _layout(message: Any) -> np.dtype[Any]:
    codes = re.findall(r"(\d*)(\w)", message.unpacker.format)
    types = [f"S{count}" if code == "s" else f"<{count}{code}" for count, code in codes]
    wanted = ["time_boot_ms", "time_usec", *mavlink.FIELDS[message.msgname].split()]
    return layout_of(list(zip(message.ordered_fieldnames, types, strict=True)), wanted)


def _autopilots(tables: dict[str, Columns]) -> list[int]:
    """Of each system the component that reports most motion; no ground station, gimbal or camera."""
    counts = np.zeros(1 << 16, np.int64)
    for name in tables.keys() & mavlink.MOTION:
        counts += np.bincount(tables[name][SENDER], minlength=len(counts))
    if beats := tables.get("HEARTBEAT"):
        flies = beats["autopilot"] != mavlink.NO_AUTOPILOT
        if counts[beats[SENDER][flies]].any():
            counts[np.setdiff1d(np.arange(len(counts)), beats[SENDER][flies])] = 0
    by_system = counts.reshape(256, 256)
    return [
        256 * int(system) + int(by_system[system].argmax())
        for system in np.flatnonzero(by_system.any(axis=1))
    ]

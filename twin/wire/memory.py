"""What a decoder keeps across a restart, as plain JSON values."""

import zlib
from array import array
from base64 import b64decode, b64encode
from dataclasses import asdict
from typing import Any

import numpy as np

from twin.wire.aligner import Aligner
from twin.wire.reading import Reading
from twin.wire.ruler import Ruler
from twin.wire.tracks import Piece, Run, Track

REMEMBERED_MESSAGES = 1024


class Recent:
    """A checksum of each of the latest messages, with the number of the MQTT packet that brought it."""

    def __init__(self, saved: str = "") -> None:
        self._marks = array("Q", b64decode(saved))

    def add(self, topic: str, payload: bytes, packet: int) -> None:
        if len(self._marks) >= 2 * REMEMBERED_MESSAGES:
            del self._marks[:REMEMBERED_MESSAGES]
        self._marks.append(zlib.crc32(payload, zlib.crc32(topic.encode())) << 16 | packet)

    def came_before(self) -> bool:
        """Of the latest message."""
        checksums = np.array(self._marks) >> 16
        return bool((checksums[:-1] == checksums[-1]).any())

    def came_in_this_packet(self) -> bool:
        """If so, the latest is forgotten again, so that a long run of repeats pushes nothing out."""
        if found := self._marks.count(self._marks[-1]) > 1:
            self._marks.pop()
        return found

    def saved(self) -> str:
        return _as_text(self._marks[-REMEMBERED_MESSAGES:].tobytes())


def _as_text(raw: bytes) -> str:
    return b64encode(raw).decode()


def saved_aligner(aligner: Aligner) -> dict[str, Any]:
    tracks = [
        vars(track)
        | {
            "runs": [vars(run) | {"values": _as_text(run.values.tobytes())} for run in track.runs],
            "strays": list(map(_saved_piece, track.strays)),
        }
        for track in aligner.tracks
    ]
    ruler, surveyed = aligner.ruler and asdict(aligner.ruler), list(map(_saved_piece, aligner.surveyed))
    return {"tracks": tracks, "done": aligner.done, "ruler": ruler, "surveyed": surveyed}


def restore_aligner(aligner: Aligner, saved: dict[str, Any], now_s: float) -> None:
    """Its samples begin to wait anew."""
    aligner.done, aligner.ruler = saved["done"], saved["ruler"] and Ruler(**saved["ruler"])
    aligner.surveyed = [_piece(each, now_s) for each in saved["surveyed"]]
    for fields in saved["tracks"]:
        runs = [
            Run(**run | {"lanes": tuple(run["lanes"]), "values": array("d", b64decode(run["values"]))})
            for run in fields["runs"]
        ]
        strays, holes = [_piece(each, now_s) for each in fields["strays"]], list(map(tuple, fields["holes"]))
        aligner.tracks.append(
            Track(**fields | {"runs": runs, "strays": strays, "holes": holes, "due_s": now_s})
        )
        if runs:
            aligner.dues.append([now_s, max(run.stop for run in runs)])


def _saved_piece(piece: Piece) -> list[Any]:
    return [piece.lanes, piece.reading.values, piece.reading.counter, piece.reading.time_s]


def _piece(saved: list[Any], now_s: float) -> Piece:
    lanes, values, counter, time_s = saved
    samples: Any = np.array(values, np.float64)
    return Piece(tuple(lanes), Reading((), tuple(lanes), samples, counter, time_s), now_s)

"""Replay a recording for the replay page, in a process of its own.

The live monitor then keeps its interpreter to itself, and outlives a file that exhausts memory.
"""

import os
import subprocess
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path

import orjson

from twin.alarms.crossings import LimitedMonitor
from twin.alarms.limits import Limit
from twin.errors import DataWarning, InputError
from twin.models import Model, load

TIMEOUT_S = 900
_BAD_INPUT = 2


def replay_apart(model: Model, limits: Sequence[Limit], recording: Path, folder: Path) -> bytes:
    """The JSON of a `Playback`. `folder` is for temporary files."""
    model.save(folder / "model.twin")
    (folder / "limits.json").write_bytes(orjson.dumps([limit.model_dump() for limit in limits]))
    command = [sys.executable, "-P", "-m", __name__, str(folder / "model.twin"), str(recording)]
    try:
        job = subprocess.run(command, capture_output=True, timeout=TIMEOUT_S)
    except subprocess.TimeoutExpired:
        raise InputError(f"{recording.name} takes over {TIMEOUT_S} s: use `twin replay --report`") from None
    if job.returncode == _BAD_INPUT:
        raise InputError(job.stdout.decode())
    if job.returncode:
        raise InputError(f"the replay ended with status {job.returncode}: run `twin replay` to see why")
    return job.stdout


def _replay(model_path: Path, path: Path) -> bytes:
    from twin.readers.for_model import read_for
    from twin.replaying import replay
    from twin.web.playback import Playback

    model = load(model_path)
    limits = [Limit(**each) for each in orjson.loads(model_path.with_name("limits.json").read_bytes())]
    with warnings.catch_warnings(record=True) as caught:
        recording = read_for(model, path)
        playback = Playback(model, path.name, recording.start_s, limits)
        notes = replay(model, [recording], playback.add, monitor=LimitedMonitor(model, limits)).notes
    told = [_without_folder(each.message, path) for each in caught if each.category is DataWarning]
    playback.notes = list(dict.fromkeys([*told, *(_without_folder(note, path) for note in notes)]))
    return orjson.dumps(playback.result(), option=orjson.OPT_SERIALIZE_NUMPY)


def _without_folder(message: object, path: Path) -> str:
    return str(message).replace(str(path), path.name)


def _main(model_path: Path, path: Path) -> None:
    if hasattr(os, "nice"):
        os.nice(10)
    try:
        sys.stdout.buffer.write(_replay(model_path, path))
    except (InputError, OSError) as error:
        sys.stdout.buffer.write(_without_folder(error, path).encode())
        sys.exit(_BAD_INPUT)


if __name__ == "__main__":
    _main(*map(Path, sys.argv[1:]))

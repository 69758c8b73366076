"""WAV, with whole numbers scaled so that the full range is -1 to 1."""

from collections.abc import Iterable
from typing import Literal

import soundfile

from twin.errors import InputError
from twin.readers.stored import Stored, stored_tables
from twin.readers.table import CUT_SHORT, Request, Table, refusing, warn
from twin.signals import Floats

UNKNOWN_SIZE = 0xFFFFFFFF


def read_tables(request: Request) -> list[Iterable[Table]]:
    with refusing("WAV"):
        file = request.open_files.enter_context(soundfile.SoundFile(request.path))
    if not file.frames:
        raise InputError("its header counts no samples: it is empty, or its recording was never closed")
    if cut := request.path.stat().st_size + 1 < _stated_bytes(request):
        warn(CUT_SHORT)

    def read(start: int, stop: int) -> Floats:
        file.seek(start)
        values: Floats = file.read(stop - start, always_2d=True)
        return values

    stored = Stored("", file.frames, read, file.channels, rate_hz=float(file.samplerate))
    return stored_tables([stored], request, "WAV", cut)


def _stated_bytes(request: Request) -> int:
    """libsndfile reads what there is, and does not say whether that is all."""
    with request.path.open("rb") as file:
        start = file.read(28)
    order: Literal["big", "little"] = "big" if start.startswith(b"RIFX") else "little"
    size = int.from_bytes(start[20:28] if start.startswith(b"RF64") else start[4:8], order)
    return size + 8 if start[8:12] == b"WAVE" and size != UNKNOWN_SIZE else 0

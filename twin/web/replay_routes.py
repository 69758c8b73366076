"""The replay page's two sources: an uploaded recording, and the telemetry saved with an alarm."""

import re
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool

from twin.alarms.limits import Limit
from twin.models import Model
from twin.service.desks.front_desk import FrontDesk
from twin.web.replay_job import replay_apart

UPLOAD_BYTES = 1 << 30


def replay_routes(desk: FrontDesk) -> APIRouter:
    router = APIRouter()
    slots = threading.Semaphore(2)

    @contextmanager
    def workplace() -> Iterator[Path]:
        if not slots.acquire(blocking=False):
            raise HTTPException(429, "two replays are running already: try again when one has ended")
        try:
            with TemporaryDirectory(prefix="twin-replay-") as folder:
                yield Path(folder)
        finally:
            slots.release()

    def judging(asset: str) -> tuple[Model, Sequence[Limit]]:
        return desk.of(asset).model(asset), desk.of(asset).limits(asset)

    @router.post("/replay/alarm")
    def replay_alarm(id: str) -> Response:
        alarm = desk.alarm(id)
        if alarm.telemetry is None:
            raise HTTPException(404, "this alarm has no saved telemetry")
        with workplace() as folder:
            result = replay_apart(*judging(alarm.asset), Path(alarm.telemetry), folder)
        return Response(result, media_type="application/json")

    @router.post("/replay/upload")
    async def replay_upload(asset: str, name: str, request: Request) -> Response:
        model, limits = await run_in_threadpool(judging, asset)
        if "content-length" not in request.headers or "transfer-encoding" in request.headers:
            raise HTTPException(411, "the upload must state its length")
        if int(request.headers["content-length"]) > UPLOAD_BYTES:
            raise HTTPException(413, f"the limit is {UPLOAD_BYTES >> 20} MiB: use `twin replay --report`")
        with workplace() as folder:
            path = folder / "upload" / _file_name(name)
            path.parent.mkdir()
            with path.open("wb") as file:
                async for piece in request.stream():
                    file.write(piece)
            result = await run_in_threadpool(replay_apart, model, limits, path, folder)
        return Response(result, media_type="application/json")

    return router


def _file_name(given: str) -> str:
    """A name that cannot leave its folder, and keeps the ending that tells the format."""
    return re.sub(r"[^\w .-]", "_", given)[-60:].strip(" .") or "recording"

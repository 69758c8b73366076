"""The dashboard's addresses."""

from dataclasses import asdict
from typing import Annotated

import orjson
from fastapi import APIRouter, Depends, FastAPI, Query, Request, Response
from fastapi.responses import HTMLResponse
from prometheus_client import CONTENT_TYPE_LATEST
from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from twin.errors import InputError
from twin.outputs.plots.history import BLOCKS_PER_ROW
from twin.service.desks.front_desk import FrontDesk
from twin.web.guard import HEADERS, Guard
from twin.web.live import Live, shown
from twin.web.page import render
from twin.web.replay_routes import replay_routes

YEAR_S = 366 * 86_400
_TrendSpan = Annotated[int, Query(gt=0, le=5 * YEAR_S)]


def build_app(desk: FrontDesk, host: str, token: str | None) -> FastAPI:
    guard = Guard(host, token)
    app = FastAPI(openapi_url=None)
    app.add_middleware(_with_headers)
    for router in _page_routes(desk), replay_routes(desk):
        app.include_router(router, prefix="/api", dependencies=[Depends(guard.check)])

    @app.get("/", dependencies=[Depends(guard.check_host)])
    def page(request: Request) -> Response:
        """It holds no data, so it is also the answer that asks for the token."""
        if guard.signed_in(request):
            return HTMLResponse(render("dashboard"))
        return HTMLResponse(render("dashboard"), 401, {"WWW-Authenticate": "Bearer"})

    @app.get("/healthz", dependencies=[Depends(guard.check_host)])
    def health() -> Response:
        found = desk.health()
        return _json(asdict(found), 200 if found.ok else 503)

    @app.get("/metrics", dependencies=[Depends(guard.check)])
    def metrics() -> Response:
        return Response(desk.metrics(), media_type=CONTENT_TYPE_LATEST)

    app.add_exception_handler(InputError, lambda _, error: _json({"detail": str(error)}, 400))
    app.add_exception_handler(KeyError, lambda _, error: _json({"detail": f"unknown name {error}"}, 404))
    app.add_exception_handler(OSError, lambda _, error: _json({"detail": str(error)}, 503))
    app.add_exception_handler(ClientDisconnect, lambda *_: Response(status_code=400))
    return app


def _page_routes(desk: FrontDesk) -> APIRouter:
    # Names travel in the query, where a slash or a dot means nothing.
    router = APIRouter()
    live = Live(desk)

    @router.get("/fleet")
    def fleet(containing: str = "") -> Response:
        return _json(live.fleet(containing))

    @router.get("/asset")
    def asset(name: str, span: Annotated[int, Query(ge=0, lt=len(BLOCKS_PER_ROW))] = 0) -> Response:
        return _json(live.asset(name, span))

    @router.get("/scores")
    def scores(name: str, seconds: Annotated[int, Query(gt=0, le=YEAR_S)]) -> Response:
        return _json(live.scores(name, seconds))

    @router.get("/trends")
    def trends(name: str, seconds: _TrendSpan) -> Response:
        return _json(live.trends(name, seconds))

    @router.get("/trends.csv")
    def trends_csv(name: str, seconds: _TrendSpan = 5 * YEAR_S) -> Response:
        return Response(live.trends_csv(name, seconds), media_type="text/csv")

    @router.get("/alarms")
    def alarms() -> Response:
        return _json(live.alarms())

    @router.post("/acknowledge")
    def acknowledge(
        id: str,
        by: Annotated[str, Query(pattern=r"\S", max_length=100)],
        note: Annotated[str, Query(max_length=1000)] = "",
    ) -> Response:
        return _json(shown(desk.of_alarm(id).acknowledge(id, by, note)))

    return router


def _json(content: object, status: int = 200) -> Response:
    body = orjson.dumps(content, option=orjson.OPT_SERIALIZE_NUMPY)
    return Response(body, status, media_type="application/json")


def _with_headers(app: ASGIApp) -> ASGIApp:
    async def wrapped(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        await app(scope, receive, send_with_headers)

    return wrapped

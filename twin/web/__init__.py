"""The built-in dashboard, and HTML reports with the same views."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fastapi import FastAPI

    from twin.service.desks.front_desk import FrontDesk


def create_app(desk: "FrontDesk", *, host: str, token: str | None) -> "FastAPI":
    """The dashboard of a running monitor that listens on `host`."""
    # Reports live in this package too, and need no server.
    from twin.web.app import build_app

    return build_app(desk, host, token)

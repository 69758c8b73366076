"""Who may read the dashboard and acknowledge alarms."""

import secrets
from contextlib import suppress
from ipaddress import ip_address
from urllib.parse import urlsplit

from fastapi import HTTPException, Request

HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


class Guard:
    """With a token, a request must carry it. Without one, it must come from this machine's own page or tools.

    The token is never a cookie, so a browser cannot be tricked into sending it for another site.
    """

    def __init__(self, host: str, token: str | None) -> None:
        self._host, self._token = host.lower(), token

    def check(self, request: Request) -> None:
        if not self.signed_in(request):
            raise HTTPException(401, "this needs the dashboard's token", {"WWW-Authenticate": "Bearer"})
        self.check_host(request)
        if not self._token and _from_another_site(request):
            raise HTTPException(403, "requests from other web sites are refused")

    def signed_in(self, request: Request) -> bool:
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        return not self._token or (
            scheme.lower() == "bearer"
            and secrets.compare_digest(given.encode("latin-1"), self._token.encode())
        )

    def check_host(self, request: Request) -> None:
        """A site that points its own name at 127.0.0.1 (DNS rebinding) still sends that name as the Host."""
        if self._token:
            return
        with suppress(ValueError):
            name = urlsplit(f"//{request.headers.get('host', '')}").hostname or ""
            if name in ("localhost", self._host) or ip_address(name).is_loopback:
                return
        raise HTTPException(403, "without a token the dashboard answers only to localhost: set web.token")


def _from_another_site(request: Request) -> bool:
    own = f"http://{request.headers['host']}"
    fetched_by = request.headers.get("sec-fetch-site", "none")
    return request.headers.get("origin", own) != own or fetched_by not in ("none", "same-origin")

"""Requests whose failures can be shown: a URL's path, query and password may all be secret."""

from collections.abc import Mapping
from pathlib import Path

import httpx

from twin.errors import InputError
from twin.outputs.sink import DeliveryError, RejectedError
from twin.wire.mqtt import tls_context

TIMEOUT_S = 10.0
_NEVER_ACCEPTED = (400, 413, 415, 422)


class Endpoint:
    def __init__(self, url: str, token: str | None = None, ca_file: Path | None = None) -> None:
        try:
            self.url = httpx.URL(url)
            usable = self.url.scheme in ("http", "https") and self.url.host and (self.url.port or 0) < 2**16
        except (httpx.InvalidURL, ValueError):
            usable = False
        if not usable:
            raise InputError("the URL must look like http://host/path or https://host/path")
        if token and not (token.isascii() and token.isprintable()):
            raise InputError("the token holds characters that an HTTP header cannot carry")
        headers = {"User-Agent": "twin"} | ({"Authorization": f"Bearer {token}"} if token else {})
        self._client = httpx.Client(headers=headers, timeout=TIMEOUT_S, verify=tls_context(ca_file))

    def post_json(self, body: bytes, headers: Mapping[str, str] | None = None) -> None:
        headers = {"Content-Type": "application/json", **(headers or {})}
        try:
            # Streaming leaves the answer's body unread, whatever its size.
            with self._client.stream("POST", self.url, content=body, headers=headers) as response:
                status = response.status_code
        except httpx.ConnectError as error:
            raise DeliveryError(f"cannot connect: {error}") from None
        except (httpx.HTTPError, UnicodeError) as error:
            raise DeliveryError(f"no answer ({type(error).__name__})") from None
        if not 200 <= status < 300:
            failure = RejectedError if status in _NEVER_ACCEPTED else DeliveryError
            raise failure(f"it answered {status} {httpx.codes.get_reason_phrase(status)}")

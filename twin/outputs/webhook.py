"""Notices as JSON over HTTP."""

import hmac
from dataclasses import dataclass, field

from twin.outputs.http import Endpoint

SIGNATURE_HEADER = "X-Twin-Signature"


@dataclass(frozen=True)
class Webhook:
    endpoint: Endpoint
    secret: str | None = field(default=None, repr=False)

    def send(self, body: bytes) -> None:
        headers = {}
        if self.secret:
            headers[SIGNATURE_HEADER] = "sha256=" + hmac.digest(self.secret.encode(), body, "sha256").hex()
        self.endpoint.post_json(body, headers)

"""The contract between the outbox and a destination."""

from typing import Protocol


class DeliveryError(OSError):
    """The body did not arrive, and may later. The message is shown to users, so it holds no secret."""


class RejectedError(DeliveryError):
    """The destination is up but will never take this body."""


class Sink(Protocol):
    def send(self, body: bytes) -> None:
        """Return only once the destination has it; else raise a DeliveryError."""

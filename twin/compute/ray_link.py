"""The one way to a Ray cluster. We only ever join one that the user has started."""

import logging
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

from twin.errors import InputError

ANSWER_S = 5.0


@contextmanager
def connected(address: str) -> Iterator[Any]:
    """Yields the module `ray`. `address` is the head's HOST:PORT, or `auto` for this machine's cluster.

    A connection that the program has already is used, and left open.
    """
    try:
        import ray
    except ImportError:
        raise InputError("a cluster needs Ray: install the extra, as in pip install 'twin[ray]'") from None
    if ray.is_initialized():
        yield ray
        return
    try:
        if address != "auto":
            _knock(address)
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (OSError, RuntimeError) as error:
        raise InputError(f"cannot join a Ray cluster at {address}: {error}") from None
    try:
        yield ray
    finally:
        ray.shutdown()


def _knock(address: str) -> None:
    """Ray itself would go on trying for minutes."""
    try:
        parts = urlsplit(address if "://" in address else f"//{address}")
        host, port = parts.hostname, parts.port
    except ValueError:
        host = port = None
    if not (host and port):
        raise InputError(f"a Ray address looks like HOST:6379, or is auto; not {address!r}")
    socket.create_connection((host, port), ANSWER_S).close()

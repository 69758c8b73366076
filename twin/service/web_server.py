"""The dashboard's socket and server."""

import errno
import ipaddress
import logging
import socket
from typing import Any

import uvicorn

from twin.errors import InputError
from twin.service.secret import reveal
from twin.service.settings import WebSettings

DEFAULT_PORT = 8350

_log = logging.getLogger(__name__)


class WebServer:
    """It holds its port from construction on, so that a refusal comes before anything has started."""

    def __init__(self, settings: WebSettings) -> None:
        self.host, self.token = settings.host, reveal(settings.token) or None
        try:
            family, *_, address = socket.getaddrinfo(self.host, 0, type=socket.SOCK_STREAM)[0]
        except (OSError, UnicodeError):
            raise InputError(f"the host {self.host!r} is not an address of this machine") from None
        if not (self.token or ipaddress.ip_address(address[0]).is_loopback):
            raise InputError(f"the host {self.host} can be reached from other machines, so it needs a token")
        self._socket = _listen(family, str(address[0]), settings.port)
        shown = f"[{self.host}]" if ":" in self.host else self.host
        self.url = f"http://{shown}:{self._socket.getsockname()[1]}"
        self._server: uvicorn.Server | None = None

    def load(self, app: Any) -> None:
        # Its access log would show tokens; its warnings are about other people's requests.
        logging.getLogger("uvicorn.error").setLevel(logging.ERROR)
        self._server = uvicorn.Server(
            uvicorn.Config(
                app,
                log_config=None,
                access_log=False,
                lifespan="off",
                ws="none",
                server_header=False,
                timeout_graceful_shutdown=1,
            )
        )

    def serve(self) -> None:
        assert self._server
        self._server.run([self._socket])

    def stop(self) -> None:
        if self._server:
            self._server.should_exit = True

    def close(self) -> None:
        self._socket.close()


def _listen(family: socket.AddressFamily, address: str, port: int | None) -> socket.socket:
    wanted = DEFAULT_PORT if port is None else port
    try:
        listening = socket.create_server((address, wanted), family=family)
    except OSError as error:
        if error.errno != errno.EADDRINUSE:
            raise InputError(f"cannot listen on {address}, port {wanted}: {error.strerror}") from None
        if port is not None:
            raise InputError(f"port {port} is in use; stop what uses it, or choose another") from None
        _log.warning("port %d is in use, so the dashboard takes another", wanted)
        return _listen(family, address, 0)
    listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listening

import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from tests.support import require
from tests.views.influxd import Influxd


@pytest.fixture(scope="session")
def influxd(tmp_path_factory):
    require(shutil.which("influxd"), "influxd is not installed")
    with Influxd(tmp_path_factory.mktemp("influxd")) as server:
        yield server


@pytest.fixture
def stub():
    """A web server that records requests, and replies with `stub.answer(request) -> (status, text)`."""
    state = SimpleNamespace(requests=[], answer=lambda request: (204, ""), content_type="application/json")

    class Handler(BaseHTTPRequestHandler):
        def reply(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            request = SimpleNamespace(method=self.command, path=self.path, headers=self.headers, body=body)
            state.requests.append(request)
            status, text = state.answer(request)
            self.send_response(status)
            self.send_header("Content-Type", state.content_type)
            self.send_header("Content-Length", str(len(text.encode())))
            self.end_headers()
            self.wfile.write(text.encode())

        do_GET = do_POST = do_PUT = reply

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        state.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        yield state
        server.shutdown()

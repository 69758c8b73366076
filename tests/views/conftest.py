import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from simulators.rod import RodRun
from tests.support import require, wait_until
from tests.views.made_up import AWKWARD_NAMES
from tests.views.plant import chromium, running_plant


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


@pytest.fixture(scope="module")
def plant(tmp_path_factory, rod_model_path):
    """`broken` has a damage alarm with saved telemetry, `sound` is healthy, and the others are silent."""
    names = [*AWKWARD_NAMES, "sound", "broken"]
    with running_plant(tmp_path_factory.mktemp("store"), rod_model_path, names) as running:
        running.publish("sound", RodRun(seed=1), 6)
        running.publish("broken", RodRun(seed=1, damage=20, onset_s=6), 16)
        wait_until(lambda: any(alarm.telemetry for alarm in running.desk.alarms("broken")))
        yield running


@pytest.fixture(scope="module")
def browser():
    require(shutil.which("chromium"), "chromium is not installed")
    with chromium() as started:
        yield started


@pytest.fixture
def page(browser):
    """Fails the test on a script error, or on a request to anywhere but this machine."""
    with browser.new_context(viewport={"width": 1400, "height": 1200}) as context:
        context.set_default_timeout(60_000)
        expect.set_options(timeout=60_000)
        opened, errors, urls = context.new_page(), [], []
        opened.on("pageerror", errors.append)
        opened.on("request", lambda request: urls.append(request.url))
        yield opened
    assert not errors
    assert all(url.startswith(("http://127.0.0.1:", "data:", "file:")) for url in urls)

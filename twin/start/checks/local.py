"""The store and the dashboard's port."""

import os
import secrets
import shutil
import sqlite3
import tempfile
import threading
from contextlib import closing
from pathlib import Path

import httpx
from filelock import FileLock, Timeout
from starlette.responses import PlainTextResponse

from twin.alarms.journal import FILE_NAME, FORMAT_VERSION, Journal
from twin.errors import InputError
from twin.service.config import Config
from twin.service.secret import reveal
from twin.service.web_server import WebServer
from twin.start.checks.result import Result, reason

ANSWER_S = 5.0


def is_monitored(store: Path) -> bool:
    """A monitor that starts at this moment waits for the lock longer than it is held here."""
    try:
        if (path := store / "monitor.lock").exists():
            with FileLock(path, timeout=0):
                pass
    except Timeout:
        return True
    except OSError:
        pass
    return False


def check_store(config: Config, monitored: bool) -> list[Result]:
    """It writes a journal of its own: opening the real one would upgrade it under an older monitor."""
    store = config.store.path
    try:
        nearest = next(folder for folder in (store, *store.parents) if folder.exists())
        with (
            tempfile.TemporaryDirectory(prefix=".check-", dir=nearest) as folder,
            closing(Journal(Path(folder))) as journal,
        ):
            journal.run("UPDATE identity SET client_id = ?", word := secrets.token_hex(8))
            if journal.value("SELECT client_id FROM identity") != word:
                raise OSError("it gave back something else")
        if (real := store / FILE_NAME).exists():
            _check_journal(real)
    except (InputError, OSError, sqlite3.Error) as error:
        fix = "set store.path to a folder on a local disk that this user may write"
        return [Result("store", "failed", f"{store}: {reason(error)}", fix)]
    free_mb = shutil.disk_usage(nearest).free / 1e6
    detail = f"wrote to and read from {store}, which has {free_mb:,.0f} MB free"
    detail += "; a monitor is running on it" * monitored
    if free_mb < config.store.backlog_mb:
        return [Result("store", "warning", detail, "free some space, or lower store.backlog_mb")]
    return [Result("store", "ok", detail)]


def _check_journal(path: Path) -> None:
    if not os.access(path, os.R_OK | os.W_OK):
        raise InputError(f"this user may not write its {FILE_NAME}")
    with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", ANSWER_S, uri=True)) as connection:
        if (version := connection.execute("PRAGMA user_version").fetchone()[0]) > FORMAT_VERSION:
            raise InputError(f"it has format {version}, from a newer release of twin")
        connection.execute("SELECT count(*) FROM sqlite_master").fetchone()


def check_web(config: Config, monitored: bool) -> list[Result]:
    web = config.web
    try:
        try:
            server = WebServer(web.model_copy(update={"port": 0}) if monitored and not web.port else web)
        except InputError as error:
            if not (monitored and "is in use" in str(error)):
                raise
            return [_ask_the_monitor(config)]
        with closing(server):
            server.load(PlainTextResponse(word := secrets.token_hex(8)))
            (thread := threading.Thread(target=server.serve, daemon=True)).start()
            try:
                if httpx.get(server.url, timeout=ANSWER_S, trust_env=False).text != word:
                    raise InputError(f"something else answers at {server.url}")
            finally:
                server.stop()
                thread.join(ANSWER_S)
    except (InputError, httpx.HTTPError) as error:
        return [Result("web", "failed", reason(error), "change host, port or token under [web]")]
    return [Result("web", "ok", f"served a page at {server.url} and read it")]


def _ask_the_monitor(config: Config) -> Result:
    web, token = config.web, reveal(config.web.token)
    url = httpx.URL(scheme="http", host=web.host, port=web.port, path="/metrics")
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    if "twin_up" not in httpx.get(url, headers=headers, timeout=ANSWER_S, trust_env=False).text:
        raise InputError(f"port {web.port} is in use, and does not answer as this monitor")
    return Result("web", "ok", f"the running monitor answers on port {web.port}")

"""An MQTT broker inside this process, for the demo only: it stores nothing and asks for no password."""

import asyncio
import logging
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager
from functools import partial
from threading import Thread
from typing import Any, TypeVar

from amqtt.broker import Broker

CONFIG = {
    "listeners": {"default": {"type": "external"}},
    "plugins": {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}},
}
_Result = TypeVar("_Result")


@contextmanager
def embedded_broker() -> Iterator[str]:
    """Serves on a free port of the loopback address, and gives its URL."""
    for name in ("amqtt", "transitions"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    loop = asyncio.new_event_loop()
    thread = Thread(target=loop.run_forever, name="demo broker", daemon=True)
    thread.start()

    def run(work: Coroutine[Any, Any, _Result]) -> _Result:
        return asyncio.run_coroutine_threadsafe(work, loop).result()

    broker, server = run(_start())
    try:
        yield f"mqtt://127.0.0.1:{server.sockets[0].getsockname()[1]}"
    finally:
        run(_stop(broker, server))
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


async def _start() -> tuple[Broker, asyncio.Server]:
    broker = Broker(CONFIG)
    await broker.start()
    serve = partial(broker.stream_connected, listener_name="default")
    return broker, await asyncio.start_server(serve, "127.0.0.1", 0)


async def _stop(broker: Broker, server: asyncio.Server) -> None:
    server.close()
    await broker.shutdown()
    left = asyncio.all_tasks() - {asyncio.current_task()}
    for task in left:
        task.cancel()
    await asyncio.gather(*left, return_exceptions=True)

"""Runs the HTTP server and the links on one event loop, until a signal stops them."""

import asyncio
import logging
import os
import signal
import time
from collections.abc import Callable, Mapping
from functools import partial
from importlib.metadata import version

from aiohttp import web
from aiohttp.http import HttpProcessingError

from runtime.errors import InputError
from runtime.gateway.links import Link
from runtime.gateway.stream import Message, Stream
from runtime.gateway.web import Site
from runtime.recommender import Recommender

FINISH_REQUESTS_S = 3


def status(recommender: Recommender, links: Mapping[str, Link], started: float) -> Message:
    bundle = recommender.bundle
    answer = {
        "ok": True,
        "version": version("cars-edge"),
        "uptime_s": round(time.monotonic() - started),
        "bundle": {name: bundle.manifest.get(name) for name in ("model", "stamp", "items", "scale")}
        | {"readings": sorted(bundle.context.names)},
        **{name: link.status() for name, link in links.items()},
    }
    if refused := recommender.update_error:
        answer["warning"] = f"The earlier bundle is still in use. {refused}"
    return answer


def _is_our_fault(record: logging.LogRecord) -> bool:
    """A malformed request gets its 400. Its traceback would quote its headers, which may hold the token."""
    return not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError))


async def serve(
    recommender: Recommender,
    stream: Stream,
    links: Mapping[str, Link],
    *,
    host: str,
    port: int,
    token: str | None,
    announce: Callable[[str], None],
) -> None:
    stop, loop = asyncio.Event(), asyncio.get_running_loop()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: loop.call_soon_threadsafe(stop.set))  # the loop's own way is not on Windows

    site = Site(stream, partial(status, recommender, links, time.monotonic()), token)
    logging.getLogger("aiohttp.server").addFilter(_is_our_fault)
    server = web.Server(site.handle, access_log=None, auto_decompress=False)
    runner = web.ServerRunner(server, shutdown_timeout=FINISH_REQUESTS_S)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host, port).start()
        except OSError as error:
            cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
            raise InputError(f"Cannot listen on {host}, port {port}: {cause}.") from None
        announce(f"http://{f'[{host}]' if ':' in host else host}:{runner.addresses[0][1]}/")
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(link.run()) for link in links.values()]
            await stop.wait()
            for task in tasks:
                task.cancel()
    finally:
        await runner.cleanup()

"""The sandbox as a local HTTP server."""

import asyncio
import re
import socket
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from threading import Thread

from aiohttp import web

from cachescope.model.body import encode
from cachescope.sandbox.provider import Reply, Sandbox, rejected

Listener = Callable[[str, Reply], None]
"""Told of each call to a model: its path, and the reply."""

_LARGEST_BODY = 256 << 20
_COUNTING = re.compile(r"/count_tokens$|/input_tokens$")
_BINARY_STREAMS = ("/converse-stream", "/invoke-with-response-stream")


def make_app(sandbox: Sandbox, listener: Listener | None = None) -> web.Application:
    async def handle(request: web.Request) -> web.StreamResponse:
        reply = await asyncio.to_thread(_reply, sandbox, request, await request.read())
        if listener and request.method == "POST" and not _COUNTING.search(request.path):
            listener(request.path, reply)
        if reply.usage:
            await asyncio.sleep(sandbox.latency)
        if reply.events is None:
            body = encode(reply.body)
            return web.Response(body=body, status=reply.status, headers=reply.headers, content_type="application/json")
        response = web.StreamResponse(headers=reply.headers | {"content-type": "text/event-stream"})
        await response.prepare(request)
        for event in reply.events:
            await response.write(event.encode())
        return response

    app = web.Application(client_max_size=_LARGEST_BODY)
    app.router.add_route("*", "/{path:.*}", handle)
    return app


def _reply(sandbox: Sandbox, request: web.Request, body: bytes) -> Reply:
    if "Upgrade" in request.headers and request.method == "GET":  # on this status, Codex falls back to HTTP at once
        return rejected(426, "The sandbox does not speak WebSocket.")
    if request.method != "POST":
        return rejected(404, "This is the cachescope sandbox. It answers POST requests to a model.")
    if request.path.endswith(_BINARY_STREAMS):
        return rejected(400, "The sandbox does not speak Bedrock's binary event stream. Call it without streaming.")
    if not _COUNTING.search(request.path):
        # With no host in the URL, each model gets the rules of its maker's own API.
        return sandbox.call("/" + request.path_qs.lstrip("/"), body, request.headers)
    try:
        return Reply(200, {"input_tokens": sandbox.count(_COUNTING.sub("", request.path), body)})
    except ValueError as error:
        return rejected(400, f"The request body is not valid: {error}")


@contextmanager
def serving(sandbox: Sandbox | None = None, *, port: int = 0, listener: Listener | None = None) -> Iterator[str]:
    """Serves on loopback from a thread, and gives the base URL. Port 0 is any free one. Raises OSError."""
    app = make_app(sandbox or Sandbox(), listener)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1, handler_cancellation=True)
    with socket.create_server(("127.0.0.1", port)) as listening, closing(asyncio.new_event_loop()) as loop:
        thread = Thread(target=loop.run_forever, name="sandbox", daemon=True)
        thread.start()
        try:
            asyncio.run_coroutine_threadsafe(_start(runner, listening), loop).result()
            yield f"http://127.0.0.1:{listening.getsockname()[1]}"
        finally:
            asyncio.run_coroutine_threadsafe(runner.cleanup(), loop).result()
            loop.call_soon_threadsafe(loop.stop)
            thread.join()


async def _start(runner: web.AppRunner, listening: socket.socket) -> None:
    await runner.setup()
    await web.SockSite(runner, listening).start()

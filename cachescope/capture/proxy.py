"""The recording proxy: a server in a thread, with a clerk in another."""

import asyncio
import logging
import os
import socket
import ssl
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, closing, contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from threading import Thread

from aiohttp import TCPConnector, web

from cachescope.capture import outbound
from cachescope.capture.flight import Flight
from cachescope.capture.guard import refusal
from cachescope.capture.recording import Clerk, Recording, Tell, tell_stderr
from cachescope.capture.relay import UPSTREAM_FAILURES, drop_default_headers, error_body, explain, relay
from cachescope.capture.routes import Routes
from cachescope.capture.websocket import is_upgrade, relay_websocket
from cachescope.logs.writer import LogWriter
from cachescope.model.exchange import LogError

_KEEP_ALIVE = 86_400  # longer than any client's pool, which would otherwise send a call down a dead connection


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=socket.SOMAXCONN)
    except OSError as error:
        reason = os.strerror(error.errno).lower() if error.errno and error.errno > 0 else "no such address"
        raise LogError(f"Cannot listen on {host}:{port}: {reason}.") from error


@dataclass(frozen=True)
class Proxy:
    listening: socket.socket
    routes: Routes
    writer: LogWriter
    host: str = "127.0.0.1"
    """The interface, as the user named it."""
    ca_file: Path | None = None
    tags: Mapping[str, str] = field(default_factory=dict)

    @cached_property
    def url(self) -> str:
        host, port = self.listening.getsockname()[:2]
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
        return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"

    @contextmanager
    def serving(self, tell: Tell = tell_stderr, watch: Callable[[Flight], None] | None = None) -> Iterator[Recording]:
        """On the way out, calls that are under way are cut and logged, and everything reaches the disk."""
        recording, trust = Recording(self.writer, self.tags, tell), outbound.trust(self.ca_file)
        with self.listening, closing(Clerk(recording, watch)) as clerk, closing(asyncio.new_event_loop()) as loop:
            for warning in self.routes.warnings:
                clerk.warn(warning)
            running = AsyncExitStack()
            loop.run_until_complete(running.enter_async_context(self._server(clerk, trust)))
            thread = Thread(target=loop.run_forever, name="proxy", daemon=True)
            thread.start()
            try:
                yield recording
            finally:
                loop.call_soon_threadsafe(loop.stop)
                thread.join()
                loop.run_until_complete(running.aclose())

    @asynccontextmanager
    async def _server(self, clerk: Clerk, trust: ssl.SSLContext) -> AsyncIterator[None]:
        stopping = False

        async def handle(request: web.Request) -> web.StreamResponse:
            if reason := refusal(request.headers, self.host):
                clerk.warn(f"Refused a request: {reason}.")
                return _error(403, reason)
            if not (route := self.routes.resolve(request.raw_path)):
                bases = ", ".join(f"/{name}" for name in self.routes.named) or "/"
                clerk.warn(f"A request had no route. Its path must begin with one of {bases}.")
                return _error(404, f"the path must begin with one of {bases}")
            upstream, url = route
            if is_upgrade(request):
                try:
                    return await relay_websocket(request, connector, upstream.base, url, clerk.add)
                except UPSTREAM_FAILURES as error:
                    return _error(502, explain(error, upstream.base))
            flight = Flight(request.method, url, request.headers)
            try:
                return await relay(request, client, upstream.base, flight)
            finally:
                flight.end("the proxy was stopped" if stopping else "the client hung up")
                clerk.add(flight)

        app = web.Application()
        app.router.add_route("*", r"/{path:[\s\S]*}", handle)
        app.on_response_prepare.append(drop_default_headers)
        runner = web.AppRunner(
            app,
            access_log=None,
            logger=_complaints(clerk),
            auto_decompress=False,
            handler_cancellation=True,
            keepalive_timeout=_KEEP_ALIVE,
            max_line_size=outbound.HEADER_BYTES,
            max_field_size=outbound.HEADER_BYTES,
            shutdown_timeout=0.05,
        )
        async with TCPConnector(limit=0, ssl=trust) as connector, outbound.session(connector) as client:
            await runner.setup()
            await web.SockSite(runner, self.listening, backlog=socket.SOMAXCONN).start()
            try:
                yield
            finally:
                stopping = True
                await runner.cleanup()


def _complaints(clerk: Clerk) -> logging.Logger:
    """aiohttp's own would print a traceback that quotes the request, keys and all."""

    def tell(entry: logging.LogRecord) -> bool:
        error = entry.exc_info and entry.exc_info[0]
        clerk.warn(f"A request could not be handled{f' ({error.__name__})' if error else ''}.")
        return False

    logger = logging.Logger("proxy", logging.WARNING)
    logger.addFilter(tell)
    return logger


def _error(status: int, message: str) -> web.Response:
    return web.Response(status=status, body=error_body(message), content_type="application/json")

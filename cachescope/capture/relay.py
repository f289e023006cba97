"""One HTTP request, passed on byte for byte while a copy is kept."""

import asyncio
import os
from collections.abc import AsyncIterator

from aiohttp import (
    ClientConnectorCertificateError,
    ClientError,
    ClientHttpProxyError,
    ClientSession,
    ClientSSLError,
    web,
)
from multidict import CIMultiDict
from yarl import URL

from cachescope.capture.flight import Flight
from cachescope.capture.outbound import next_proxy, onward
from cachescope.model.body import encode

UPSTREAM_FAILURES = (ClientError, OSError, ValueError)

_DEFAULT_HEADERS = ("Content-Type", "Date", "Server")


class Relayed(web.StreamResponse):
    """The upstream's response."""

    def __init__(self, status: int, reason: str | None, headers: CIMultiDict[str]) -> None:
        super().__init__(status=status, reason=reason, headers=headers)
        self.absent = [name for name in _DEFAULT_HEADERS if name not in headers]


async def drop_default_headers(_: web.Request, response: web.StreamResponse) -> None:
    for name in response.absent if isinstance(response, Relayed) else ():
        response.headers.pop(name, None)


def error_body(message: str) -> bytes:
    """In a form that every SDK can show."""
    return encode({"type": "error", "error": {"type": "proxy_error", "message": f"cachescope proxy: {message}"}})


def explain(error: Exception, base: URL) -> str:
    """Not the error's own text where that could hold a URL, and with it a key."""
    if isinstance(error, ClientConnectorCertificateError):
        return f"the certificate of {base.host} is not trusted (give its authority with --ca)"
    if isinstance(error, ClientHttpProxyError):
        return f"the proxy in HTTPS_PROXY answered {error.status} for {base.host}"
    number = error.errno if isinstance(error, OSError) and not isinstance(error, ClientSSLError) else None
    reason = os.strerror(number).lower() if number and number > 0 else type(error).__name__
    return f"the connection to {base.host_port_subcomponent} failed ({reason})"


async def relay(request: web.Request, client: ClientSession, base: URL, flight: Flight) -> web.StreamResponse:
    # Uploads and downloads can be huge, and are never calls to a model.
    keep = flight.is_to_a_model() or (request.method == "POST" and request.content_type.endswith("json"))
    upload = _Upload(request, flight.sent if keep else None)
    response: web.StreamResponse | None = None
    try:
        async with client.request(
            request.method,
            URL(flight.url, encoded=True),
            headers=onward(request.headers, base),
            data=upload.body(),
            allow_redirects=False,
            proxy=next_proxy(base),
        ) as answer:
            flight.answer(answer.status, answer.headers)
            response = Relayed(answer.status, answer.reason, onward(answer.headers))
            await response.prepare(request)
            async for chunk in answer.content.iter_any():
                if keep:
                    flight.receive(chunk)
                if answer.content.at_eof():
                    flight.end()
                    await response.write_eof(chunk)
                else:
                    await response.write(chunk)
        flight.end()
        await response.write_eof()
    except UPSTREAM_FAILURES as error:
        connection = request.transport
        if connection is None or connection.is_closing():
            return web.Response() if response is None else response
        reason = explain(error, base)
        if response is not None:
            flight.end(reason)
            connection.close()  # a stream that broke must not look complete
            return response
        response = web.Response(status=502, body=error_body(reason), content_type="application/json")
        flight.answer(502, response.headers)
        flight.receive(error_body(reason))
        flight.end(reason)
    await upload.finish()
    return response


class _Upload:
    """The request's body as it arrives."""

    def __init__(self, request: web.Request, copy: list[bytes] | None) -> None:
        self._request, self._copy = request, copy
        self._reading = asyncio.Lock()

    def body(self) -> bytes | AsyncIterator[bytes] | None:
        request = self._request
        if not request.body_exists:
            return None
        if request.content.is_eof() and request.content_length:  # it is all here, so it can go with the headers
            return self._kept(request.content.read_nowait())
        return self._chunks()

    async def finish(self) -> None:
        """An upstream can fail or answer before it has read everything, and the log still wants the prompt."""
        if self._copy is not None and not self._request.content.at_eof():
            async for _ in self._chunks():
                pass

    async def _chunks(self) -> AsyncIterator[bytes]:
        while chunk := await self._next():
            yield chunk

    async def _next(self) -> bytes:
        async with self._reading:
            return self._kept(await self._request.content.readany())

    def _kept(self, chunk: bytes) -> bytes:
        if self._copy is not None:
            self._copy.append(chunk)
        return chunk

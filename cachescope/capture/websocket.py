"""A WebSocket, passed on message for message. Each turn of OpenAI's Responses API on it is one exchange."""

import asyncio
from collections import defaultdict, deque
from collections.abc import Callable, Mapping
from contextlib import suppress

import msgspec
from aiohttp import (
    BaseConnector,
    ClientHandlerType,
    ClientRequest,
    ClientResponse,
    ClientWebSocketResponse,
    WSCloseCode,
    WSMsgType,
    web,
)
from yarl import URL

from cachescope.capture.flight import Flight
from cachescope.capture.outbound import next_proxy, onward, session
from cachescope.logs.wire import LAST_EVENTS
from cachescope.model.body import decode

_Socket = web.WebSocketResponse | ClientWebSocketResponse
_RELAYED = (WSMsgType.TEXT, WSMsgType.BINARY, WSMsgType.PING, WSMsgType.PONG)


class _Event(msgspec.Struct):
    type: str = ""
    stream_id: str | None = None


_events = msgspec.json.Decoder(_Event)


class _DeclinedError(Exception):
    """The upstream answered with plain HTTP. A client may need to see that: on 426, Codex falls back at once."""

    def __init__(self, response: web.Response) -> None:
        self.response = response


def is_upgrade(request: web.Request) -> bool:
    return request.method == "GET" and request.headers.get("Upgrade", "").lower() == "websocket"


async def relay_websocket(
    request: web.Request, connector: BaseConnector, base: URL, url: str, record: Callable[[Flight], None]
) -> web.StreamResponse:
    greeting: list[ClientResponse] = []

    async def handshake(sent: ClientRequest, send: ClientHandlerType) -> ClientResponse:
        greeting.append(answer := await send(sent))
        if answer.status != 101:
            raise _DeclinedError(
                web.Response(status=answer.status, headers=onward(answer.headers), body=await answer.read())
            )
        return answer

    protocols = request.headers.get("Sec-WebSocket-Protocol", "").replace(",", " ").split()
    try:
        async with (
            session(connector, handshake) as client,
            client.ws_connect(
                URL(url, encoded=True),
                headers=onward(request.headers, base),
                protocols=protocols,
                proxy=next_proxy(base),
                autoclose=False,
                autoping=False,
                max_msg_size=0,
            ) as far,
        ):
            chosen = [far.protocol] if far.protocol else []
            near = web.WebSocketResponse(
                protocols=chosen, autoclose=False, autoping=False, max_msg_size=0, compress=False
            )
            near.headers.extend(onward(greeting[0].headers))
            await near.prepare(request)
            turns = _Turns(url, request.headers, greeting[0].headers, record)
            try:
                await asyncio.gather(_pump(near, far, turns.asked), _pump(far, near, turns.answered))
            finally:
                turns.close()
            return near
    except _DeclinedError as declined:
        return declined.response


async def _pump(source: _Socket, sink: _Socket, watch: Callable[[bytes], None]) -> None:
    with suppress(ConnectionError):
        while (message := await source.receive()).type in _RELAYED:
            data = message.data.encode() if isinstance(message.data, str) else bytes(message.data)
            if message.type is WSMsgType.TEXT:
                watch(data)
            await sink.send_frame(data, message.type)
        if message.type is WSMsgType.CLOSING:  # the other pump is closing both
            return
        if message.type is WSMsgType.CLOSE:
            for end in (sink, source):
                await end.close(code=message.data or WSCloseCode.OK, message=(message.extra or "").encode())
    await sink.close(code=WSCloseCode.INTERNAL_ERROR)


class _Turns:
    """Pairs each `response.create` with its events. Lanes interleave, and each answers in the order it was asked."""

    def __init__(
        self, url: str, headers: Mapping[str, str], greeting: Mapping[str, str], record: Callable[[Flight], None]
    ) -> None:
        self._url, self._headers, self._greeting, self._record = url, headers, greeting, record
        self._lanes: dict[str | None, deque[Flight]] = defaultdict(deque)

    def asked(self, data: bytes) -> None:
        if (event := _event(data)).type == "response.create":
            flight = Flight("WEBSOCKET", self._url, self._headers, [data])
            if flight.is_to_a_model():
                self._lanes[event.stream_id].append(flight)

    def answered(self, data: bytes) -> None:
        if not any(self._lanes.values()):
            return
        event = _event(data)
        if event.type and (lane := self._lanes.get(event.stream_id)):
            flight = lane[0]
            if not flight.received:
                flight.answer(101, self._greeting)
            flight.receive(b"data: " + data.replace(b"\n", b"").replace(b"\r", b"") + b"\n\n")
            if event.type in LAST_EVENTS:
                flight.end()
                self._record(lane.popleft())

    def close(self) -> None:
        for lane in self._lanes.values():
            while lane:
                lane[0].end("the WebSocket closed first")
                self._record(lane.popleft())


def _event(data: bytes) -> _Event:
    try:
        return decode(data, _events)
    except (ValueError, RecursionError):
        return _Event()

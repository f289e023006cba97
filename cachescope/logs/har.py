"""HTTP archives, from browsers, mitmproxy, Proxyman, Charles and Polly.JS."""

from base64 import b64decode
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct, field
from msgspec.structs import replace

from cachescope.logs import wire
from cachescope.logs.call import NOT_A_CALL, Call, Row, body_in
from cachescope.logs.times import moment, shifted
from cachescope.model.body import decode, encode, parse

_BEFORE_FIRST_BYTE = ("blocked", "dns", "connect", "send", "wait")


class _Content(Struct):
    text: str | None = None
    encoding: str | None = None


class _Message(Struct):
    method: str = "POST"
    url: str = ""
    status: int | None = None
    headers: Any = None
    content: _Content | None = None
    posted: _Content | None = field(default=None, name="postData")


class _Frame(Struct):
    type: str = ""
    time: float | None = None
    data: str = ""


class _Entry(Struct):
    request: _Message
    response: _Message | None = None
    started: float | str | None = field(default=None, name="startedDateTime")
    time: float | None = None
    timings: dict[str, Any] | None = None
    frames: list[_Frame] | None = field(default=None, name="_webSocketMessages")


_decoder = msgspec.json.Decoder(_Entry, strict=False)


def recognises(row: Row) -> bool:
    return "startedDateTime" in row and "request" in row


def calls(data: bytes, row: Row, path: Path) -> Iterator[Call]:
    entry = decode(data, _decoder)
    request, response, started = entry.request, entry.response or _Message(), moment(entry.started)
    phases = [(entry.timings or {}).get(name) for name in _BEFORE_FIRST_BYTE]
    wait = sum(phase for phase in phases if isinstance(phase, int | float) and 0 < phase < 1e9)
    call = Call(
        request=None,
        url=request.url,
        method=request.method,
        headers=request.headers,
        status=response.status,
        response_headers=response.headers,
        started_at=started,
        # Polly.JS counts the whole call as waiting, which says nothing of when a stream began.
        first_byte_at=shifted(started, wait) if 0 < wait != entry.time else None,
        ended_at=shifted(started, entry.time if (entry.time or 0) > 0 else None),
    )
    if entry.frames:
        found = list(_over_socket(call, entry.frames))
        if not found:
            raise ValueError(NOT_A_CALL)
        yield from found
    else:
        yield wire.with_bodies(call, _bytes(request.posted), _bytes(response.content))


def _bytes(content: _Content | None) -> bytes | None:
    if content is None or not content.text:
        return None
    if content.encoding != "base64":
        return content.text.encode()
    try:
        chunks = parse(content.text) if content.text.startswith("[") else [content.text]  # Polly.JS keeps the chunks
        return b"".join(b64decode(chunk) for chunk in chunks)
    except (ValueError, TypeError):
        raise ValueError("a body is marked as base64 and is not") from None


def _over_socket(socket: Call, frames: list[_Frame]) -> Iterator[Call]:
    """The Responses API answers each `response.create` in turn."""
    waiting: deque[tuple[Call, list[Any]]] = deque()
    for frame in frames:
        event = body_in(frame.data) or {}
        if frame.type == "send" and event.get("type") == "response.create":
            call = replace(socket, request=event, method="WEBSOCKET", first_byte_at=None, ended_at=None)
            waiting.append((replace(call, started_at=moment(frame.time)), []))
        elif frame.type == "receive" and event and waiting:
            call, events = waiting[0]
            events.append(event)
            call.first_byte_at = call.first_byte_at or moment(frame.time)
            if event.get("type") in wire.LAST_EVENTS:
                waiting.popleft()
                yield replace(call, response=encode(events), ended_at=moment(frame.time))
    for call, events in waiting:
        yield replace(call, response=encode(events))

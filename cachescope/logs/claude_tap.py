"""claude-tap's records, and the shorter ones of `claude-tap export --format json`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import msgspec
from msgspec import Raw, Struct

from cachescope.logs.call import NULL, Call, Row, body_of, opening, row_of, value_of
from cachescope.logs.times import moment, shifted
from cachescope.model.body import decode, encode, split


class _Event(Struct):
    data: Raw = NULL


class _Message(Struct):
    method: str = "POST"
    path: str = ""
    status: int | None = None
    headers: Any = None
    body: Raw = NULL
    sse_events: list[_Event] = []


class _Record(Struct):
    timestamp: float | str | None = None
    """When the call ended."""
    duration_ms: float | None = None
    transport: str | None = None
    upstream_base_url: str | None = None
    request: _Message | None = None
    response: _Message | None = None


_decoder = msgspec.json.Decoder(_Record, strict=False)


def recognises(row: Row) -> bool:
    if not row.keys() >= {"timestamp", "turn", "duration_ms"}:
        return False
    request = row.get("request", NULL)
    return "messages" in row or (opening(request) == b"{" and "path" in row_of(request))


def calls(data: bytes, row: Row, path: Path) -> Iterator[Call]:
    record = decode(data, _decoder)
    ended = moment(record.timestamp)
    started = shifted(ended, -(record.duration_ms or 0))
    request, response = record.request, record.response or _Message()
    if request is None:
        body = split(encode({name: row[name] for name in ("model", "system", "tools", "messages") if name in row}))
        yield Call(request=body, response=row.get("response"), started_at=started, ended_at=ended)
        return
    if record.transport == "websocket" and opening(response.body) == b"{":
        # The duration counts from when the socket opened, and `created_at` is in whole seconds. Taking the end of
        # that second keeps a call from seeming to overlap the one before it.
        created = shifted(moment(value_of(row_of(response.body), "created_at")), 999)
        started = min(filter(None, (created, ended)), default=None)
    streamed = response.body == NULL and response.sse_events
    yield Call(
        request=body_of(request.body),
        response=encode([event.data for event in response.sse_events]) if streamed else response.body,
        url=_url(record.upstream_base_url or "", request.path),
        method=request.method,
        headers=request.headers,
        status=response.status,
        response_headers=response.headers,
        started_at=started,
        ended_at=ended,
    )


def _url(base: str, path: str) -> str:
    """An upstream with a path of its own stands in for the client's `/v1`."""
    base = base.rstrip("/")
    own = urlsplit(base).path
    if own and path.startswith(f"{own}/"):
        return base.removesuffix(own) + path
    return base + (path.removeprefix("/v1") if own.endswith(("/v1", "/codex")) else path)

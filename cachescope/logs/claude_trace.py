"""claude-trace: `.claude-trace/log-*.jsonl`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Raw, Struct

from cachescope.logs.call import NULL, Call, Row, body_of, opening, row_of
from cachescope.logs.times import moment
from cachescope.model.body import decode


class _Message(Struct):
    timestamp: float | str | None = None
    method: str = "POST"
    url: str = ""
    status_code: int | None = None
    headers: Any = None
    body: Raw = NULL
    body_raw: Raw = NULL


class _Pair(Struct):
    request: _Message
    response: _Message | None = None


_decoder = msgspec.json.Decoder(_Pair, strict=False)


def recognises(row: Row) -> bool:
    request = row.get("request", NULL)
    return "logged_at" in row and opening(request) == b"{" and row_of(request).keys() >= {"timestamp", "url"}


def calls(data: bytes, row: Row, path: Path) -> Iterator[Call]:
    pair = decode(data, _decoder)
    request, response = pair.request, pair.response or _Message()
    yield Call(
        request=body_of(request.body),
        response=response.body_raw if response.body == NULL else response.body,
        url=request.url,
        method=request.method,
        headers=request.headers,
        status=response.status_code,
        response_headers=response.headers,
        started_at=moment(request.timestamp),
        first_byte_at=moment(response.timestamp),  # `logged_at` is local time in early versions, so it is not used
    )

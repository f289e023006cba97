"""Logs that people write themselves: a request and perhaps its response, under any of the usual names."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from msgspec import Raw

from cachescope.logs.call import NULL, VERSION, Call, Row, body_of, opening, row_of, value_of
from cachescope.logs.times import moment
from cachescope.model.body import encode, parse

_REQUEST = ("request", "request_body", "requestBody", "req", "body", "params", "payload", "kwargs")
_RESPONSE = ("response", "response_body", "responseBody", "resp", "res", "completion", "result")
_STATUS = ("status", "status_code", "statusCode")
_STARTED = (
    *("started_at", "startedAt", "start_time", "startTime", "start", "request_time", "request_created_at", "sent_at"),
    *("timestamp", "@timestamp", "ts", "time", "created_at", "createdAt", "created", "datetime", "date", "at", "t"),
    *("logged_at", "asctime"),
)
_ENDED = ("ended_at", "endedAt", "end_time", "endTime", "end", "finished_at", "completed_at")
_MAY_BE_DURATIONS = ("time", "t")


def recognises(row: Row) -> bool:
    return _is_bare(row) or "request" in row or any(name in row and _holds_request(row[name]) for name in _REQUEST)


def calls(data: bytes, row: Row, path: Path) -> Iterator[Call]:
    yield _call(row)


def call(data: bytes) -> Call:
    """Raises ValueError."""
    return _call(row_of(data))


def _is_bare(row: Row) -> bool:
    if "messages" in row:
        return b'"role"' in bytes(row["messages"])
    if "contents" in row:
        return b'"parts"' in bytes(row["contents"]) or "model" in row
    return "input" in row and "model" in row


def _holds_request(json: Raw) -> bool:
    return opening(json) in b'{"' and _is_bare(row_of(encode(body_of(json) or {})))


def _call(row: Row) -> Call:
    version = value_of(row, "version")
    if isinstance(version, int) and version > VERSION:
        raise ValueError(f"log format version {version} needs a newer cachescope")
    if _is_bare(row) and "request" not in row:
        logged = (*_RESPONSE, *_STARTED, *_ENDED, "usage", "turn", "duration_ms")
        sent: Row = {"body": Raw(encode({name: json for name, json in row.items() if name not in logged}))}
    else:
        sent = _envelope(row, _REQUEST)
    answer = _envelope(row, _RESPONSE)
    if "usage" in row and not answer:
        answer = {"body": Raw(encode({"usage": row["usage"]}))}
    request, response = body_of(sent.get("body", NULL)), answer.get("body")
    cut = request is None and opening(sent.get("body", NULL)) == b'"'
    if request is None and (response is None or b"sage" not in bytes(response)):
        raise ValueError("the request body is cut short, or is not JSON" if cut else "it has no request body")
    status = value_of(answer, *_STATUS) or value_of(row, *_STATUS, "response_status")
    damage: Any = "cut" if cut else value_of(row, "damage")
    return Call(
        request=request,
        response=response,
        url=_text(value_of(sent, "url", "uri") or value_of(row, "url", "endpoint")) or "",
        method=_text(value_of(sent, "method") or value_of(row, "method")) or "POST",
        headers=value_of(sent, "headers") or value_of(row, "headers", "request_headers"),
        status=int(status) if str(status).isdecimal() or isinstance(status, float) else None,
        response_headers=value_of(answer, "headers") or value_of(row, "response_headers"),
        started_at=_time(row, _STARTED) or _time(sent, _STARTED),
        first_byte_at=_time(row, ("first_byte_at",)),
        ended_at=_time(row, _ENDED),
        tags=_labels(value_of(row, "tags")),
        caller=_text(value_of(row, "caller")),
        session=_text(value_of(row, "session")),
        damage=damage if damage in ("cut", "sorted") else None,
        clues=_labels(value_of(row, "clues")),
        simulated=value_of(row, "simulated") is True,
        vetted=True,
    )


def _envelope(row: Row, names: tuple[str, ...]) -> Row:
    """The request or the response as `{"body": ...}`, whether or not it was logged with its headers."""
    json = next((row[name] for name in names if name in row and row[name] != NULL), None)
    if json is None:
        return {}
    fields = row_of(json) if opening(json) == b"{" else {}
    if "body" in fields or (fields and fields.keys() <= {*_STATUS, "headers", "url", "method"}):
        return fields
    return {"body": json}


def _time(row: Row, names: tuple[str, ...]) -> float | None:
    for name in names:
        if name in row and opening(row[name]) not in b"{[tf":
            time = moment(parse(row[name]))
            if time is not None and (time > 1e8 or name not in _MAY_BE_DURATIONS):
                return time
    return None


def _text(value: Any) -> str | None:
    return value if isinstance(value, str) else None


def _labels(value: Any) -> dict[str, str]:
    pairs = value.items() if isinstance(value, dict) else ()
    return {name: _text(item) or encode(item).decode().strip('"') for name, item in pairs if item is not None}

"""Cassettes of vcrpy and of Ruby's VCR. `cassette_yaml` turns those in YAML into the JSON that is read here."""

from base64 import b64decode
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Raw, Struct

from cachescope.logs import wire
from cachescope.logs.call import NULL, Call, Row, opening, row_of
from cachescope.logs.headers import flatten
from cachescope.logs.times import moment
from cachescope.model.body import decode


class _Message(Struct):
    method: str = "POST"
    uri: str = ""
    status: Any = None
    status_code: int | None = None
    headers: Any = None
    body: Any = None
    content: Any = None
    parsed_body: Raw = NULL
    """pydantic-ai's serialiser stores a JSON body as YAML, which sorts its keys."""


class _Interaction(Struct):
    request: _Message
    response: _Message | None = None
    recorded_at: str | None = None


_decoder = msgspec.json.Decoder(_Interaction, strict=False)


def recognises(row: Row) -> bool:
    request = row.get("request", NULL)
    return (
        row.keys() <= {"request", "response", "recorded_at"}
        and opening(request) == b"{"
        and row_of(request).keys() >= {"uri", "method"}
    )


def calls(data: bytes, row: Row, path: Path) -> Iterator[Call]:
    interaction = decode(data, _decoder)
    request, response = interaction.request, interaction.response or _Message()
    status = response.status.get("code") if isinstance(response.status, dict) else response.status_code
    call = Call(
        request=None,
        url=request.uri,
        method=request.method,
        headers=_headers(request),
        status=status if isinstance(status, int) else None,
        response_headers=_headers(response),
        damage=None if request.parsed_body == NULL else "sorted",
    )
    with suppress(ValueError):  # the only clock in a cassette is the server's, and people scrub it
        call.started_at = moment(call.response_headers.get("date") or interaction.recorded_at)
    yield wire.with_bodies(call, _body(request), _body(response))


def _headers(message: _Message) -> dict[str, str]:
    pairs = message.headers.items() if isinstance(message.headers, dict) else ()
    return flatten({name: [*map(_bytes, value)] if isinstance(value, list) else value for name, value in pairs})


def _body(message: _Message) -> bytes:
    return _bytes(message.body or message.content) if message.parsed_body == NULL else bytes(message.parsed_body)


def _bytes(value: Any) -> bytes:
    match value:
        case {"base64_string": str(text)}:
            return b64decode(text)
        case {"string": inner}:
            return _bytes(inner)
    return b"" if value is None else str(value).encode()

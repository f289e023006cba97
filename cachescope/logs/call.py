"""What every reader of another format fills in, and how that becomes a record."""

import re
from collections.abc import Callable
from typing import Any, Literal

import msgspec
from msgspec import Raw, Struct

from cachescope.logs import headers
from cachescope.model.body import Body, Json, decode, encode, parse, split
from cachescope.model.exchange import Bodies, Exchange, Record

VERSION = 1
"""Of the native log."""
NULL = Raw(b"null")
NOT_A_CALL = "not a call to a model"

Row = dict[str, Raw]
"""A JSON object, split one level deep."""

_OPENING = re.compile(rb"\s*(.?)", re.DOTALL)
_row = msgspec.json.Decoder(Row)


class Call(Struct, kw_only=True):
    """A field means what it does in an Exchange, but secrets are still there."""

    request: Body | None
    response: Raw | bytes | None = None
    url: str = ""
    method: str = "POST"
    headers: Any = None
    """In any form that `headers.flatten` takes."""
    status: int | None = None
    response_headers: Any = None
    started_at: float | None = None
    first_byte_at: float | None = None
    ended_at: float | None = None
    tags: dict[str, str] = {}
    caller: str | None = None
    session: str | None = None
    damage: Literal["cut", "sorted"] | None = None
    clues: dict[str, str] = {}
    simulated: bool = False
    vetted: bool = False
    """The user chose which headers to log."""

    @property
    def bodies(self) -> Bodies:
        return Bodies(self.request, self.response)

    def record(self, source: str, number: int, load: Callable[[], Bodies]) -> Record:
        exchange = Exchange(
            source,
            number,
            load,
            headers.url(self.url),
            self.method.upper(),
            headers.of_request(headers.flatten(self.headers), vetted=self.vetted),
            self.status or None,
            headers.of_response(headers.flatten(self.response_headers), vetted=self.vetted),
            self.started_at,
            self.first_byte_at,
            self.ended_at,
            self.tags,
            self.caller,
            self.session,
            self.damage,
            self.clues,
            self.simulated,
        )
        if self.request is None and not self.session:
            exchange.session = exchange.place  # nothing says which call it follows, so it is compared with none
        return Record(exchange, self.bodies)


def opening(json: Raw | bytes) -> bytes:
    """The first character of a JSON text, which tells its type."""
    return _OPENING.match(json)[1]  # type: ignore[index]


def body_of(json: Raw | bytes) -> Body | None:
    """The object in a JSON text, or in a string that holds one. None if there is no whole object."""
    if opening(json) == b'"':
        return body_in(parse(json))
    return split(json) if opening(json) == b"{" else None


def body_in(text: str | bytes | None) -> Body | None:
    try:
        return split(text) if text else None
    except ValueError:
        return None


def row_of(json: Raw | bytes) -> Row:
    """Raises ValueError."""
    return decode(json, _row)


def value_of(row: Row, *names: str) -> Any:
    """The first of these fields that has a value."""
    return next((value for name in names if name in row and (value := parse(row[name])) not in (None, "")), None)


def failure(message: object) -> bytes:
    """A response that says that the call failed."""
    return encode({"error": {"message": str(message)}})


def usage_only(usage: Json, **fields: Any) -> bytes:
    """The least that reads as an Anthropic message."""
    return encode({"type": "message", "usage": usage, **fields})

"""cachescope's own log: one exchange on each line."""

from collections.abc import Callable
from datetime import UTC, datetime

import msgspec
from msgspec import Raw, Struct

from cachescope.model.body import Body, decode
from cachescope.model.exchange import Bodies, Exchange, Record

VERSION = 1


class _Request(Struct, gc=False):
    body: Body
    method: str = "POST"
    url: str = ""
    headers: dict[str, str] = {}


class _Response(Struct, gc=False):
    status: int | None = None
    headers: dict[str, str] = {}
    body: Raw = Raw(b"null")


class _Line(Struct, gc=False):
    request: _Request
    response: _Response | None = None
    version: int = VERSION
    started_at: datetime | None = None
    first_byte_at: datetime | None = None
    ended_at: datetime | None = None
    tags: dict[str, str] = {}
    caller: str | None = None
    simulated: bool = False


_decoder = msgspec.json.Decoder(_Line)
_UNANSWERED = _Response()


def bodies(data: bytes) -> Bodies:
    line = decode(data, _decoder)
    return Bodies(line.request.body, line.response.body if line.response else None)


def record(data: bytes, source: str, number: int, load: Callable[[], Bodies] | None = None) -> Record:
    """The exchange on one line. With no `load`, the line itself is kept. Raises ValueError."""
    line = decode(data, _decoder)
    if line.version > VERSION:
        raise ValueError(f"log format version {line.version} needs a newer cachescope")
    request, response = line.request, line.response or _UNANSWERED
    exchange = Exchange(
        source,
        number,
        load or (lambda: bodies(data)),
        request.url,
        request.method,
        _lower(request.headers),
        response.status,
        _lower(response.headers),
        _seconds(line.started_at),
        _seconds(line.first_byte_at),
        _seconds(line.ended_at),
        line.tags,
        line.caller,
        simulated=line.simulated,
    )
    return Record(exchange, Bodies(request.body, response.body))


def _lower(headers: dict[str, str]) -> dict[str, str]:
    return {name.lower(): value for name, value in headers.items()}


def _seconds(time: datetime | None) -> float | None:
    return (time if time.tzinfo else time.replace(tzinfo=UTC)).timestamp() if time else None

"""cachescope's own log: one exchange on each line, read in one pass.

Only a line that is exactly as the writer makes it comes this way. `homemade` reads every looser spelling.
"""

from collections.abc import Callable
from datetime import datetime
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Raw, Struct

from cachescope.logs import headers, homemade
from cachescope.logs.call import NULL
from cachescope.logs.call import VERSION as VERSION
from cachescope.model.body import Body
from cachescope.model.exchange import Bodies, Exchange, Record

_Time = Annotated[datetime, Meta(tz=True)] | None
_NOTHING: dict[str, str] = {}


class _Request(Struct, gc=False, forbid_unknown_fields=True):
    body: Body
    method: Literal["POST", "GET", "PUT", "PATCH", "DELETE", "WEBSOCKET"] = "POST"
    url: str = ""
    headers: dict[str, str] = {}


class _Response(Struct, gc=False, forbid_unknown_fields=True):
    status: Annotated[int, Meta(gt=0)] | None = None
    headers: dict[str, str] = {}
    body: Raw = NULL


class _Line(Struct, gc=False, forbid_unknown_fields=True):
    request: _Request
    response: _Response | None = None
    version: Annotated[int, Meta(le=VERSION)] = VERSION
    started_at: _Time = None
    first_byte_at: _Time = None
    ended_at: _Time = None
    tags: dict[str, str] | None = None
    caller: str | None = None
    simulated: bool = False
    note: str | None = None


_decode = msgspec.json.Decoder(_Line).decode
_UNANSWERED = _Response()


def exact(data: bytes, source: str, number: int, load: Callable[[], Bodies]) -> Record:
    """Raises ValueError for anything but a regular line."""
    line = _decode(data)
    request, response = line.request, line.response or _UNANSWERED
    exchange = Exchange(
        source,
        number,
        load,
        headers.url(request.url),
        request.method,
        headers.of_request(request.headers),
        response.status,
        headers.of_response(response.headers),
        line.started_at.timestamp() if line.started_at else None,
        line.first_byte_at.timestamp() if line.first_byte_at else None,
        line.ended_at.timestamp() if line.ended_at else None,
        line.tags or _NOTHING,
        line.caller,
        clues=_NOTHING,
        simulated=line.simulated,
    )
    return Record(exchange, Bodies(request.body, response.body))


def bodies(data: bytes) -> Bodies:
    try:
        line = _decode(data)
    except ValueError:
        return homemade.call(data).bodies
    return Bodies(line.request.body, line.response.body if line.response else None)


def record(data: bytes, source: str, number: int, load: Callable[[], Bodies] | None = None) -> Record:
    """The exchange on one line. With no `load`, the line itself is kept. Raises ValueError."""
    load = load or (lambda: bodies(data))
    try:
        return exact(data, source, number, load)
    except ValueError:
        return homemade.call(data).record(source, number, load)

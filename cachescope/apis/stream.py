"""From a logged response, streamed or not, to one JSON object."""

from collections.abc import Iterator
from itertools import islice

from msgspec import Raw

from cachescope.apis.shape import Shape
from cachescope.model.body import Json, parse


def read_response(shape: Shape, logged: Raw | bytes | None, *, ends_only: bool = False) -> Json:
    """The response, or an empty object if there is none. `ends_only` leaves out the middle of a stream."""
    value = parse(logged) if logged else None
    if isinstance(value, str):
        value = (
            _json(value) if value[:20].lstrip()[:1] in ("{", "[") else events(value, shape.ENDS if ends_only else None)
        )
    if isinstance(value, list):
        return shape.assemble([event for event in value if isinstance(event, dict)]) if value else {}
    return value if isinstance(value, dict) else {}


def events(stream: str, ends: tuple[int, int] | None = None) -> list[Json]:
    """The JSON objects in server-sent events, or so many from each end. One that was cut short is dropped."""
    stream = "\n" + stream
    if ends is None:
        return [event for _, event in _forwards(stream)]
    first = list(islice(_forwards(stream), ends[0]))
    last = list(islice(_backwards(stream, first[-1][0] if first else -1), ends[1]))
    return [event for _, event in first] + last[::-1]


def _forwards(stream: str) -> Iterator[tuple[int, Json]]:
    at = -1
    while (at := stream.find("\ndata:", at + 1)) >= 0:
        if event := _event(stream, at):
            yield at, event


def _backwards(stream: str, stop: int) -> Iterator[Json]:
    at = len(stream)
    while (at := stream.rfind("\ndata:", stop + 1, at)) >= 0:
        if event := _event(stream, at):
            yield event


def _event(stream: str, at: int) -> Json | None:
    end = stream.find("\n", at + 1)
    data = stream[at + 6 : end if end > 0 else None]
    event = _json(data) if "{" in data[:3] else None
    return event if isinstance(event, dict) else None


def _json(text: str) -> object:
    try:
        return parse(text)
    except ValueError:
        return None

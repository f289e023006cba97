"""What the engine asks of an API shape."""

import re
from collections.abc import Iterable
from typing import Any, Protocol

from msgspec import Raw

from cachescope.model.body import Body, Json, encode
from cachescope.model.digest import Options
from cachescope.model.prompt import Part
from cachescope.model.usage import Outcome

Slices = list[Raw] | list[bytes] | Raw | bytes


class Shape(Protocol):
    NAME: str
    PATH: re.Pattern[str]
    HEAD: tuple[str, ...]
    """The fields that hold the tools and the system prompt, in render order. A dot steps into an object."""
    HISTORY: tuple[str, ...]
    ENDS: tuple[int, int]
    """How many events at the start and the end of a stream hold its id, model, usage and errors."""

    def is_request(self, body: Body) -> bool: ...

    def is_response(self, response: Json) -> bool: ...

    def parts(self, field: str, value: Any) -> Iterable[Part]:
        """The blocks in a field, or in one element where the field is an array."""

    def options(self, body: Json, url: str) -> Options:
        """Reads a body that has had its prompt taken out."""

    def assemble(self, events: list[Json]) -> Json:
        """The response that a stream adds up to. Given only the stream's two ends, it still has the usage right."""

    def outcome(self, response: Json) -> Outcome: ...

    def reply(self, response: Json) -> list[Any]:
        """The model's answer, as the elements that it would add to the history."""


def separate(shape: Shape, body: Body) -> tuple[dict[str, Slices], Body]:
    """The fields of the prompt, in render order and still undecoded, and the rest of the body."""
    rest, fields = body.copy(), {}
    for field in shape.HEAD + shape.HISTORY:
        value: object = rest.pop(field, None)
        if "." in field:
            outer, inner = field.split(".")
            if isinstance(holder := rest.get(outer), dict):
                value = holder.get(inner)
                rest[outer] = {key: raw for key, raw in holder.items() if key != inner}
        if value:
            fields[field] = value if isinstance(value, list | Raw) else encode(value)
    return fields, rest

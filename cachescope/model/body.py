"""JSON as the engine reads it.

A request repeats its whole history, so a body is split only one level deep: each message stays a slice of bytes that
can be hashed without being decoded.
"""

import json
from typing import Any, TypeVar

import msgspec
from msgspec import Raw

T = TypeVar("T")

Json = dict[str, Any]
Body = dict[str, list[Raw] | dict[str, Raw] | str | int | float | bool | None]

MISSHAPEN = (TypeError, AttributeError, LookupError, RecursionError, OverflowError)
"""What comes of walking JSON that is not as its API describes it."""

encode = msgspec.json.Encoder().encode
_any: msgspec.json.Decoder[Any] = msgspec.json.Decoder()
_body = msgspec.json.Decoder(Body)


def decode(data: bytes | Raw | str, decoder: msgspec.json.Decoder[T]) -> T:
    """Decode JSON, allowing the lone surrogates and NaN that real logs hold. Raises ValueError."""
    try:
        return decoder.decode(data)
    except msgspec.ValidationError:
        raise
    except msgspec.DecodeError:
        value = json.loads(data if isinstance(data, str) else bytes(data).decode(), parse_constant=lambda _: None)
        text = json.dumps(value, ensure_ascii=False)
        return decoder.decode(text.encode("utf-16", "surrogatepass").decode("utf-16", "replace"))


def parse(data: bytes | Raw | str) -> Any:
    """The whole value of a JSON text."""
    return decode(data, _any)


def split(data: bytes | Raw | str) -> Body:
    """The body in a JSON text."""
    return decode(data, _body)


def whole(body: Body) -> Json:
    """A body as plain values, with its keys in the order that was sent."""
    value: Json = parse(encode(body))
    return value


def compact(value: Any) -> str:
    return encode(value).decode()

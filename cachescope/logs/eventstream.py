"""Bedrock's binary event stream, `application/vnd.amazon.eventstream`."""

import struct
from base64 import b64decode
from collections.abc import Iterator
from zlib import crc32

from cachescope.model.body import Json, parse

_PRELUDE = struct.Struct(">III")  # the frame's length, its headers' length, and a checksum of those two
_FIXED_WIDTHS = {0: 0, 1: 0, 2: 1, 3: 2, 4: 4, 5: 8, 8: 8, 9: 16}  # by header type; the others state their width


def is_stream(data: bytes, at: int = 0) -> bool:
    """Whether a frame begins here."""
    return len(data) - at >= _PRELUDE.size and _PRELUDE.unpack_from(data, at)[2] == crc32(data[at : at + 8])


def events(data: bytes) -> list[Json]:
    """The events, up to the first frame that is cut or damaged.

    An InvokeModel chunk becomes the model's own event, and a Converse event becomes `{its type: its payload}`.
    """
    found = []
    for headers, payload in _frames(data):
        try:
            found.append(_event(headers, parse(payload) if payload else {}))
        except (ValueError, TypeError, RecursionError):
            continue
    return [event for event in found if isinstance(event, dict)]


def _event(headers: dict[bytes, str], payload: Json) -> object:
    if failure := headers.get(b":exception-type") or headers.get(b":error-code"):
        # One event in both spellings, as the frame does not say which API it belongs to.
        error = {"type": failure, "message": headers.get(b":error-message")} | payload
        return {"type": "error", "error": error, failure: error}
    kind = headers.get(b":event-type", "")
    return parse(b64decode(payload["bytes"])) if kind == "chunk" and "bytes" in payload else {kind: payload}


def _frames(data: bytes) -> Iterator[tuple[dict[bytes, str], bytes]]:
    at = 0
    while is_stream(data, at):
        length, header_length, _ = _PRELUDE.unpack_from(data, at)
        start, end = at + _PRELUDE.size, at + length - 4
        if not start + header_length <= end <= len(data) - 4:
            return
        yield _headers(data[start : start + header_length]), data[start + header_length : end]
        at += length


def _headers(data: bytes) -> dict[bytes, str]:
    headers, at = {}, 0
    while at < len(data) and (kind_at := at + 1 + data[at]) < len(data):
        name, at = data[at + 1 : kind_at], kind_at + 1
        width = _FIXED_WIDTHS.get(data[kind_at])
        if width is None:
            width, at = int.from_bytes(data[at : at + 2]), at + 2
        headers[name] = data[at : at + width].decode(errors="replace")
        at += width
    return headers

"""Bodies as they cross the wire, which is how the proxy sees them and how HAR files and cassettes keep them."""

import zlib
from contextlib import suppress

import brotli  # type: ignore[import-untyped]
import zstandard

from cachescope.logs import bedrock, eventstream
from cachescope.logs.call import NOT_A_CALL, Call, body_in, opening
from cachescope.logs.headers import flatten
from cachescope.logs.storage import MAX_RECORD, TOO_LARGE, too_large
from cachescope.model.body import encode

LAST_EVENTS = ("response.completed", "response.done", "response.failed", "response.incomplete", "error")
"""Those that end a turn of the Responses API on a WebSocket."""
_MAGIC = {(b"\x1f\x8b",): "gzip", (b"\x78\x9c", b"\x78\xda", b"\x78\x01"): "deflate", (b"\x28\xb5\x2f\xfd",): "zstd"}
_PLAIN = (b'{"', b"{\n", b"data:", b"event:")


def with_bodies(call: Call, request: bytes | None, response: bytes | None) -> Call:
    """Fills in a call that has its URL and headers. Raises ValueError if it cannot be a call to a model."""
    request = _unpacked(request or b"", flatten(call.headers))
    call.request = body_in(request)
    if call.method.upper() in ("GET", "HEAD", "OPTIONS") or (request and opening(request) != b"{"):
        raise ValueError(NOT_A_CALL)
    if request and call.request is None:
        call.damage = "cut"
    if response := _unpacked(response or b"", flatten(call.response_headers)):
        events = eventstream.events(response) if eventstream.is_stream(response) else None
        call.response = encode(events or response.decode(errors="replace"))
    return bedrock.text_completion(call)


def _unpacked(data: bytes, headers: dict[str, str]) -> bytes:
    """Recorders often keep the header after they have decoded the body, so the header alone decides nothing."""
    coding = next((coding for magic, coding in _MAGIC.items() if data.startswith(magic)), None)
    if not coding and headers.get("content-encoding") == "br" and not data.lstrip().startswith(_PLAIN):
        coding = "br"
    with suppress(ValueError):
        data = decompress(data, coding or "identity", MAX_RECORD + 1) or data
    if too_large(data):
        raise ValueError(TOO_LARGE)
    return data


def decompress(data: bytes, coding: str, limit: int) -> bytes:
    """As much as there is of a body that was cut short, stopping at about `limit` bytes. Raises ValueError."""
    whole = bytearray()
    try:
        match coding:
            case "identity":
                return data
            case "gzip" | "x-gzip" | "deflate":
                headless = coding == "deflate" and int.from_bytes(data[:2]) % 31 != 0
                while data and len(whole) < limit:
                    member = zlib.decompressobj(-zlib.MAX_WBITS if headless else zlib.MAX_WBITS | 32)
                    whole += member.decompress(data, limit - len(whole))
                    data = member.unused_data
            case "br":
                whole += brotli.Decompressor().process(data, output_buffer_limit=limit)
            case "zstd":
                frames = zstandard.ZstdDecompressor().stream_reader(data, read_across_frames=True)
                while len(whole) < limit and (piece := frames.read(1 << 20)):
                    whole += piece
            case _:
                raise ValueError(f"its encoding, {coding}, is unknown")
    except (zlib.error, brotli.error, zstandard.ZstdError) as error:
        raise ValueError(f"it is not valid {coding}") from error
    return bytes(whole)

"""Bodies that were saved as they crossed the wire, as in HAR files and cassettes."""

import zlib
from contextlib import suppress

import brotli  # type: ignore[import-untyped]
import zstandard

from cachescope.logs import bedrock, eventstream
from cachescope.logs.call import NOT_A_CALL, Call, body_in, opening
from cachescope.logs.headers import flatten
from cachescope.logs.storage import MAX_RECORD, TOO_LARGE, too_large
from cachescope.model.body import encode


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
    with suppress(zlib.error, zstandard.ZstdError, brotli.error):
        if data.startswith((b"\x1f\x8b", b"\x78\x9c", b"\x78\xda", b"\x78\x01")):
            data = zlib.decompressobj(zlib.MAX_WBITS | 32).decompress(data, MAX_RECORD + 1)
        elif data.startswith(b"\x28\xb5\x2f\xfd"):
            data = zstandard.ZstdDecompressor().stream_reader(data, read_across_frames=True).read(MAX_RECORD + 1)
        elif headers.get("content-encoding") == "br" and not data.lstrip().startswith(
            (b'{"', b"{\n", b"data:", b"event:")
        ):
            data = brotli.Decompressor().process(data, output_buffer_limit=MAX_RECORD + 1) or data
    if too_large(data):
        raise ValueError(TOO_LARGE)
    return data

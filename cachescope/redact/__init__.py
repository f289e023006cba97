"""A log that can go in a bug report: it gets the same diagnosis, and holds no text, secret or personal id.

Each line is built anew from what may survive. Nothing is copied and then cleaned.
"""

from collections.abc import Iterator
from typing import Any

from msgspec import Raw
from xxhash import xxh3_128_digest

from cachescope import apis
from cachescope.apis.stream import read_response
from cachescope.diagnosis.verdict import Verdict
from cachescope.engine.analysis import Analysis
from cachescope.logs.native import VERSION
from cachescope.model.body import MISSHAPEN, Body, Json, encode, parse
from cachescope.model.digest import Digest
from cachescope.model.display import moment
from cachescope.model.exchange import ACCOUNT_HEADER, WORKSPACE_HEADERS, LogError
from cachescope.redact import revisions
from cachescope.redact.filler import Filler
from cachescope.redact.mask import Mask

_METHODS = ("POST", "GET", "PUT", "PATCH", "DELETE", "WEBSOCKET")
_REMEMBERED = 48 << 20


def in_log_order(analysis: Analysis) -> list[Verdict]:
    """The order of the redacted lines, which keeps the line numbers of a single whole log."""
    sources = {source: rank for rank, source in enumerate(dict.fromkeys(v.exchange.source for v in analysis.requests))}
    return sorted(analysis.requests, key=lambda verdict: (sources[verdict.exchange.source], verdict.exchange.line))


def redacted(analysis: Analysis) -> Iterator[bytes]:
    """One native line for each request. Raises LogError if a log is gone."""
    with Filler() as filler:
        revisions.prepare(filler, analysis.requests)
        lines = _Lines(filler)
        for verdict in in_log_order(analysis):
            try:
                yield encode(lines.line(verdict.digest)) + b"\n"
            except RecursionError:
                raise LogError(f"{verdict.exchange.place}: the JSON is nested too deeply to redact.") from None


class _Lines:
    def __init__(self, filler: Filler) -> None:
        self._filler, self._mask = filler, Mask(filler)
        self._masked: dict[bytes, Raw] = {}
        self._size = 0

    def line(self, request: Digest) -> Json:
        exchange, mask, name = request.exchange, self._mask, self._filler.name
        bodies = exchange.load()
        shape = apis.SHAPES[request.api]
        try:
            reply = read_response(shape, bodies.response)
        except MISSHAPEN:  # a bad event in the middle, which the engine never read
            reply = read_response(shape, bodies.response, ends_only=True)
        session = request.session and name(request.session)
        headers = {
            "x-api-key": (credential := exchange.credential) and f"redacted:{name(credential)}",
            "x-session-id": session,
            ACCOUNT_HEADER: (account := exchange.headers.get(ACCOUNT_HEADER)) and name(account),
            "anthropic-beta": mask.term(exchange.headers.get("anthropic-beta", "").replace(" ", "")),
        }
        workspaces = {key: name(value) for key in WORKSPACE_HEADERS if (value := exchange.response_headers.get(key))}
        sent = {
            "method": exchange.method if exchange.method in _METHODS else "POST",
            "url": mask.url(exchange.url, request.route),
            "headers": _present(headers),
            "body": None if bodies.request is None else self._body(request, bodies.request),
        }
        answered = {"status": exchange.status, "headers": workspaces, "body": mask.value(reply)}
        about = {
            "version": VERSION,
            "note": "redacted",
            "simulated": exchange.simulated,
            "started_at": moment(exchange.started_at),
            "first_byte_at": moment(exchange.first_byte_at),
            "ended_at": moment(exchange.ended_at),
            "session": exchange.session and session,
            "damage": exchange.damage,
            "clues": {clue: mask.value(value, "reason") for clue, value in exchange.clues.items()},
        }
        return _present(about) | {"request": sent, "response": _present(answered) or None}

    def _body(self, request: Digest, body: Body) -> Json:
        shape, masked = apis.SHAPES[request.api], {}
        prompt = {field.partition(".")[0] for field in shape.HEAD + shape.HISTORY}
        for key, value in body.items():
            if key in prompt:
                masked[key] = [*map(self._slice, value)] if isinstance(value, list) else self._slice(encode(value))
            elif key == "model":  # as the user's configuration maps it, since the reader has no such file
                masked[key] = self._mask.value(request.route.named, key)
            else:
                masked.update([self._mask.item(key, parse(encode(value)))])
        return masked

    def _slice(self, text: Raw | bytes) -> Any:
        """A request repeats its history, so a message is masked once and remembered for a while."""
        key = xxh3_128_digest(text)
        if key not in self._masked:
            if self._size > _REMEMBERED:
                self._masked, self._size = {}, 0
            self._masked[key] = Raw(encode(self._mask.value(parse(text), prompt=True)))
            self._size += len(text) + 200
        return self._masked[key]


def _present(fields: Json) -> Json:
    return {name: value for name, value in fields.items() if value}

"""Codex's rollouts, which keep each call's usage and none of its request."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import msgspec
from msgspec import Struct
from xxhash import xxh3_64_hexdigest

from cachescope.logs.call import Row
from cachescope.logs.entries import Entry
from cachescope.logs.times import moment
from cachescope.model.body import decode, encode
from cachescope.model.exchange import Bodies, Exchange, Record

_API, _PLAN = "https://api.openai.com/v1/responses", "https://chatgpt.com/backend-api/codex/responses"


class _Counts(Struct, frozen=True):
    input_tokens: int = 0
    cached_input_tokens: int = 0
    cache_write_input_tokens: int | None = None
    output_tokens: int = 0


class _Info(Struct):
    total_token_usage: _Counts | None = None
    last_token_usage: _Counts | None = None


class _Limits(Struct):
    plan_type: Any = None


class _Payload(Struct, gc=False):
    """The fields that matter, of every kind of row. Kinds reuse names freely, so most types are left open."""

    type: Any = None
    id: Any = None
    role: Any = None
    forked_from_id: Any = None
    parent_thread_id: Any = None
    cli_version: Any = None
    model_provider: Any = None
    cwd: Any = None
    turn_id: Any = None
    model: Any = None
    effort: Any = None
    response_id: Any = None
    usage: _Counts | None = None
    info: _Info | None = None
    rate_limits: _Limits | None = None


class _Row(Struct, gc=False):
    type: str
    payload: _Payload
    timestamp: str | float | None = None


class _Call(Struct):
    exchange: Exchange
    id: str
    model: str | None
    counts: _Counts
    row: str | None
    """The kind of row that reported it, until the other kind has too."""


_decoder = msgspec.json.Decoder(_Row, strict=False)


def recognises(row: Row) -> bool:
    return row.keys() >= {"timestamp", "type", "payload"} and row.keys() <= {"timestamp", "type", "payload", "ordinal"}


class Reader:
    def __init__(self) -> None:
        self._calls: list[_Call] = []
        self._ids: set[str] = set()
        self._session = self._turn = _Payload()
        self._ancestors: list[Any] = []
        self._total = _Counts()
        self._asked: str | float | None = None
        """No row says when a call was sent, but the last input before its answer is written just ahead of that."""
        self._next: str | float | None = None
        """The latest input. Newer builds write a tool's output before the usage of the call that asked for it."""
        self._answering = self._compacted = self._on_plan = False

    def add(self, entry: Entry) -> None:
        row = decode(entry.data, _decoder)
        payload = row.payload
        if row.type == "response_item":
            if payload.role in ("user", "developer") or str(payload.type).endswith("_output"):
                self._asked = self._asked if self._answering else row.timestamp
                self._next = row.timestamp
            else:
                self._answering = True
        elif row.type == "session_meta":
            self._open(payload)
        elif row.type == "turn_context":
            self._turn, self._asked, self._next, self._answering = payload, row.timestamp, None, False
        elif row.type == "compacted":
            self._compacted = True
        elif row.type == "token_usage_record" and payload.usage and str(payload.response_id) not in self._ids:
            self._ids.add(str(payload.response_id or entry.number))
            self._count(entry, row, payload.usage)
        elif payload.type == "token_count":
            self._on_plan |= bool(payload.rate_limits and payload.rate_limits.plan_type)
            if counts := self._moved(payload.info or _Info()):
                self._count(entry, row, counts)

    def records(self) -> Iterator[Record]:
        for call in self._calls:
            counts = call.counts
            details = {
                "cached_tokens": counts.cached_input_tokens,
                "cache_write_tokens": counts.cache_write_input_tokens,
            }
            usage = {
                "input_tokens": counts.input_tokens,
                "input_tokens_details": details,
                "output_tokens": counts.output_tokens,
            }
            response = encode({"object": "response", "id": call.id, "model": call.model, "usage": usage})
            call.exchange.load = partial(Bodies, None, response)
            if self._on_plan and call.exchange.url == _API:
                call.exchange.url = _PLAN
            yield Record(call.exchange, Bodies(None, response))

    def _open(self, meta: _Payload) -> None:
        """A fork begins with a copy of its parent's rows, the parent's own first row among them."""
        if meta.id not in self._ancestors and meta.id != self._session.id:
            self._session, self._total, self._ancestors = meta, _Counts(), []
        self._ancestors += filter(None, (meta.forked_from_id, meta.parent_thread_id))

    def _moved(self, info: _Info) -> _Counts | None:
        """A row is repeated whenever the rate limits change. Only one that moves the running total is a call."""
        before, total = self._total, info.total_token_usage
        if total is None:
            return info.last_token_usage
        self._total = total
        if total == before:
            return None
        return info.last_token_usage or _Counts(
            input_tokens=total.input_tokens - before.input_tokens,
            cached_input_tokens=total.cached_input_tokens - before.cached_input_tokens,
            output_tokens=total.output_tokens - before.output_tokens,
        )

    def _count(self, entry: Entry, row: _Row, counts: _Counts) -> None:
        session, turn, name = self._session, self._turn, row.payload.response_id
        last = self._calls[-1] if self._calls else None
        if last and last.row not in (None, row.type) and _same(last.counts, counts):
            last.id, last.row = str(name or last.id), None  # newer builds report each call in both kinds of row
            last.counts = counts if name else last.counts
            return
        if counts.input_tokens > 0 and not self._copied():
            ended = moment(row.timestamp)
            clues = {"effort": turn.effort, "version": session.cli_version, "compacted": self._compacted and "yes"}
            exchange = Exchange(
                entry.log.name,
                entry.number,
                partial(Bodies, None),
                _API if session.model_provider in (None, "openai") else "/responses",
                started_at=moment(self._asked) or ended,
                ended_at=ended,
                tags={"project": str(session.cwd)} if session.cwd else {},
                session=str(session.id or entry.log.name),
                clues={key: str(value) for key, value in clues.items() if value},
            )
            # With no id from the provider, one is made that a fork's copy of the row will share.
            origin = (
                turn.turn_id or [session.id or entry.log.name, *self._ancestors][-1 if session.forked_from_id else 0]
            )
            name = name or f"codex-{xxh3_64_hexdigest(encode([origin, self._total, counts]))}"
            self._calls.append(_Call(exchange, str(name), turn.model and str(turn.model), counts, row.type))
        self._asked, self._next, self._answering, self._compacted = self._next, None, False, False

    def _copied(self) -> bool:
        """Version 7 UUIDs sort by time, so a turn that is older than its session was made in the parent."""
        turn, session = str(self._turn.turn_id), str(self._session.id)
        return bool(self._ancestors) and turn[14:15] == session[14:15] == "7" and turn[:13] < session[:13]


def _same(one: _Counts, other: _Counts) -> bool:
    return (one.input_tokens, one.output_tokens) == (other.input_tokens, other.output_tokens)

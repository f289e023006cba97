"""Claude Code's transcripts, which keep each call's usage and none of its request."""

from collections.abc import Iterator
from datetime import datetime
from functools import partial
from typing import Annotated

import msgspec
from msgspec import Meta, Raw, Struct

from cachescope.logs.call import NULL, Row
from cachescope.logs.entries import Entry
from cachescope.logs.times import moment
from cachescope.model.body import decode, encode
from cachescope.model.exchange import Bodies, Exchange, Record

# A message's id says which cloud served it. With no host, the model's name decides.
_URLS = {
    "msg_bdrk": "https://bedrock-runtime.amazonaws.com/invoke",
    "msg_vrtx": "https://aiplatform.googleapis.com/v1/messages",
}
_TOOL_NOTES = ("deferred_tools_delta", "mcp_instructions_delta")
_NOTHING: dict[str, str] = {}
_UNREAD = partial(Bodies, None)


_Time = Annotated[datetime, Meta(tz=True)] | Annotated[float, Meta(ge=0, le=1e20)] | None


class _Message(Struct, gc=False):
    id: str | None = None
    type: str = "message"
    model: str | None = None
    stop_reason: str | None = None
    usage: Raw = NULL
    diagnostics: Raw = NULL
    context_management: Raw = NULL


class _Attachment(Struct, gc=False):
    type: str = ""


class _Row(Struct, gc=False, rename="camel"):
    type: str
    subtype: str | None = None
    uuid: str | None = None
    parent_uuid: str | None = None
    session_id: str | None = None
    agent_id: str | None = None
    is_sidechain: bool | None = None
    timestamp: _Time = None
    version: str | None = None
    cwd: str | None = None
    message: _Message | str | None = None
    attachment: _Attachment | None = None
    payload: None = None
    """Here only so that a row of a Codex rollout is refused."""


class _Chain(Struct):
    """The main thread or one subagent, and what has happened in it since its last call."""

    name: str
    asked_at: _Time = None
    clues: dict[str, str] = {}


_decoder = msgspec.json.Decoder(_Row)


def recognises(row: Row) -> bool:
    return "type" in row and not row.keys().isdisjoint(("sessionId", "parentUuid", "leafUuid", "snapshot"))


class Reader:
    """A call is written as one row for each block of its answer. They need not be adjacent, and the last one counts."""

    def __init__(self) -> None:
        self._calls: dict[str, tuple[Exchange, bytes, _Time]] = {}
        self._chains: dict[tuple[str | None, str | None], _Chain] = {}
        self._roots: dict[str | None, str] = {}
        self._shared: dict[tuple[str, str | None], dict[str, str]] = {}

    def add(self, entry: Entry) -> None:
        row = decode(entry.data, _decoder)
        if row.type not in ("assistant", "user", "attachment", "system"):
            return
        chain, message = self._chain(row, entry), row.message
        if row.type != "assistant":
            chain.asked_at = row.timestamp
            if row.subtype == "compact_boundary":
                chain.clues["compacted"] = "yes"
            elif row.attachment and row.attachment.type in _TOOL_NOTES:
                chain.clues["tools"] = row.attachment.type
        elif isinstance(message, _Message) and message.usage is not NULL and message.model != "<synthetic>":
            name = message.id or row.uuid or str(entry.number)
            known = self._calls.get(name)
            exchange = known[0] if known else self._exchange(entry, row, message, chain)
            self._calls[name] = exchange, encode(message), row.timestamp

    def records(self) -> Iterator[Record]:
        for exchange, response, written in self._calls.values():
            exchange.load, exchange.ended_at = partial(Bodies, None, response), _seconds(written)
            yield Record(exchange, Bodies(None, response))

    def _chain(self, row: _Row, entry: Entry) -> _Chain:
        agent = row.agent_id
        if row.is_sidechain and not agent:  # early versions wrote subagents into the session's own file, unnamed
            agent = self._roots[row.uuid] = self._roots.get(row.parent_uuid) or (row.uuid or "agent")[:8]
        chain = self._chains.get((row.session_id, agent))
        if chain is None:
            session = row.session_id or entry.log.name
            chain = self._chains[row.session_id, agent] = _Chain(f"{session}/{agent}" if agent else session)
        return chain

    def _exchange(self, entry: Entry, row: _Row, message: _Message, chain: _Chain) -> Exchange:
        # No row says when a call was sent. The row before its answer is written just ahead of that.
        answered, asked = _seconds(row.timestamp), _seconds(chain.asked_at)
        version = self._one("version", row.version)
        exchange = Exchange(
            entry.log.name,
            entry.number,
            _UNREAD,
            _URLS.get((message.id or "")[:8], "/v1/messages"),
            headers=_NOTHING,
            response_headers=_NOTHING,
            started_at=min(asked, answered) if asked and answered else answered,
            tags=self._one("project", row.cwd),
            session=chain.name,
            clues=chain.clues | version if chain.clues else version,
        )
        chain.asked_at, chain.clues = None, {}
        return exchange

    def _one(self, name: str, value: str | None) -> dict[str, str]:
        return self._shared.setdefault((name, value), {name: value} if value else {})


def _seconds(time: _Time) -> float | None:
    return time.timestamp() if isinstance(time, datetime) else moment(time)

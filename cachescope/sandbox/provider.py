"""The sandbox in process: a request goes in, and a simulated response comes out."""

import os
import time
import weakref
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from secrets import token_hex
from tempfile import SpooledTemporaryFile
from threading import Lock
from urllib.parse import urlsplit

from msgspec.structs import replace

from cachescope import apis
from cachescope.apis.content import inner
from cachescope.engine.config import Config, load_config
from cachescope.engine.digest import Digester
from cachescope.engine.judge import Judge
from cachescope.model.body import MISSHAPEN, Json, encode, parse, split
from cachescope.model.digest import Digest
from cachescope.model.display import ttl_seconds
from cachescope.model.exchange import Bodies, Exchange, Record
from cachescope.model.usage import Usage
from cachescope.sandbox import SIMULATED
from cachescope.sandbox.answers import SPELLINGS, TOKENS, Answer, refusal
from cachescope.sandbox.checks import objection
from cachescope.sandbox.streams import stream
from cachescope.tokens.ruler import Ruler


@dataclass(frozen=True)
class Reply:
    status: int
    body: Json
    usage: Usage | None = None
    """None for a request that was rejected."""
    events: list[str] | None = None
    """The body as server-sent events, where the request asked for a stream."""
    headers: dict[str, str] = field(default_factory=lambda: {SIMULATED: "true"})


class Sandbox:
    """Every provider at once, each with a cache that starts empty. Any thread may call it.

    `clock` gives the time of each call, and `skip` moves it on. What a call writes can be read `latency` seconds later.
    """

    def __init__(
        self, config: Config | None = None, *, clock: Callable[[], float] = time.time, latency: float = 0.0
    ) -> None:
        config = config or load_config()
        self.clock, self.latency = clock, latency
        self._digester = Digester(config.rulebook())
        self._judge = Judge(config.price_list(), self._digester.pieces)
        self._skipped = 0.0
        self._lock = Lock()
        # The judge may want an old request's text again, and a server can run for days.
        self._bodies = SpooledTemporaryFile(max_size=32 << 20)  # noqa: SIM115
        weakref.finalize(self, self._bodies.close)

    def now(self) -> float:
        return self.clock() + self._skipped

    def skip(self, seconds: float) -> None:
        self._skipped += seconds

    def call(self, url: str, body: Json | bytes, headers: Mapping[str, str] | None = None) -> Reply:
        """`url` is never opened. Its path picks the API, and its host, if it has one, whose rules apply."""
        data, api = body if isinstance(body, bytes) else encode(body), None
        try:
            shape = apis.recognise(url, split(data))
            if shape is None:
                return rejected(400, f"The sandbox knows no call to a model at {urlsplit(url).path} with this body")
            api = shape.NAME
            with self._lock:
                return self._answer(api, url, data, {name.lower(): text for name, text in (headers or {}).items()})
        except (ValueError, *MISSHAPEN) as error:
            return rejected(400, f"The request body is not valid: {error}", api)

    def count(self, url: str, body: bytes) -> int:
        """The estimated size of a prompt. It leaves the cache alone. Raises ValueError."""
        bodies = Bodies(split(body))
        with self._lock:
            return Ruler.of(self._digester.digest(Record(Exchange("sandbox", 0, lambda: bodies, url), bodies))).total

    def _answer(self, api: str, url: str, data: bytes, headers: dict[str, str]) -> Reply:
        now, body, spell = self.now(), parse(data), SPELLINGS[api]
        stored, name = api == "gemini-cache", f"sandbox_{token_hex(10)}"
        expires = now + (ttl_seconds(body.get("ttl")) or 3600) if stored else None
        # The judge sees the reply, which a later call may continue from, but no usage: that is for it to predict.
        unmetered = spell(Answer(name, "", now, Usage(output=TOKENS), expires))
        request = self._digest(url, headers, now, data, unmetered | {"usage": None, "usageMetadata": None})
        if problem := objection(request, body):
            return rejected(400, problem, api)
        if stored:
            request.outcome.stored = Ruler.of(request).total
        silent = stored or body.get("max_tokens") == 0 or inner(body, "prompt_cache_options").get("prewarm")
        usage = replace(self._judge.judge(request).predicted or Usage(), output=0 if silent else TOKENS)
        response = spell(Answer(name, request.options.model or "", now, usage, expires))
        streamed = api != "converse" and (body.get("stream") or "alt=sse" in urlsplit(url).query)
        return Reply(200, response, usage, stream(api, body, response) if streamed else None)

    def _digest(self, url: str, headers: dict[str, str], now: float, data: bytes, response: Json) -> Digest:
        offset, reply = self._bodies.seek(0, os.SEEK_END), encode(response)
        self._bodies.write(data)
        load = partial(self._load, offset, len(data), reply)
        exchange = Exchange("sandbox", self._judge.count + 1, load, url, headers=headers, simulated=True)
        exchange.started_at, exchange.first_byte_at = now, now + self.latency
        return self._digester.digest(Record(exchange, Bodies(split(data), reply)))

    def _load(self, offset: int, length: int, reply: bytes) -> Bodies:
        self._bodies.seek(offset)
        return Bodies(split(self._bodies.read(length)), reply)


def rejected(status: int, message: str, api: str | None = None) -> Reply:
    return Reply(status, refusal(api, status, message))

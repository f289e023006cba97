"""Where a story is played: its calls go to a sandbox, and its own replies are logged with that usage."""

from datetime import UTC, datetime, timedelta
from random import Random

from msgspec.structs import replace

from cachescope.engine.config import Config
from cachescope.logs.writer import Call, line
from cachescope.model.body import Json, compact, encode
from cachescope.sandbox.answers import SPELLINGS, Answer
from cachescope.sandbox.provider import Sandbox
from cachescope.sandbox.streams import stream

_MORNING = datetime(2026, 12, 16, 9, tzinfo=UTC)
_URLS = {
    "anthropic": "https://api.anthropic.com/v1/messages",
    "chat": "https://api.openai.com/v1/chat/completions",
    "responses": "https://api.openai.com/v1/responses",
}


class Stage:
    def __init__(self, api: str, caller: str, *, minute: float) -> None:
        self.now = _MORNING + timedelta(minutes=minute)
        self.dice = Random(caller)
        self._api, self._caller = api, caller
        self._sandbox = Sandbox(Config(), clock=lambda: self.now.timestamp())

    def wait(self, shortest: float, longest: float) -> None:
        self.now += timedelta(seconds=round(self.dice.uniform(shortest, longest), 3))

    def name(self, prefix: str = "") -> str:
        return f"{prefix}{self.dice.getrandbits(80):020x}"

    def call(self, body: Json, reply: Json, **tags: str) -> bytes:
        """One line of the log. `reply` holds the fields of the response that carry the model's words."""
        api, url, started = self._api, _URLS[self._api], self.now.timestamp()
        answer = self._sandbox.call(url, body)
        if answer.usage is None:
            raise ValueError(f"the sandbox rejected a sample: {answer.body}")
        usage = replace(answer.usage, output=len(compact(reply)) // 4)
        response = SPELLINGS[api](Answer(self.name("sample_"), body["model"], started, usage)) | reply
        wait = 0.45 + (usage.uncached + usage.cache_write) / 11_000 + usage.cache_read / 150_000
        self.wait(wait, wait * 1.2)
        first_byte = self.now.timestamp()
        self.wait(usage.output / 70, usage.output / 55)
        sent = "".join(stream(api, body, response)).encode() if body.get("stream") else encode(response)
        call = Call(
            url=url,
            body=encode(body),
            status=200,
            response_body=sent,
            started_at=started,
            first_byte_at=first_byte,
            ended_at=self.now.timestamp(),
            tags=tags,
            caller=self._caller,
            simulated=True,
        )
        return line(call, salt=b"samples")


def schema(**properties: str) -> Json:
    """An object of described strings, the first of which is required."""
    described = {name: {"type": "string", "description": text} for name, text in properties.items()}
    return {"type": "object", "properties": described, "required": list(properties)[:1]}


def said(text: str) -> list[Json]:
    return [{"type": "text", "text": text}]


def marked(messages: list[Json]) -> list[Json]:
    """Claude messages with a marker on the newest block."""
    *earlier, newest = messages
    *blocks, last = newest["content"]
    return [*earlier, newest | {"content": [*blocks, last | {"cache_control": {"type": "ephemeral"}}]}]

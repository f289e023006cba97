"""One captured call, whichever format it came from."""

from collections.abc import Callable
from typing import Literal
from urllib.parse import parse_qsl, urlsplit

from msgspec import Raw, Struct

from cachescope.model.body import Body

_CREDENTIALS = ("x-api-key", "api-key", "x-goog-api-key", "authorization")
_ROTATING = ("redacted:rotating", "AWS4-", "Bearer eyJ", "Bearer ya29.", "Bearer sk-ant-oat")
ACCOUNT_HEADER = "chatgpt-account-id"
WORKSPACE_HEADERS = ("anthropic-workspace-id", "openai-organization")


class LogError(Exception):
    """Input that cannot be used. The message is one sentence for the user."""


class Bodies(Struct, gc=False):
    """The heavy part of an exchange. It pins the whole line that it was cut from, so nothing keeps one."""

    request: Body | None
    """None where the source kept only usage."""
    response: Raw | bytes | None = None
    """JSON text: an object, an array of stream events, or a string that holds a raw event stream."""


class Exchange(Struct, eq=False, gc=False):
    source: str
    line: int
    """The 1-based line, or entry, in the source."""
    load: Callable[[], Bodies]
    """Reads the bodies again. Raises LogError when the source is gone."""
    url: str = ""
    method: str = "POST"
    headers: dict[str, str] = {}
    """Header names are in lower case."""
    status: int | None = None
    response_headers: dict[str, str] = {}
    started_at: float | None = None
    """Times are seconds since the epoch."""
    first_byte_at: float | None = None
    ended_at: float | None = None
    tags: dict[str, str] = {}
    caller: str | None = None
    """The `file:line` that made the call."""
    session: str | None = None
    """The source's own name for the chain of calls that this one belongs to."""
    damage: Literal["cut", "sorted"] | None = None
    """What the logger did to the request body."""
    clues: dict[str, str] = {}
    """What a usage-only source knows of the request: `effort`, `version`, `tools`, or `compacted`."""
    simulated: bool = False
    """The usage comes from a model of the cache, not from a provider."""

    @property
    def credential(self) -> str | None:
        """Its fingerprint. None for one that is known to be a signature or a token that rotates."""
        value = next(filter(None, map(self.headers.get, _CREDENTIALS)), None)
        if value is None and "key=" in self.url:
            value = dict(parse_qsl(urlsplit(self.url).query)).get("key")
        return None if not value or value.startswith(_ROTATING) else value

    @property
    def account(self) -> str | None:
        """The ChatGPT account or the Vertex project, where the credential is only a token."""
        return self.headers.get(ACCOUNT_HEADER) or self.url.partition("/projects/")[2].partition("/")[0] or None

    @property
    def workspace(self) -> str | None:
        """As the response names it."""
        return next(filter(None, map(self.response_headers.get, WORKSPACE_HEADERS)), None)

    @property
    def place(self) -> str:
        return f"{self.source}:{self.line}"


class Record(Struct, gc=False):
    """An exchange fresh from a reader, with its bodies still at hand."""

    exchange: Exchange
    bodies: Bodies


class Skipped(Struct, frozen=True):
    source: str
    line: int | None
    """None for a whole file."""
    reason: str

    def __str__(self) -> str:
        return f"{self.source}{'' if self.line is None else f':{self.line}'}: {self.reason}"

"""A call while it is under way, as raw bytes. Nothing is decoded until it is over."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from cachescope import apis
from cachescope.logs import eventstream
from cachescope.logs.wire import decompress
from cachescope.logs.writer import Call
from cachescope.model.body import encode, split

_SIMULATED = "x-cachescope-simulated"
_LARGEST = 1 << 30


@dataclass(eq=False)
class Flight:
    method: str
    url: str
    headers: Mapping[str, str]
    """Both sets of headers must ignore case."""
    sent: list[bytes] = field(default_factory=list)
    status: int | None = None
    response_headers: Mapping[str, str] = field(default_factory=dict)
    received: list[bytes] = field(default_factory=list)
    started_at: float = field(default_factory=time.time)
    first_byte_at: float | None = None
    ended_at: float | None = None
    caller: str | None = None
    note: str | None = None

    def answer(self, status: int, headers: Mapping[str, str]) -> None:
        self.status, self.response_headers, self.first_byte_at = status, headers, time.time()

    def receive(self, chunk: bytes) -> None:
        if not self.received:  # some servers send their headers before they have read the prompt
            self.first_byte_at = time.time()
        self.received.append(chunk)

    def end(self, note: str | None = None) -> None:
        if self.ended_at is None:
            self.ended_at, self.note = time.time(), note

    @property
    def size(self) -> int:
        return sum(map(len, self.sent)) + sum(map(len, self.received))

    @property
    def place(self) -> str:
        """The URL with nothing secret in it."""
        parts = urlsplit(self.url)
        return parts.netloc.rpartition("@")[2] + parts.path

    def is_to_a_model(self) -> bool:
        """As far as the URL tells. Other calls, which manage keys and files among other things, are never logged."""
        path = urlsplit(self.url).path.rstrip("/")
        shapes = [name for name, shape in apis.SHAPES.items() if shape.PATH.search(path)]
        return bool(shapes) and (
            self.method in ("POST", "WEBSOCKET") or (self.method != "GET" and "gemini-cache" in shapes)
        )

    def looks_like_a_prompt(self) -> bool:
        """For a gateway with paths of its own."""
        try:
            return apis.recognise(self.url, split(self.request_body())) is not None
        except (ValueError, RecursionError):
            return False

    def request_body(self) -> bytes:
        """Raises ValueError."""
        return _decoded(b"".join(self.sent), self.headers) or b"{}"

    def response_body(self) -> bytes:
        """Raises ValueError."""
        body = _decoded(b"".join(self.received), self.response_headers)
        return encode(eventstream.events(body)) if eventstream.is_stream(body) else body

    def call(self, body: bytes, response_body: bytes, tags: Mapping[str, str]) -> Call:
        simulated = _SIMULATED in self.response_headers
        return Call(
            # The sandbox plays each model's own maker, and that is how a URL with no host is read.
            url=urlsplit(self.url)._replace(scheme="", netloc="").geturl() if simulated else self.url,
            method=self.method,
            headers=self.headers,
            body=body,
            status=self.status,
            response_headers=self.response_headers,
            response_body=response_body,
            started_at=self.started_at,
            first_byte_at=self.first_byte_at,
            ended_at=self.ended_at,
            tags=tags,
            caller=self.caller,
            simulated=simulated,
            note=self.note,
        )


def _decoded(data: bytes, headers: Mapping[str, str]) -> bytes:
    """As much as there is of a body that was cut short."""
    for coding in reversed(headers.get("content-encoding", "").lower().replace(",", " ").split()):
        data = data and decompress(data, coding, _LARGEST)
        if len(data) >= _LARGEST:
            raise ValueError("it unpacks to more than 1 GB")
    return data

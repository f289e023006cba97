"""The pair of requests on the bench. An edit makes a new draft, so undo is a matter of keeping the old one."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from cachescope.apis.markers import AUTOMATIC, markable, set_markers
from cachescope.engine import texts
from cachescope.engine.digest import Digester
from cachescope.model.body import MISSHAPEN, Json, encode, parse, split
from cachescope.model.digest import Digest
from cachescope.model.exchange import Bodies, Exchange, LogError, Record
from cachescope.model.prompt import Part, Prompt
from cachescope.model.rules import Rules

Side = Literal["baseline", "request"]
SIDES: tuple[Side, Side] = ("baseline", "request")
TOP_LEVEL = 0
"""The position that stands for a top-level marker."""


class ReplayError(LogError):
    """Something that cannot be done. The draft and its trials are as they were."""


@contextmanager
def as_described() -> Iterator[None]:
    """The engine reads a body more leniently than it can be changed."""
    try:
        yield
    except (ValueError, *MISSHAPEN) as error:
        raise ReplayError("The request is not in the form that its API describes.") from error


@dataclass(frozen=True, eq=False)
class Request:
    url: str
    """As logged. It picks the API and the cache rules, and nothing is ever sent to it."""
    headers: Mapping[str, str]
    data: bytes
    digester: Digester

    def body(self) -> Json:
        """A copy to change."""
        body: Json = parse(self.data)
        return body

    def with_body(self, body: Json) -> "Request":
        try:
            return replace(self, data=encode(body))
        except UnicodeError as error:
            raise ReplayError("That text is not valid Unicode.") from error

    @cached_property
    def digest(self) -> Digest:
        data = self.data
        exchange = Exchange("draft", 0, lambda: Bodies(split(data)), self.url, headers=dict(self.headers))
        try:
            return self.digester.digest(Record(exchange, exchange.load()))
        except ValueError as error:
            raise ReplayError(f"That leaves no valid request: {error}.") from error

    @cached_property
    def parts(self) -> list[Part]:
        return texts.parts(self.digest)

    @property
    def api(self) -> str:
        return self.digest.api

    @property
    def prompt(self) -> Prompt:
        return self.digest.prompt

    @property
    def rules(self) -> Rules:
        return self.digest.route.rules

    @property
    def markers(self) -> dict[int, int]:
        """The lifetime of each marker that was sent, by position."""
        return {
            TOP_LEVEL if point.origin == "automatic" else point.position: point.ttl for point in self.prompt.markers
        }

    @as_described()
    def marked(self, markers: Mapping[int, int]) -> "Request":
        """With these markers and no others."""
        if markers == self.markers:
            return self
        paths = {self.prompt.path(position - 1) if position else AUTOMATIC: ttl for position, ttl in markers.items()}
        return self.with_body(set_markers(self.body(), self.api, self.rules, paths))

    def markable(self, position: int) -> int | None:
        """The nearest position that can take a marker, from this one backwards."""
        if self.rules.matcher != "breakpoints":
            return None
        return next((at for at in range(position, 0, -1) if markable(self.digest, at - 1)), None)

    def marked_like(self, before: "Request") -> "Request":
        """With the markers that it had before its blocks were rearranged."""
        old, new, markers = before.prompt, self.prompt, {}
        for position, ttl in before.markers.items():
            if position == TOP_LEVEL:
                markers[position] = ttl
                continue
            section, key = old.section(position - 1), old.keys[position - 1]
            behind, span = old.span(section).stop - position, new.span(section)
            stays = behind and section == "history" and new.keys.count(key) == 1
            if found := self.markable(new.keys.index(key) + 1 if stays else max(span.stop - behind, span.start)):
                markers[found] = ttl
        return self.marked(markers)


@dataclass(frozen=True, eq=False)
class Draft:
    baseline: Request
    request: Request
    gap: float | None = None
    """Seconds from the start of one to the start of the other. None waits until the baseline's entry is readable."""
    steps: tuple[str, ...] = ()
    """What has been done to the logged pair."""
    notes: tuple[str, ...] = ()
    """Where it differs from the log for reasons of its own."""

    @property
    def pair(self) -> tuple[Request, Request]:
        return self.baseline, self.request

    def side(self, side: Side) -> Request:
        return self.baseline if side == "baseline" else self.request

    def with_side(self, side: Side, request: Request) -> "Draft":
        return replace(self, baseline=request) if side == "baseline" else replace(self, request=request)

    def each(self, change: Callable[[Request], Request]) -> "Draft":
        return replace(self, baseline=change(self.baseline), request=change(self.request))

    def after(self, step: str) -> "Draft":
        return replace(self, steps=(*self.steps, step))

    def noting(self, note: str) -> "Draft":
        return self if note in self.notes else replace(self, notes=(*self.notes, note))

    def same_as(self, other: "Draft") -> bool:
        sent = ([(request.url, request.headers, request.data) for request in draft.pair] for draft in (self, other))
        return self.gap == other.gap and next(sent) == next(sent)

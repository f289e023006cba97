"""Filtering and sorting the list of requests."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from cachescope.diagnosis.verdict import Verdict
from cachescope.engine.selection import FIELDS, value_of

SORTS: dict[str, Callable[[Verdict], float]] = {
    "time": lambda verdict: verdict.number,
    "wasted": lambda verdict: -(verdict.wasted_usd or verdict.lost_tokens * 1e-12),
    "cost": lambda verdict: -(verdict.cost_usd or 0.0),
    "prompt": lambda verdict: -(verdict.usage.prompt if verdict.usage else 0),
    "hit": lambda verdict: 2.0 if not verdict.usage or (rate := verdict.usage.hit_rate) is None else rate,
    "conv": lambda verdict: verdict.conversation,
}
_STATES: dict[str, Callable[[Verdict], object]] = {
    "miss": lambda verdict: verdict.faults,
    "hit": lambda verdict: verdict.usage and verdict.usage.cache_read and not verdict.faults,
    "failed": lambda verdict: verdict.failed,
}
_SEARCHED = ("model", "provider", "cause", "kind", "source", "caller")


@dataclass(frozen=True)
class Scope:
    """The requests of one finding or group."""

    name: str
    holds: Callable[[Verdict], bool]


@dataclass(frozen=True)
class Query:
    text: str = ""
    scope: Scope | None = None
    sort: str = "time"
    reverse: bool = False

    @property
    def filters(self) -> bool:
        return bool(self.text.strip() or self.scope)

    @property
    def is_plain(self) -> bool:
        return not self.filters and self.sort == "time" and not self.reverse

    def apply(self, requests: Sequence[Verdict]) -> Sequence[Verdict]:
        if self.is_plain:
            return requests
        for test in [*([self.scope.holds] if self.scope else []), *map(_test, self.text.split())]:
            requests = list(filter(test, requests))
        return sorted(requests, key=SORTS[self.sort], reverse=self.reverse)


def _test(term: str) -> Callable[[Verdict], object]:
    """`miss`, `hit` or `failed`; KEY=GLOB as `--where` takes it; or a word. `-` ahead of any of them excludes."""
    if term.startswith("-") and term.strip("-"):
        wanted = _test(term.lstrip("-"))
        return lambda verdict: not wanted(verdict)
    key, equals, glob = term.partition("=")
    if equals:
        return lambda verdict: fnmatchcase(value_of(verdict, "conversation" if key == "conv" else key) or "", glob)
    word = term.lower()

    def mentions(verdict: Verdict) -> bool:
        facts = [*(FIELDS[name](verdict) for name in _SEARCHED), verdict.fault and verdict.fault.summary]
        return any(word in str(fact).lower() for fact in facts if fact)

    return _STATES.get(word, mentions)

"""Choosing and grouping requests after they have been judged."""

import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from fnmatch import fnmatchcase

from cachescope.apis.content import fingerprint
from cachescope.diagnosis.verdict import Verdict
from cachescope.logs.times import epoch_seconds

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}

FIELDS: dict[str, Callable[[Verdict], object]] = {
    "conversation": lambda verdict: verdict.conversation,
    "model": lambda verdict: verdict.digest.route.model,
    "provider": lambda verdict: verdict.digest.route.provider,
    "cause": lambda verdict: verdict.cause,
    "kind": lambda verdict: verdict.fault and verdict.fault.kind,
    "source": lambda verdict: verdict.exchange.source,
    "session": lambda verdict: verdict.digest.session,
    "user": lambda verdict: verdict.digest.options.user,
    "scope": lambda verdict: fingerprint(repr(verdict.digest.scope)),
    "caller": lambda verdict: verdict.exchange.caller,
}


def value_of(verdict: Verdict, key: str) -> str | None:
    """A request's value for a key: one of FIELDS, else a tag, else a request header. `tags.` or `header.` insists."""
    if key in FIELDS:
        value = FIELDS[key](verdict)
        return None if value is None else str(value)
    exchange = verdict.exchange
    if not key.startswith("header.") and (tag := exchange.tags.get(key.removeprefix("tags."))) is not None:
        return tag
    return exchange.headers.get(key.removeprefix("header.").lower())


def parse_time(text: str) -> float:
    """An age such as `90m`, or an ISO date or time, in UTC unless it has a zone. Raises ValueError."""
    if age := re.fullmatch(r"(\d+(?:\.\d+)?)([smhdw])", text):
        return time.time() - float(age[1]) * _UNITS[age[2]]
    return epoch_seconds(datetime.fromisoformat(text))


@dataclass(frozen=True)
class Selection:
    """A test for verdicts. It is false, as a value, when it lets everything through."""

    since: float | None = None
    until: float | None = None
    model: str | None = None
    """A glob, or any part of the model's name."""
    where: tuple[tuple[str, str], ...] = ()
    """Keys with globs, all of which must match."""

    def __bool__(self) -> bool:
        return self != Selection()

    def __call__(self, verdict: Verdict) -> bool:
        started, route = verdict.exchange.started_at, verdict.digest.route
        return (
            (self.since is None or (started is not None and started >= self.since))
            and (self.until is None or (started is not None and started < self.until))
            and (not self.model or any(fnmatchcase(name, f"*{self.model}*") for name in (route.model, route.named)))
            and all(fnmatchcase(value_of(verdict, key) or "", glob) for key, glob in self.where)
        )

"""Fixes to when, where and how a request is sent."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from cachescope.apis.content import inner
from cachescope.diagnosis.verdict import Fault
from cachescope.model.digest import Digest
from cachescope.replay import bodies, edits
from cachescope.replay.draft import Draft, Request


def longer_lifetime(draft: Draft, fault: Fault) -> Iterator[Draft]:
    if lasting := [ttl for ttl in draft.request.digest.ttls if ttl >= (draft.gap or 0)]:
        yield edits.set_ttl(draft, min(lasting))
    elif draft.request.digest.route.vendor == "openai" and not draft.request.rules.ttls:
        yield edits.set_setting(draft, "prompt_cache_retention=24h")


def wait(draft: Draft, fault: Fault) -> Iterator[Draft]:
    yield edits.set_gap(draft, None)


def same_model(draft: Draft, fault: Fault) -> Iterator[Draft]:
    if model := draft.baseline.digest.options.model:
        yield edits.set_model(draft, model, ["request"])


def same_setting(draft: Draft, fault: Fault) -> Iterator[Draft]:
    name = fault.path or ""
    if name == "ttl":
        yield edits.set_ttl(draft, max(point.ttl for point in draft.request.prompt.breakpoints))
    else:
        yield from _as_baseline(draft, name, lambda digest: digest.settings.get(name))


def same_scope(draft: Draft, fault: Fault) -> Iterator[Draft]:
    name = fault.path or ""
    yield from _as_baseline(draft, name, lambda digest: digest.scope.get(name))


def _as_baseline(draft: Draft, name: str, value: Callable[[Digest], str | None]) -> Iterator[Draft]:
    """The engine knows how each API spells a setting, so this looks for the one loan that it notices."""
    for request in _loans(*draft.pair):
        if value(request.digest) == value(draft.baseline.digest):
            yield draft.with_side("request", request).after(f"Keep the baseline's {name}")
            return


def _loans(old: Request, new: Request) -> Iterator[Request]:
    """The request with one thing taken from the baseline, smallest first."""
    theirs, ours = edits.settings_of(old), edits.settings_of(new)
    for outer in theirs | ours:
        if theirs.get(outer) != ours.get(outer):
            nested = {
                f"{outer}.{key}": inner(theirs, outer).get(key) for key in inner(theirs, outer) | inner(ours, outer)
            }
            whole = {outer: theirs.get(outer)}
            # Half of a setting with a type is not valid.
            for name, value in (whole if f"{outer}.type" in nested else nested | whole).items():
                body = new.body()
                bodies.put_setting(body, name, value)
                yield new.with_body(body)
    yield replace(new, headers=old.headers)
    if old.api == new.api:
        yield replace(new, url=old.url)

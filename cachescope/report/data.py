"""The JSON report. docs/report.md describes it."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import islice

from msgspec import Struct

from cachescope.diagnosis.findings import Finding
from cachescope.diagnosis.verdict import Divergence, Verdict
from cachescope.engine.analysis import Analysis
from cachescope.engine.totals import Totals
from cachescope.model.body import Json, encode
from cachescope.model.display import moment
from cachescope.model.usage import Usage
from cachescope.report import quoting
from cachescope.report.groups import STANDARD, grouping
from cachescope.report.notes import notes

SCHEMA = 1
_GROUPS = 100


class Counts(Struct, gc=False):
    uncached: int
    cache_read: int | None
    cache_write: int | None
    output: int


class Line(Struct, gc=False):
    source: str
    line: int


class Difference(Struct, gc=False):
    path: str | None
    offset: int
    token: int
    before: str | None
    after: str | None


class Request(Struct, gc=False):
    source: str
    line: int
    started_at: datetime | None
    provider: str
    model: str
    conversation: int
    usage: Counts | None
    cost_usd: float | None
    expected_cache_read: int | None
    cause: str | None
    also: Sequence[str]
    evidence: str
    baseline: Line | None
    divergence: Difference | None
    lost_tokens: int
    wasted_usd: float | None
    first_byte_seconds: float | None
    caller: str | None
    tags: dict[str, str]
    provider_reason: str | None
    error: str | None
    chain_broken: bool
    simulated: bool


def report(
    analysis: Analysis, *, by: str | None = None, text: bool = True, everything: bool = False
) -> Iterator[bytes]:
    """One JSON object, in pieces, so that a long list of requests is never in memory at once."""
    keys = dict.fromkeys((*STANDARD, by) if by else STANDARD)
    head = {
        "schema": SCHEMA,
        "totals": totals(analysis.totals),
        "findings": [finding(each, text) for each in analysis.findings],
        "warnings": [finding(each, text) for each in analysis.warnings],
        "groups": {key: groups(analysis, key, None if everything or key == by else _GROUPS) for key in keys},
        "notes": [{"name": name, "text": sentence} for name, sentence in notes(analysis)],
        "skipped": analysis.skipped,
    }
    yield encode(head)[:-1] + b',"requests":['
    verdicts, comma = iter(analysis.requests), b""
    while batch := [request(verdict, text) for verdict in islice(verdicts, 1000)]:
        yield comma + encode(batch)[1:-1]
        comma = b","
    yield b"]}\n"


def usage(counts: Usage | None) -> Counts | None:
    if counts is None:
        return None
    if counts.cache_known:
        return Counts(counts.uncached, counts.cache_read, counts.cache_write, counts.output)
    return Counts(counts.uncached, None, None, counts.output)


def totals(sums: Totals) -> Json:
    names = (*sums.__struct_fields__, "saved_usd", "avoidable_usd")
    return {name: getattr(sums, name) for name in names} | {"usage": usage(sums.usage)}


def groups(analysis: Analysis, key: str, limit: int | None) -> Json:
    found = grouping(analysis, key)
    rows = [{"value": value} | totals(part.totals) for value, part in found.top(limit)]
    return {"count": len(found.ranked), "rows": rows}


def finding(found: Finding, text: bool = True) -> Json:
    fault, example = found.fault, found.example
    return {
        "cause": found.cause,
        "kind": found.kind,
        "path": quoting.path(found.path, example, fault.divergence, text),
        "count": found.count,
        "hidden": len(found.hidden),
        "lost_tokens": found.lost_tokens,
        "wasted_usd": found.wasted_usd,
        "cost_usd": found.cost_usd,
        "first_seen": moment(found.first_seen),
        "last_seen": moment(found.last_seen),
        "evidence": found.evidence,
        "summary": found.summary,
        "detail": quoting.detail(fault, text),
        "fix": found.fix,
        "callers": found.callers,
        "example": Line(example.exchange.source, example.exchange.line),
    }


def request(verdict: Verdict, text: bool = True) -> Request:
    digest, faults, bill, predicted = verdict.digest, verdict.faults, verdict.bill, verdict.predicted
    exchange, baseline = digest.exchange, verdict.baseline.digest.exchange if verdict.baseline else None
    return Request(
        exchange.source,
        exchange.line,
        moment(exchange.started_at),
        digest.route.provider,
        digest.route.named,
        verdict.conversation,
        usage(verdict.usage),
        bill.usd if bill else None,
        predicted.cache_read if predicted else None,
        faults[0].cause if faults else None,
        list(dict.fromkeys(fault.cause for fault in faults[1:])) if faults else (),
        verdict.evidence,
        Line(baseline.source, baseline.line) if baseline else None,
        _difference(verdict, verdict.divergence, text) if verdict.divergence else None,
        verdict.lost_tokens,
        verdict.wasted_usd,
        verdict.first_byte_seconds,
        exchange.caller,
        exchange.tags,
        digest.outcome.miss_reason,
        digest.outcome.error and quoting.error(verdict, text),
        digest.chain_broken,
        exchange.simulated,
    )


def _difference(verdict: Verdict, found: Divergence, text: bool) -> Difference:
    if text:
        return Difference(found.path, found.offset, found.token, found.before, found.after)
    return Difference(quoting.path(found.path, verdict, found, text), found.offset, found.token, None, None)

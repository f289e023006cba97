"""The JSON report. docs/report.md describes it."""

from collections.abc import Iterator
from itertools import islice

from cachescope.diagnosis.findings import Finding
from cachescope.diagnosis.verdict import Verdict
from cachescope.engine.analysis import Analysis
from cachescope.engine.totals import Totals
from cachescope.model.body import Json, encode
from cachescope.model.display import moment
from cachescope.model.usage import Usage

SCHEMA = 1


def report(analysis: Analysis) -> Iterator[bytes]:
    """One JSON object, in pieces, so that a long list of requests is never in memory at once."""
    head = {
        "schema": SCHEMA,
        "totals": totals(analysis.totals),
        "findings": [finding(each) for each in analysis.findings],
        "skipped": analysis.skipped,
    }
    yield encode(head)[:-1] + b',"requests":['
    rows, comma = map(request, analysis.requests), b""
    while batch := list(islice(rows, 1000)):
        yield comma + encode(batch)[1:-1]
        comma = b","
    yield b"]}\n"


def usage(counts: Usage | None) -> Json | None:
    if counts is None:
        return None
    read, write = (counts.cache_read, counts.cache_write) if counts.cache_known else (None, None)
    return {"uncached": counts.uncached, "cache_read": read, "cache_write": write, "output": counts.output}


def totals(sums: Totals) -> Json:
    return {name: getattr(sums, name) for name in (*sums.__struct_fields__, "saved_usd")} | {"usage": usage(sums.usage)}


def finding(found: Finding) -> Json:
    return {
        "cause": found.cause,
        "kind": found.kind,
        "path": found.path,
        "count": found.count,
        "hidden": len(found.hidden),
        "lost_tokens": found.lost_tokens,
        "wasted_usd": found.wasted_usd,
        "first_seen": moment(found.first_seen),
        "last_seen": moment(found.last_seen),
        "evidence": found.evidence,
        "summary": found.summary,
        "detail": found.fault.detail,
        "fix": found.fix,
        "example": {"source": found.example.exchange.source, "line": found.example.exchange.line},
    }


def request(verdict: Verdict) -> Json:
    digest, found, baseline = verdict.digest, verdict.divergence, verdict.baseline and verdict.baseline.exchange
    return {
        "source": digest.exchange.source,
        "line": digest.exchange.line,
        "started_at": moment(digest.exchange.started_at),
        "provider": digest.route.provider,
        "model": digest.route.named,
        "conversation": verdict.conversation,
        "usage": usage(verdict.usage),
        "cost_usd": verdict.cost_usd,
        "expected_cache_read": verdict.expected_cache_read,
        "cause": verdict.cause,
        "also": [fault.cause for fault in verdict.faults[1:]],
        "evidence": verdict.evidence,
        "baseline": baseline and {"source": baseline.source, "line": baseline.line},
        "divergence": found
        and {
            "path": found.path,
            "offset": found.offset,
            "token": found.token,
            "before": found.before,
            "after": found.after,
        },
        "lost_tokens": verdict.lost_tokens,
        "wasted_usd": verdict.wasted_usd,
        "first_byte_seconds": verdict.first_byte_seconds,
        "provider_reason": digest.outcome.miss_reason,
        "error": digest.outcome.error,
        "chain_broken": digest.chain_broken,
    }

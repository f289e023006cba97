"""A finding in words. Every string here has been through `visible`."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from cachescope.diagnosis.findings import Finding
from cachescope.diagnosis.verdict import Verdict
from cachescope.model.display import clip, moment, plural, usd, visible
from cachescope.report import quoting
from cachescope.report.quoting import Quote

KIND_NAMES = {"defect": "avoidable", "trade-off": "trade-off", "provider": "provider's miss"}
_EVIDENCE = {"predicted": "predicted, with no usage to check", "inferred": "inferred from usage alone"}
# The excerpts show these better than a sentence that quotes them again.
_SHOWN_BY_QUOTES = ("volatile-value", "whitespace", "key-order", "system-edited", "history-edited")


@dataclass(frozen=True)
class Card:
    mark: str
    """The finding's number, or `!` for a warning."""
    title: str
    tone: str
    """A kind of cause, `quiet` or `warning`."""
    amount: str
    amount_note: str
    tagline: str
    quotes: tuple[Quote, Quote] | None
    facts: list[tuple[str, str]]
    fix: str

    @property
    def fix_label(self) -> str:
        return "Advice" if self.tone in ("provider", "quiet") else "Fix"


def finding_cards(findings: Sequence[Finding], limit: int | None, text: bool) -> list[Card]:
    hiders = _hiders(findings)
    cards = []
    for number, finding in enumerate(findings[:limit], 1):
        card = _card(finding, str(number), text)
        card.facts.extend(_hidden_faults(finding, findings, hiders))
        cards.append(card)
    return cards


def warning_card(warning: Finding, text: bool) -> Card:
    tagline = f"{plural(warning.count, 'request')} · {warning.cause}"
    return replace(_card(warning, "!", text), tone="warning", amount="", amount_note="", tagline=tagline)


def _card(finding: Finding, mark: str, text: bool) -> Card:
    found = finding.fault.divergence
    quotes = quoting.quotes(found) if text and found and finding.cause != "tools-reordered" else None
    tone, amount, note = price(finding)
    tagline = (
        plural(finding.count or len(finding.hidden), "request"),
        f"{plural(finding.lost_tokens, 'token')} lost" if finding.lost_tokens and finding.wasted_usd else None,
        finding.cause,
        _EVIDENCE.get(finding.evidence),
    )
    facts = [(label, visible(value)) for label, value in _facts(finding, text, bool(quotes)) if value]
    title, fix = visible(finding.summary), visible(finding.fix)
    return Card(mark, title, tone, amount, note, " · ".join(filter(None, tagline)), quotes, facts, fix)


def price(finding: Finding) -> tuple[str, str, str]:
    if not finding.count:
        return finding.kind, "", "hidden"
    if finding.cause == "compaction":
        return ("quiet", usd(finding.cost_usd), "spent, not waste") if finding.cost_usd else ("quiet", "", "not waste")
    if not finding.lost_tokens:
        return "quiet", "", "nothing lost"
    amount = usd(finding.wasted_usd) if finding.wasted_usd else plural(finding.lost_tokens, "token")
    # Without the prompts, a miss that nothing explains cannot be laid at the provider's door.
    note = "unexplained" if (finding.kind, finding.evidence) == ("provider", "inferred") else KIND_NAMES[finding.kind]
    return finding.kind, f"~{amount}" if finding.evidence == "predicted" else amount, note


def _facts(finding: Finding, text: bool, quoted: bool) -> Iterator[tuple[str, str | None]]:
    fault, example, requests = finding.fault, finding.example, finding.requests or finding.hidden
    repeats = quoted and (fault.cause in _SHOWN_BY_QUOTES or fault.detail.startswith("“"))
    evidence = (not repeats and quoting.detail(fault, text)) or ""
    yield "Evidence", evidence
    where = quoting.path(fault.path, example, fault.divergence, text)
    if where and fault.token:
        yield "Where", f"{where}, at token ~{fault.token:,}"
    elif where and (fault.divergence or where not in f"{fault.summary} {evidence}"):
        yield "Where", where
    yield "Example", _against(example)
    yield "Seen", period(finding.first_seen, finding.last_seen)
    yield "Caller", _commonest([verdict.exchange.caller for verdict in requests])
    reasons = _commonest([verdict.digest.outcome.miss_reason for verdict in requests])
    if reasons not in evidence:
        yield "Provider", f"reports {reasons}"


def _against(verdict: Verdict) -> str:
    own = verdict.exchange
    if verdict.baseline is None:
        return own.place
    other = verdict.baseline.exchange
    return f"{own.place}, against {f'line {other.line}' if other.source == own.source else other.place}"


def _commonest(values: list[str | None]) -> str:
    counts = Counter(filter(None, values))
    shown = [
        clip(value, 120) + (f" ({count:,})" if count < len(values) else "") for value, count in counts.most_common(3)
    ]
    return ", ".join(shown) + (f" and {len(counts) - 3:,} more" if len(counts) > 3 else "")


def _hiders(findings: Sequence[Finding]) -> Counter[tuple[Finding, Finding]]:
    """In how many requests the first finding of each pair hides the second."""
    charged = {verdict: finding for finding in findings for verdict in finding.requests}
    return Counter((charged[verdict], finding) for finding in findings for verdict in finding.hidden)


def _hidden_faults(
    finding: Finding, findings: Sequence[Finding], hiders: Counter[tuple[Finding, Finding]]
) -> Iterator[tuple[str, str]]:
    behind = [(second, count) for (first, second), count in hiders.most_common() if first is finding]
    for second, count in behind[:3]:
        who = f"{count:,} of them" if count < finding.count else "they" if count > 1 else "it"
        number = findings.index(second) + 1
        yield "Also", f"With this mended, {who} would still miss. Finding {number}: {visible(second.summary)}"
    ahead = sorted(findings.index(first) + 1 for first, second in hiders if second is finding)
    if ahead:
        numbers = f"finding{'s' * (len(ahead) > 1)} {', '.join(map(str, ahead[:5]))}"
        requests = plural(len(finding.hidden), "more request" if finding.count else "request")
        yield "Hidden", f"Behind {numbers} in {requests}, whose loss is counted there"


def period(first: float | None, last: float | None) -> str | None:
    start, end = moment(first), moment(last)
    if start is None or end is None:
        return None
    opening = f"{start:%Y-%m-%d %H:%M:%S}"
    closing = f"{end:%Y-%m-%d %H:%M:%S}"
    return f"{opening} UTC" if opening == closing else f"{opening} to {closing.removeprefix(opening[:11])} UTC"

"""How a log stands against its budget."""

from collections.abc import Iterator

from rich.console import Console, RenderableType
from rich.text import Text

from cachescope.engine.analysis import Analysis
from cachescope.model.body import Json
from cachescope.model.display import plural, usd, visible
from cachescope.plan.budget import Check, Limit
from cachescope.report import data as report
from cachescope.report.cards import finding_cards
from cachescope.report.terminal import WIDEST, draw_card, pairs, show

_SHOWN = 10
_EXCUSES = {"defect": "Within the allowance", "trade-off": "Trade-off", "provider": "The provider's miss"}


def print_check(
    result: Check, analysis: Analysis, console: Console, *, text: bool = True, group: str | None = None
) -> None:
    width, plain = min(console.width, WIDEST), console.color_system is None
    if not result.passed:
        cards = finding_cards(analysis.findings, None, text)
        counted = [card for card, finding in zip(cards, analysis.findings, strict=True) if finding in result.counted]
        for card in counted[:_SHOWN]:
            show(console, [*draw_card(card, width, plain), ""])
        if len(counted) > _SHOWN:
            show(
                console, [Text(f"And {len(counted) - _SHOWN:,} more; `cachescope report --all` shows them.", "dim"), ""]
            )
    show(console, _summary(result, analysis, group))


def data(result: Check, analysis: Analysis, *, text: bool = True) -> Json:
    return {
        "passed": result.passed,
        "requests": result.scores.requests,
        "hit_rate": result.scores.hit_rate,
        "limits": result.limits,
        "findings": [report.finding(finding, text) for finding in result.counted],
        "allowed": [report.finding(finding, text) for finding in result.allowed],
        "skipped": analysis.skipped,
    }


def _summary(result: Check, analysis: Analysis, group: str | None) -> Iterator[RenderableType]:
    outcome = ("Passed", "bold green") if result.passed else ("Failed", "bold red")
    yield Text.assemble(outcome, f"  {f'{group}, ' if group else ''}{plural(result.scores.requests, 'request')}")
    rows = [
        (Text("✓ ", "not dim green") if limit.passed else Text("✗ ", "not dim red"), Text(_standing(limit, result)))
        for limit in result.limits
    ]
    yield pairs([*rows, *(("· ", Text(remark, "dim")) for remark in _remarks(result, analysis))])


def _standing(limit: Limit, result: Check) -> str:
    value, strict = limit.value, result.budget.strict
    if limit.name == "findings":
        if not value:
            return "No defects or trade-offs" if strict else "No defects"
        kinds = [finding.kind for finding in result.counted]
        return " and ".join(plural(kinds.count(kind), kind) for kind in dict.fromkeys(kinds))
    if limit.name == "max-waste":
        if value is None:
            return f"The waste has no known price, so it cannot be held to {usd(limit.limit)}"
        return f"Waste of {usd(value)} is {'within' if limit.passed else 'over'} the {usd(limit.limit)} allowed"
    if value is None:
        return "The hit rate is unknown"
    excused = "" if value == result.scores.hit_rate else ", counting the provider's and ignored misses as hits"
    return (
        f"A hit rate of {value:.1%} {'meets' if limit.passed else 'is under'} the {limit.limit:.1%} required{excused}"
    )


def _remarks(result: Check, analysis: Analysis) -> Iterator[str]:
    for finding in (result.allowed + result.counted * result.passed)[:_SHOWN]:
        why = "Ignored" if finding.cause in result.budget.ignore else _EXCUSES[finding.kind]
        count = plural(finding.count or len(finding.hidden), "request")
        yield f"{why}: {visible(finding.summary)} ({finding.cause}, {count})"
    for warning in analysis.warnings:
        yield f"Warning: {visible(warning.summary)} ({visible(warning.example.exchange.place)})"
    if not result.compared:
        yield "No request repeats enough of an earlier one to be compared with it"
    if result.scores.predicted:
        yield f"Predicted from the cache rules for {plural(result.scores.predicted, 'request')} with no usage"
    if skipped := (analysis.whole or analysis).skipped:
        yield f"Skipped {len(skipped):,}, first {visible(str(skipped[0]))}"

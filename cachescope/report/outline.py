"""What a report says, whichever format it is drawn in. Every string here has been through `visible`."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePath

from cachescope.engine.analysis import Analysis
from cachescope.engine.totals import Totals
from cachescope.model.display import duration, percent, plural, usd, visible
from cachescope.report.cards import Card, finding_cards, period, warning_card
from cachescope.report.notes import notes
from cachescope.report.tables import Table, tables

_FINDINGS, _ROWS, _ASKED_ROWS, _SKIPPED = 10, 5, 25, 10


@dataclass(frozen=True)
class Figure:
    label: str
    value: str
    note: str = ""
    tone: str = ""


@dataclass(frozen=True)
class Outline:
    title: str
    subtitle: str
    figures: list[Figure]
    mix: dict[str, int]
    """Input tokens that were read, written and uncached. Empty where that is unknown."""
    findings: list[Card]
    after_findings: str | None
    """That there are none, or how many more there are."""
    warnings: list[Card]
    tables: list[Table]
    legend: str
    notes: list[str]
    skipped_title: str
    skipped: list[str]


def outline(analysis: Analysis, *, by: str | None = None, text: bool = True, everything: bool = False) -> Outline:
    """Long lists are cut unless `everything` is asked for. With no `text`, nothing is quoted from a prompt."""

    def limit(count: int) -> int | None:
        return None if everything else count

    usage = analysis.totals.usage
    mix = {"read": usage.cache_read, "written": usage.cache_write, "uncached": usage.uncached}
    cards = finding_cards(analysis.findings, limit(_FINDINGS), text)
    skipped = [visible(str(each)) for each in analysis.skipped[: limit(_SKIPPED)]]
    if more := len(analysis.skipped) - len(skipped):
        skipped.append(f"and {more:,} more; --all lists them")
    groups = tables(analysis, by, limit(_ASKED_ROWS if by else _ROWS))
    return Outline(
        title(analysis),
        subtitle(analysis),
        list(_figures(analysis.totals)) if analysis.requests else [],
        mix if usage.cache_known and usage.input else {},
        cards,
        after_findings(analysis, len(cards)),
        [warning_card(warning, text) for warning in analysis.warnings],
        groups,
        " ".join(line for name, line in _LEGEND.items() if any(name in table.columns for table in groups)),
        [visible(sentence) for _, sentence in notes(analysis)],
        f"Skipped ({len(analysis.skipped):,})",
        skipped,
    )


_LEGEND = {
    "Lost": "Lost: tokens that could have been read.",
    "Unread": "Unread: tokens written, never read.",
    "Wait": "Wait: median first byte, hit/miss.",
}


def title(analysis: Analysis) -> str:
    sources = dict.fromkeys(verdict.exchange.source for verdict in (analysis.whole or analysis).requests)
    first = visible(PurePath(min(sources, default="")).name)
    return f"{first} and {plural(len(sources) - 1, 'more log')}" if len(sources) > 1 else first


def subtitle(analysis: Analysis) -> str:
    requests, total = analysis.requests, len((analysis.whole or analysis).requests)
    times = [time for verdict in requests if (time := verdict.exchange.started_at) is not None]
    count = plural(total, "request")
    if len(requests) != total:
        count = f"{len(requests):,} of {count}"
    parts = count, period(min(times, default=None), max(times, default=None))
    return " · ".join(filter(None, (*parts, "simulated" if analysis.totals.simulated else None)))


def _figures(sums: Totals) -> Iterator[Figure]:
    yield Figure("Hit rate", percent(sums.hit_rate), "of input tokens" if sums.hit_rate is not None else "")
    if not sums.usage.cache_known:
        yield Figure("Input", f"{sums.usage.input:,}", "tokens")
    left_out = f"without {plural(sums.unpriced_requests, 'unpriced request')}" if sums.unpriced_requests else ""
    yield Figure("Spent", usd(sums.cost_usd), "" if sums.cost_usd is None else left_out or "at list prices")
    if sums.saved_usd is not None:
        against = f"against {usd(sums.uncached_cost_usd)} with no caching"
        if sums.saved_usd < 0:
            yield Figure("Overpaid", usd(-sums.saved_usd), against)
        else:
            yield Figure("Saved", usd(sums.saved_usd), against)
        others = {"in trade-offs": sums.wasted_usd["trade-off"], "unexplained": sums.wasted_usd["provider"]}
        besides = " and ".join(f"{usd(amount)} {name}" for name, amount in others.items() if amount)
        tone = "defect" if sums.avoidable_usd else ""
        yield Figure("Avoidable", usd(sums.avoidable_usd), besides and f"besides {besides}", tone)
    elif sums.lost_tokens:
        yield Figure("Lost", f"{sums.lost_tokens:,}", "tokens that could have been read")
    if sums.predicted_waste_usd:
        yield Figure("Predicted", f"~{usd(sums.predicted_waste_usd)}", "of waste in requests with no cache counts")
    if sums.unread_write_tokens:
        premium = f", at a premium of {usd(sums.unread_write_usd)}" if sums.unread_write_usd else ""
        yield Figure("Unread", f"{sums.unread_write_tokens:,}", f"tokens written and never read{premium}")
    waits = [(wait, on) for wait, on in ((sums.first_byte_hit, "hit"), (sums.first_byte_miss, "miss")) if wait]
    if waits:
        other = "".join(f", {duration(wait)} on a {on}" for wait, on in waits[1:])
        yield Figure("First byte", duration(waits[0][0]), f"on a {waits[0][1]}{other} (median)")


def after_findings(analysis: Analysis, shown: int) -> str | None:
    if rest := analysis.findings[shown:]:
        wasted, lost = sum(each.wasted_usd or 0.0 for each in rest), sum(each.lost_tokens for each in rest)
        loss = usd(wasted) if wasted else plural(lost, "token")
        return f"{plural(len(rest), 'smaller finding')} lost {loss}; --all shows them."
    if shown:
        return None
    if not analysis.requests:
        return "No request matches the filters."
    if all(each.usage and each.usage.prompt < each.digest.route.rules.minimum for each in analysis.requests):
        return "No findings: every prompt is shorter than its model can cache."
    if not any(verdict.baseline for verdict in analysis.requests):
        return "No findings: no request repeats enough of an earlier one to be compared with it."
    if all(verdict.evidence == "predicted" for verdict in analysis.requests):
        return "No findings: the cache rules predict no loss."
    return "No findings: nothing that could have been read from the cache was lost."

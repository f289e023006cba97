"""Two logs side by side."""

from collections.abc import Callable, Iterator

from rich.console import Console, RenderableType
from rich.table import Column, Table
from rich.text import Text

from cachescope.model.body import Json
from cachescope.model.display import percent, plural, usd, visible
from cachescope.plan.comparison import Change, Comparison, Share, Side
from cachescope.report.outline import title
from cachescope.report.terminal import pairs, show

_TONES = {"new": "red", "remains": "yellow", "gone": "green"}
_UNALIKE = 0.2
"""Prompts whose mean sizes differ by more than this are different traffic."""


def print_comparison(comparison: Comparison, console: Console, group: str | None = None) -> None:
    show(console, _sections(comparison, group))


def data(comparison: Comparison) -> Json:
    def side(each: Side) -> Json:
        sums = each.scores
        return {
            "requests": sums.requests,
            "hit_rate": sums.hit_rate,
            "cost_per_request_usd": sums.cost_per_request,
            "prompt_cost_per_request_usd": sums.prompt_cost_per_request,
            "avoidable_per_request_usd": each.avoidable_per_request,
            "prompt_tokens_per_request": sums.tokens_per_request,
            "predicted_requests": sums.predicted,
            "unpriced_requests": sums.unpriced,
            "skipped": each.analysis.skipped,
        }

    findings = [
        {name: getattr(change.finding, name) for name in ("cause", "kind", "summary")}
        | {"status": change.status, "before": change.before, "after": change.after}
        for change in comparison.changes
    ]
    return {"before": side(comparison.before), "after": side(comparison.after), "findings": findings}


def _sections(comparison: Comparison, group: str | None) -> Iterator[RenderableType]:
    before, after = comparison.before, comparison.after
    yield Text(f"{title(before.analysis)} → {title(after.analysis)}{f', {group}' if group else ''}", "bold")
    yield from ("", _figures(before, after), "")
    if comparison.changes:
        yield pairs(map(_change, comparison.changes), 9)
    else:
        yield Text("No findings in either log.", "green")
    if notes := list(_notes(before, after)):
        yield from ("", Text("Notes", "bold"), pairs(("· ", Text(note)) for note in notes))


def _figures(before: Side, after: Side) -> Table:
    grid = Table.grid(Column(), *(Column(justify="right", no_wrap=True) for _ in range(3)), padding=(0, 3))
    grid.add_row("", "Before", "After", "Change", style="bold")
    old, new = before.scores, after.scores
    grid.add_row("Requests", f"{old.requests:,}", f"{new.requests:,}")
    points = None if old.hit_rate is None or new.hit_rate is None else 100 * (new.hit_rate - old.hit_rate)
    grid.add_row("Hit rate", percent(old.hit_rate), percent(new.hit_rate), _signed(points, " points", better=1))
    rows: list[tuple[str, float | None, float | None, Callable[[float | None], str], int]] = [
        ("Cost per request", old.cost_per_request, new.cost_per_request, usd, -1),
        ("  of the prompt", old.prompt_cost_per_request, new.prompt_cost_per_request, usd, -1),
        ("  avoidable", before.avoidable_per_request, after.avoidable_per_request, usd, -1),
        ("Tokens per prompt", old.tokens_per_request, new.tokens_per_request, _count, 0),
    ]
    for label, was, now, spell, better in rows:
        share = 0.0 if was == now == 0 else 100 * (now / was - 1) if was and now is not None else None
        grid.add_row(label, spell(was), spell(now), _signed(share, "%", better))
    return grid


def _count(tokens: float | None) -> str:
    return "unknown" if tokens is None else f"{tokens:,.0f}"


def _signed(amount: float | None, unit: str, better: int) -> Text:
    if amount is None or not round(amount):
        return Text("" if amount is None else "same", "dim")
    style = "green" if amount * better > 0 else "red" if better else ""
    return Text(f"{'+' if amount > 0 else '−'}{abs(amount):,.0f}{unit}", style)


def _change(change: Change) -> tuple[Text, Text]:
    finding = change.finding
    shares = " → ".join(_share(share) for share in (change.before, change.after) if share)
    words = Text.assemble((visible(finding.summary), "bold"), "\n", (f"{shares} · {finding.cause}", "dim"))
    return Text(change.status.capitalize(), f"not dim {_TONES[change.status]}"), words


def _share(share: Share) -> str:
    loss = usd(share.wasted_usd) if share.wasted_usd else plural(share.lost_tokens, "token")
    return plural(share.requests, "request") + (f", {loss}" if share.lost_tokens else "")


def _notes(before: Side, after: Side) -> Iterator[str]:
    old, new = before.scores.tokens_per_request, after.scores.tokens_per_request
    if old and new and abs(new / old - 1) > _UNALIKE:
        yield "The prompts differ in size, so caching is not the only reason for the change in cost."
    models = [{each.digest.route.model for each in side.analysis.requests} for side in (before, after)]
    if models[0] != models[1]:
        yield "The logs use different models, and so different prices."
    for name, side in (("Before", before), ("After", after)):
        if count := side.scores.predicted:
            yield f"{name}: the figures for {plural(count, 'request')} with no usage are predicted, without output."
        if count := side.scores.unpriced:
            yield f"{name}: the costs leave out {plural(count, 'request')} with no known price."
        if skipped := side.analysis.skipped:
            yield f"{name}: skipped {len(skipped):,}, first {visible(str(skipped[0]))}."

"""What each list shows."""

import time
from collections.abc import Callable, Sequence
from pathlib import PurePath

from rich.text import Text

from cachescope.diagnosis.findings import Finding
from cachescope.diagnosis.verdict import Verdict
from cachescope.model.display import clip, duration, percent, plural, usd, visible
from cachescope.report import cards
from cachescope.report.diff.lines import clock
from cachescope.report.diff.side import shown_usage
from cachescope.report.palette import Palette
from cachescope.report.tables import UNKNOWN, tokens
from cachescope.tui.summary import Group, Summary, expires_at
from cachescope.tui.table import Column


def finding_columns(summary: Summary) -> list[Column[Finding]]:
    warnings = set(summary.analysis.warnings)

    def priced(finding: Finding) -> tuple[str, str, str]:
        return ("warning", "", "warning") if finding in warnings else cards.price(finding)

    def amount(finding: Finding, palette: Palette) -> Text:
        tone, figure, note = priced(finding)
        if not figure:
            return Text(note if len(note) < 9 else UNKNOWN, palette.muted)
        return Text(figure if "$" in figure else f"{tokens(finding.lost_tokens)} tok", f"bold {palette.tone(tone)[1]}")

    def headline(finding: Finding, palette: Palette) -> Text:
        mark = "" if finding.evidence == "observed" or finding in warnings else f"  {finding.evidence}"
        return Text.assemble(palette.tone(priced(finding)[0]), " ", _safe(finding.summary), (mark, palette.muted))

    shown, pattern = summary.findings[:50], _time_pattern(summary.analysis.requests)
    wide = min(max((len(each.summary) + 13 * (each.evidence != "observed") for each in shown), default=0) + 2, 66)
    return [
        Column("wasted", 9, amount, figures=True),
        Column("calls", 6, lambda f, _: f"{f.count or len(f.hidden):,}×", figures=True),
        Column("finding", wide, headline),
        Column(
            "where" * any(each.path for each in shown), 0, lambda f, _: _safe(f.path or ""), needs=wide + 44, muted=True
        ),
        Column(
            "caller" * any(each.example.exchange.caller for each in shown),
            28,
            lambda f, _: _tail(f.example.exchange.caller or "", 28),
            needs=wide + 136,
            muted=True,
        ),
        Column("kind", 16, lambda f, _: priced(f)[2], needs=wide + 92, muted=True),
        Column("lost", 18, lambda f, _: plural(f.lost_tokens, "token") if f.lost_tokens else "", True, wide + 74),
        Column("last seen", len(pattern) + 1, lambda f, _: clock(f.last_seen, pattern), True, wide + 104, muted=True),
    ]


def request_columns(
    requests: Sequence[Verdict], pinned: Callable[[], Verdict | None], latest: Callable[[], Sequence[Verdict]] | None
) -> list[Column[Verdict]]:
    """`latest` gives the newest call of each conversation, in a live tail."""

    def number(verdict: Verdict, palette: Palette) -> Text:
        held = (other := pinned()) and other.exchange is verdict.exchange
        return Text(f"{'●' if held else ''}{verdict.number}", palette.accent if held else palette.muted)

    def expiry(verdict: Verdict, palette: Palette) -> Text:
        return countdown(verdict, palette) if latest and verdict in latest() else Text()

    pattern = _time_pattern(requests)
    models = max((len(each.digest.route.model) for each in (*requests[:100], *requests[-100:])), default=0)
    return [
        Column("#", len(str(requests[-1].number)) + 1 if requests else 2, number, figures=True),
        Column("time UTC", len(pattern), lambda v, _: clock(v.exchange.started_at, pattern) or UNKNOWN),
        Column("conv", 4, lambda v, _: tokens(v.conversation), figures=True),
        Column("model", min(max(models, 5), 28), lambda v, _: _safe(v.digest.route.model), needs=106, muted=True),
        Column("model", 10, lambda v, _: _tail(v.digest.route.model.removeprefix("claude-"), 10), muted=True, upto=106),
        Column("prompt", 9, _prompt, figures=True, needs=106),
        Column("cache", 24, lambda v, palette: palette.bar(shown_usage(v), 24), needs=140),
        Column("cache", 8, lambda v, palette: palette.bar(shown_usage(v), 8), upto=140),
        Column("hit", 4, _hit, figures=True, needs=92),
        Column("cost", 8, lambda v, _: UNKNOWN if v.cost_usd is None else usd(v.cost_usd), figures=True),
        Column("wasted", 8, _wasted, figures=True, needs=120),
        *[Column("expires", 7, expiry, figures=True, needs=100)] * bool(latest),
        Column("cause", 0, _cause, upto=165),
        Column("cause", 23, _cause, needs=165),
        Column(
            "",
            0,
            lambda v, _: _safe(v.fault.summary if v.fault else v.digest.outcome.error or ""),
            needs=165,
            muted=True,
        ),
        Column(
            "source",
            26,
            lambda v, _: _tail(f"{PurePath(v.exchange.source).name}:{v.exchange.line}", 26),
            True,
            185,
            True,
        ),
    ]


def group_columns(key: str, live: bool) -> list[Column[Group]]:
    def money(amount: float | None) -> str:
        return UNKNOWN if amount is None else usd(amount)

    def wasted(group: Group, palette: Palette) -> Text:
        sums = group.totals
        amount = sums.all_wasted_usd
        return Text(money(amount), palette.tone("defect" if sums.avoidable_usd else "trade-off" if amount else "")[1])

    def waits(group: Group, _: Palette) -> str:
        both = group.totals.first_byte_hit, group.totals.first_byte_miss
        return " / ".join(UNKNOWN if wait is None else duration(wait) for wait in both)

    def name(group: Group, palette: Palette) -> Text:
        first = group.requests[0]
        about = f"  {first.digest.route.model}  {PurePath(first.exchange.source).name}" if key == "conversation" else ""
        return Text.assemble(_safe(group.value or "(none)"), (_safe(about), palette.muted))

    return [
        Column(f"by {_safe(key)}", 0, name),
        Column("calls", 7, lambda g, _: f"{len(g.requests):,}", figures=True),
        Column("cache", 24, lambda g, palette: palette.bar(g.totals.usage, 24), needs=120),
        Column("hit", 4, lambda g, _: UNKNOWN if g.totals.hit_rate is None else percent(g.totals.hit_rate), True),
        Column("spent", 9, lambda g, _: money(g.totals.cost_usd), figures=True),
        Column("saved", 9, lambda g, _: money(g.totals.saved_usd), figures=True),
        Column("wasted", 9, wasted, figures=True),
        Column("tokens lost", 11, lambda g, _: tokens(g.totals.lost_tokens), True, 100),
        Column("never read", 10, lambda g, _: tokens(g.totals.unread_write_tokens), True, 140),
        Column("first byte, hit / miss", 22, waits, True, 165, muted=True),
        *[Column[Group]("expires", 7, lambda g, palette: countdown(g.requests[-1], palette), True)]
        * (live and key == "conversation"),
    ]


def countdown(verdict: Verdict, palette: Palette) -> Text:
    """The time left until what a call cached expires."""
    if (end := expires_at(verdict)) is None:
        return Text(UNKNOWN, palette.muted)
    left = int(end - time.time())
    if left < 0:
        return Text("expired", palette.muted)
    words = duration(left) if left >= 7200 else f"{left // 60}:{left % 60:02}"
    return Text(words, f"bold {palette.written}" if left < 60 else palette.read)


def _time_pattern(requests: Sequence[Verdict]) -> str:
    """With the date, unless the log lies within one day. It is as wide as what it prints."""
    days = {clock(each.exchange.started_at, "%F") for each in (*requests[:1], *requests[-1:])}
    return "%m-%d %H:%M:%S" if len(days) > 1 else "%H:%M:%S"


def _safe(text: str) -> str:
    return visible(clip(text, 300))


def _tail(text: str, width: int) -> str:
    """Paths and names of models differ at their ends."""
    text = visible(text[-width - 1 :])
    return text if len(text) <= width else "…" + text[1 - width :]


def _prompt(verdict: Verdict, _: Palette) -> str:
    usage = shown_usage(verdict)
    return f"{'' if verdict.usage else '~'}{usage.prompt:,}" if usage else UNKNOWN


def _hit(verdict: Verdict, _: Palette) -> str:
    return percent(rate) if verdict.usage and (rate := verdict.usage.hit_rate) is not None else UNKNOWN


def _wasted(verdict: Verdict, palette: Palette) -> Text:
    if not (verdict.fault and verdict.lost_tokens):
        return Text()
    amount = usd(verdict.wasted_usd) if verdict.wasted_usd else f"{tokens(verdict.lost_tokens)} tok"
    return Text(f"{'~' * (verdict.evidence == 'predicted')}{amount}", palette.tone(verdict.fault.kind)[1])


def _cause(verdict: Verdict, palette: Palette) -> Text:
    if verdict.failed:
        return Text("! failed", palette.tone("warning")[1])
    if not verdict.fault:
        return Text("broken chain" if verdict.digest.chain_broken else "", palette.muted)
    sign, colour = palette.tone(verdict.fault.kind if verdict.lost_tokens else "quiet")
    more = f" +{len(verdict.faults) - 1}" if verdict.faults[1:] else ""
    return Text(f"{sign} {verdict.cause}{more}", colour)

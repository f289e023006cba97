"""What tells two requests apart besides their text: settings, times and counts."""

from collections.abc import Iterator
from pathlib import PurePath

from rich.cells import cell_len
from rich.text import Text

from cachescope.diagnosis.verdict import Verdict
from cachescope.model.display import clip, duration, visible
from cachescope.report.diff.lines import clock, fit, spread
from cachescope.report.diff.side import shown_usage
from cachescope.report.palette import Palette

CAPTURE = "Usage only. To see prompts, record them with `cachescope run -- COMMAND`."
_LABEL, _LONGEST_BAR, _MOST_CHANGES = 12, 60, 4


def title(verdict: Verdict, role: str, since: Verdict | None, width: int, palette: Palette) -> Text:
    """Which request this is. The least useful facts are left out first."""
    exchange = verdict.exchange
    gap = verdict.seconds_since(since) if since else None
    time = clock(exchange.started_at) + ("" if gap is None else f" ({'−' if gap < 0 else '+'}{duration(abs(gap))})")
    name = Text.assemble((f"#{verdict.number}", "bold"), (f" {role}".rstrip(), "bold"), f"  {time}".rstrip())
    model = visible(clip(verdict.digest.route.named, 40))
    place, room = visible(f"{PurePath(exchange.source).name}:{exchange.line}"), width - name.cell_len - 2
    choices = f"{model}  {place}", place, f"…{place[1 - room :]}" * (room > 15), f"line {exchange.line}"
    facts = next((text for text in choices if 0 < cell_len(text) <= room), "")
    return spread(name, Text(facts, palette.muted), width) if facts else name


def titles_in_one(old: Verdict, new: Verdict, roles: tuple[str, str], width: int, palette: Palette) -> Text:
    """Both titles in one line, with the signs that tell the two apart in one column."""
    left = title(old, roles[0], None, 0, palette)
    signs = [(sign, palette.divergent) for sign in ("− ", "   + ")]
    return Text.assemble(signs[0], left, signs[1], title(new, roles[1], old, width - left.cell_len - 7, palette))


def evidence(old: Verdict, new: Verdict, width: int, palette: Palette) -> list[Text]:
    causes = [fault.cause for fault in new.faults] if new.baseline is old else []
    cells = max(min(width - _LABEL - 32, _LONGEST_BAR), 6)
    rows = list(_changes(old, new, palette))[:_MOST_CHANGES]
    if "expired" in causes:
        rows += _expiry(old, new, cells, palette)
    elif "concurrent" in causes:
        rows += _overlap(old, new, cells, palette)
    elif causes and not new.faults[0].divergence and not rows:
        rows += _shortfall(new, cells, palette)
    label_width = max([_LABEL, *(len(label) + 2 for label, _ in rows)])
    return [Text.assemble(fit(Text(label, palette.muted), label_width), value) for label, value in rows]


def known(verdict: Verdict, palette: Palette) -> list[Text]:
    """All that a log without request bodies says of a call."""
    usage, digest = verdict.usage, verdict.digest
    facts = {
        "model": digest.route.named,
        "prompt": usage and f"{usage.prompt:,} tokens",
        "lifetime": verdict.lifetime and duration(verdict.lifetime),
        "started": clock(verdict.exchange.started_at, "%Y-%m-%d %H:%M:%S UTC"),
        "session": digest.session,
        **verdict.exchange.clues,
        "provider": digest.outcome.miss_reason and f"reports {digest.outcome.miss_reason}",
    }
    return [
        Text.assemble((f"{visible(name):<{_LABEL - 1}} ", palette.muted), visible(clip(value, 200)))
        for name, value in facts.items()
        if value
    ]


def _changes(old: Verdict, new: Verdict, palette: Palette) -> Iterator[tuple[str, Text]]:
    was, now = (
        {"model": digest.route.model, **digest.scope, **digest.route.rules.defaults, **digest.settings}
        for digest in (old.digest, new.digest)
    )
    for name in {**was, **now}:
        if was.get(name) != now.get(name):
            before, after = (visible(clip(each.get(name, "unset"), 60)) for each in (was, now))
            if name in ("credential", "account"):
                before, after = f"fingerprint {before[:6]}", after[:6]
            yield visible(name), Text.assemble(before, (" → ", palette.muted), (after, palette.changed))


def _expiry(old: Verdict, new: Verdict, cells: int, palette: Palette) -> Iterator[tuple[str, Text]]:
    gap, lifetime = new.seconds_since(old), old.lifetime
    if gap and lifetime and gap > lifetime:
        alive = min(max(round(cells * lifetime / gap), 1), cells - 1)
        yield "lifetime", Text.assemble(("━" * alive, palette.read), f" {duration(lifetime)}")
        late = ("╍" * (cells - alive), palette.divergent)
        words = (f", {duration(gap - lifetime)} too late", palette.divergent)
        yield "gap", Text.assemble(("━" * alive, palette.muted), late, f" {duration(gap)}", words)


def _overlap(old: Verdict, new: Verdict, cells: int, palette: Palette) -> Iterator[tuple[str, Text]]:
    origin, start = old.exchange.started_at, new.exchange.started_at
    ready = old.exchange.first_byte_at or old.exchange.ended_at
    if origin is not None and start is not None and ready is not None and origin <= start < ready:
        waited = min(int(cells * (start - origin) / (ready - origin)), cells - 1)
        moment = "first byte" if old.exchange.first_byte_at else "ended"
        yield (
            f"#{old.number}",
            Text.assemble(("═" * cells + "▸", palette.written), f" {moment} at {duration(ready - origin)}"),
        )
        early = ("▸" + "╍" * (cells - waited), palette.divergent)
        yield f"#{new.number}", Text.assemble(" " * waited, early, f" started {duration(ready - start)} too early")


def _shortfall(verdict: Verdict, cells: int, palette: Palette) -> Iterator[tuple[str, Text]]:
    usage, lost = shown_usage(verdict), verdict.lost_tokens
    if usage and lost:
        read = min(round(cells * usage.cache_read / (usage.cache_read + lost)), cells - 1)
        yield "repeated", Text.assemble(("━" * cells, palette.muted), f" {usage.cache_read + lost:,} tokens")
        bar = ("━" * read, palette.read), ("╍" * (cells - read), palette.divergent)
        yield "read", Text.assemble(*bar, f" {usage.cache_read:,}", (f", {lost:,} lost", palette.divergent))

"""What a request was billed, and what it would have been billed."""

from collections.abc import Sequence

from rich.text import Text

from cachescope.diagnosis.verdict import Verdict
from cachescope.model.display import duration, percent, usd
from cachescope.model.usage import Usage
from cachescope.report.diff.lines import fit, spread
from cachescope.report.diff.side import shown_usage
from cachescope.report.palette import BAR, Palette
from cachescope.report.tables import UNKNOWN

_CHARGES, _SUMS = 45, 22


def cost_panel(verdict: Verdict, width: int, palette: Palette) -> list[Text]:
    """Each token class with its rate, and the sums beside them or, in a narrow space, below."""
    usage = shown_usage(verdict)
    if usage is None:
        return [Text(_no_usage(verdict), palette.muted)]
    share = f"{percent(usage.hit_rate)} read" if usage.cache_known else "no cache counts"
    caption = f"{usage.input:,} tokens in · {share}{'' if verdict.usage else ' · predicted'}"
    bar = palette.bar(usage, width - len(caption) - 2) if usage.cache_known else Text()
    charges = _charges(verdict, usage, palette, min(width, _CHARGES))
    sums = _sums(verdict, usage, palette)
    lines = [spread(bar, Text(f" {caption}", palette.muted), width) if len(bar) > 5 else Text(caption, palette.muted)]
    if width < _CHARGES + _SUMS + 3:
        return [*lines, *charges, *(spread(*each, min(width, _CHARGES)) for each in sums)]
    totals = [spread(*each, _SUMS) for each in sums] + [Text()] * len(charges)
    return lines + [spread(charge, total, width) for charge, total in zip(charges, totals, strict=False)]


def cost_lines(verdicts: Sequence[Verdict], width: int, palette: Palette) -> list[Text]:
    """The same in one line for each request, with their figures aligned."""
    usages = [shown_usage(verdict) for verdict in verdicts]
    counts = [[_count(usage, name, tokens) for name, _, tokens in _classes(usage)] for usage in usages if usage]
    sizes = [max(map(len, column)) for column in zip(*counts, strict=True)]
    prices = [_price(verdict, usage, palette) for verdict, usage in zip(verdicts, usages, strict=True)]
    if sum(sizes) + len("read   write   uncached   out   ") + max(price.cell_len for price in prices) > width:
        sizes = sizes[:3]  # the output says nothing about the cache
    lines = []
    for verdict, usage, price in zip(verdicts, usages, prices, strict=True):
        if usage is None:
            lines.append(Text(_no_usage(verdict), palette.muted))
            continue
        line = Text()
        for (name, billed, tokens), size in zip(_classes(usage), sizes, strict=False):
            line.append(f"{billed.removesuffix('put')} ", palette.of(name))
            line.append(f"{_count(usage, name, tokens):>{size}}  ")
        room = min(width - line.cell_len - max(each.cell_len for each in prices) - 2, 24)
        line.append(palette.bar(usage, room) if room >= 8 else "")
        line.rstrip()
        if line.cell_len + price.cell_len >= width:
            price = price.split("  ")[-1]
        lines.append(spread(line, price, width))
    return lines


def _price(verdict: Verdict, usage: Usage | None, palette: Palette) -> Text:
    cost, with_hit = _costs(verdict, usage) if usage else (None, None)
    other = "" if with_hit is None else f"{_amount(verdict, with_hit)} if hit  "
    return Text.assemble((other, palette.muted), (_amount(verdict, cost), "bold"))


def _count(usage: Usage, name: str, tokens: int) -> str:
    return f"{tokens:,}" if usage.cache_known or name in ("uncached", "output") else UNKNOWN


def _no_usage(verdict: Verdict) -> str:
    if verdict.bill:
        return f"No token counts. Storage: {usd(verdict.cost_usd)}"
    return "The call failed, and reported no usage." if verdict.failed else "The log has no usage for this call."


def _classes(usage: Usage) -> list[tuple[str, str, int]]:
    return [
        ("read", "read", usage.cache_read),
        ("written", "write", usage.cache_write),
        ("uncached", "uncached", usage.uncached),
        ("output", "output", usage.output),
    ]


def _charges(verdict: Verdict, usage: Usage, palette: Palette, width: int) -> list[Text]:
    classes = {billed: name for name, billed, _ in _classes(usage)}
    rows = [(billed, tokens, "") for _, billed, tokens in _classes(usage)]
    if verdict.rates:
        rows = [
            (each.name, each.tokens, f" × {_rate(each.rate):<9}{_amount(verdict, each.usd):>9}")
            for each in verdict.rates.charges(usage)
        ]
    lines = []
    for billed, tokens, price in rows:
        name = classes[billed.split()[0]]
        count = _count(usage, name, tokens)
        label = Text(f"{BAR.get(name, ' ')} {billed}", palette.of(name))
        figures = Text(f"{count}{price}", "" if tokens else palette.muted)
        figures.stylize(palette.muted, len(count), len(count) + 12)
        lines.append(Text.assemble(fit(label, (width if price else 24) - figures.cell_len), figures))
    return lines


def _sums(verdict: Verdict, usage: Usage, palette: Palette) -> list[tuple[Text, Text]]:
    cost, with_hit = _costs(verdict, usage)
    rates, wait = verdict.rates, verdict.first_byte_seconds
    uncached = verdict.bill.uncached_usd if verdict.bill else rates.uncached_cost(usage) if rates else None
    sums = [(Text("total", "bold"), Text(_amount(verdict, cost), "bold"))]
    if cost is not None:
        saving = Text(
            _amount(verdict, cost if with_hit is None else with_hit), "" if with_hit is None else palette.read
        )
        sums.append((Text("with a hit", palette.muted), saving if with_hit or usage.cache_read else Text(UNKNOWN)))
        sums.append((Text("no caching", palette.muted), Text(_amount(verdict, uncached))))
    if verdict.bill and (other := verdict.bill.usd - verdict.bill.rates.cost(usage)) > 1e-6:
        sums.append((Text("incl. extras", palette.muted), Text(usd(other))))  # searches, and the provider's own rounds
    elif wait is not None:
        sums.append((Text("first byte", palette.muted), Text(duration(max(wait, 0)))))
    return sums


def _costs(verdict: Verdict, usage: Usage) -> tuple[float | None, float | None]:
    """As it was, and with nothing lost."""
    cost = verdict.cost_usd if verdict.usage else verdict.rates.cost(usage) if verdict.rates else None
    return cost, max(cost - verdict.wasted_usd, 0) if cost is not None and verdict.wasted_usd else None


def _amount(verdict: Verdict, amount: float | None) -> str:
    return "no price" if amount is None else usd(amount) if verdict.usage else f"~{usd(amount)}"


def _rate(per_million: float) -> str:
    return f"${per_million:.2f}/M" if round(per_million, 2) == round(per_million, 4) else f"${per_million:.4g}/M"

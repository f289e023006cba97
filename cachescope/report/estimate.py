"""Estimates side by side."""

from collections.abc import Iterator, Sequence

from rich.console import Console, RenderableType
from rich.text import Text

from cachescope.model.body import Json
from cachescope.model.display import duration, percent, plural, ttl_name, usd, visible
from cachescope.plan.estimate import Estimate, Traffic
from cachescope.report.tables import UNKNOWN, Table
from cachescope.report.terminal import WIDEST, figures, pairs, show


def print_estimates(traffic: Traffic, estimates: Sequence[Estimate], console: Console) -> None:
    show(console, _sections(traffic, estimates, min(console.width, WIDEST)))


def data(traffic: Traffic, estimates: Sequence[Estimate]) -> Json:
    rows = [
        {
            "provider": each.route.provider,
            "model": each.route.model,
            "ttl_seconds": each.ttl,
            "below_minimum": each.too_short,
            "hit_rate": each.hit_rate,
            "uncached_cost_usd": round(each.uncached_usd, 6),
            "cost_usd": round(each.cached_usd, 6),
            "gross_saving_usd": round(each.gross_saving_usd, 6),
            "write_premium_usd": round(each.premium_usd, 6),
            "net_saving_usd": round(each.net_saving_usd, 6),
            "break_even_reads": each.break_even_reads,
            "break_even_hit_rate": each.break_even_hit_rate,
        }
        for each in estimates
    ]
    return {"traffic": traffic, "estimates": rows}


def _sections(traffic: Traffic, estimates: Sequence[Estimate], width: int) -> Iterator[RenderableType]:
    yield Text(f"A {traffic.prefix:,}-token prefix, {traffic.calls_per_day:,.10g} calls a day", "bold")
    yield Text(f"{_arrivals(traffic)} · {traffic.days:g} days · the prefix alone, at today's prices", "dim")
    best = min(estimates, key=lambda each: round(each.cached_usd, 9))
    yield from ("", _verdict(best, estimates), "")
    columns = ["Model", "Hit", "No cache", "Reads save", "Premium", "Net saving", "Cost"]
    costs = [[_name(each, estimates), percent(each.hit_rate), *map(usd, _amounts(each))] for each in estimates]
    yield from (figures(Table(columns, costs), width), "")
    evens = [[_name(each, estimates), *_break_even(each)] for each in estimates]
    yield figures(Table(["Break-even", "A write pays back", "Hit rate needed"], evens), width)
    if notes := list(dict.fromkeys(_notes(traffic, estimates))):
        yield from ("", Text("Notes", "bold"), pairs(("· ", Text(note)) for note in notes))


def _amounts(each: Estimate) -> tuple[float, ...]:
    return each.uncached_usd, each.gross_saving_usd, each.premium_usd, each.net_saving_usd, each.cached_usd


def _arrivals(traffic: Traffic) -> str:
    if traffic.hit_rate is not None:
        return f"{traffic.hit_rate * 100:g}% hits"
    return "at random times" if traffic.gap is None else f"{duration(traffic.gap)} apart"


def _verdict(best: Estimate, estimates: Sequence[Estimate]) -> Text:
    name, saving = _name(best, estimates), round(best.net_saving_usd, 9)
    if saving > 0:
        lead = "Cheapest: " if len(estimates) > 1 else ""
        return Text.assemble(
            f"{lead}{name}. ", (f"Caching saves {usd(saving)}", "bold green"), " after the write premium."
        )
    outcome = f"costs {usd(-saving)} more than it saves" if saving else "saves nothing"
    return Text.assemble(
        (f"Caching {outcome}", "bold red"), f" on {name}{', the cheapest here' if len(estimates) > 1 else ''}."
    )


def _name(each: Estimate, estimates: Sequence[Estimate]) -> str:
    route = each.route
    sellers = {other.route.provider for other in estimates if other.route.model == route.model}
    ttl = ttl_name(each.ttl) if each.ttl and route.rules.ttls else None
    return visible(" ".join(filter(None, (route.model, route.provider if len(sellers) > 1 else None, ttl))))


def _break_even(each: Estimate) -> tuple[str, str]:
    reads = each.break_even_reads
    if not reads:
        return "never" if reads is None else "no premium", UNKNOWN
    ordinal = {1: "the first read", 2: "the second read", 3: "the third read"}.get(reads, f"read {reads:,}")
    return f"on {ordinal}", percent(each.break_even_hit_rate)


def _notes(traffic: Traffic, estimates: Sequence[Estimate]) -> Iterator[str]:
    for each in estimates:
        rules, model = each.route.rules, visible(each.route.model)
        if each.too_short:
            yield f"{model} caches nothing under {plural(rules.minimum, 'token')}."
        if rules.assumed:
            yield f"The cache rules of {model} are assumed."
        if traffic.hit_rate is not None and len(rules.ttls) > 1 and not each.too_short:
            yield "Each lifetime is given the same hit rate. Give --gap instead to see what a longer one gains."
    unsure = dict.fromkeys(each.route.model for each in estimates if each.route.rules.best_effort and each.hit_rate)
    if unsure and traffic.hit_rate is None:
        yield f"Real hit rates will be lower where the cache is best effort: {visible(', '.join(unsure))}."
    if len({each.route.model for each in estimates}) > 1:
        yield "Models count tokens differently, so the same text is not the same size on each."

"""The cache rules and prices in force, in words."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from datetime import UTC, datetime
from time import time

from rich.console import RenderableType
from rich.text import Text

from cachescope.engine.config import Config
from cachescope.model.display import duration, ttl_name, visible
from cachescope.model.rules import Route, Rules
from cachescope.pricing.prices import PriceList
from cachescope.pricing.rates import Rates
from cachescope.report.tables import UNKNOWN, Table
from cachescope.report.terminal import figures, pairs

_LABEL = 12
_MAKERS = ("anthropic", "openai", "google", "deepseek", "aws")
_NOT_CHAT = re.compile(r"audio|realtime|image|tts|transcribe|search|embed|live|instruct|sonic|\.ft|:")
_LOSES = {"tools": "everything", "system": "the system prompt and history", "history": "the history"}
_LONGEST = 10_000_000


def of_model(route: Route, prices: PriceList, width: int) -> Iterator[RenderableType]:
    rules = route.rules
    yield Text.assemble((visible(route.model), "bold"), (f"  served by {visible(route.provider)}", "dim"))
    if rules.assumed:
        family = "its family's" if route.vendor else "those of a plain prefix cache"
        yield Text(f"Assumed: this model is not listed, so these rules are {family}.", "yellow")
    rows, marked = [], set[str]()
    for label, sentence, fields in _rules(rules):
        doubted = not set(fields).isdisjoint(rules.unconfirmed)
        marked.update(fields)
        rows.append((label, Text.assemble(visible(sentence), (" (unconfirmed)" * doubted, "yellow"))))
    if others := [name for name in rules.unconfirmed if name not in marked]:
        rows.append(("Unconfirmed", Text(visible(", ".join(others)), "yellow")))
    rows += [("Source", Text(visible(rules.source))), ("As of", Text(visible(rules.date)))]
    yield from ("", pairs(rows, _LABEL), "")
    yield from _prices(route, prices, width)


def _rules(rules: Rules) -> Iterator[tuple[str, str, tuple[str, ...]]]:
    """A label, a sentence, and the fields that it rests on."""
    if rules.matcher == "breakpoints":
        own = ", and at the provider's own on the newest message" * rules.implicit
        yield "Entries", f"At up to {rules.max_markers} markers{own}", ("matcher", "max_markers", "implicit")
        units = {"run": "blocks, with a run of calls or results as one"}.get(rules.lookback_unit)
        reach = f"{rules.lookback} {units or f'{rules.lookback_unit}s'}"
        yield "Lookback", reach, ("lookback", "lookback_unit")
    else:
        entries = "A prefix that two requests have shown, or one has ended on" if rules.whole_units else "Any prefix"
        yield "Entries", entries, ("matcher", "whole_units")
        yield "Step", f"{rules.step:,} tokens" if rules.step > 1 else "Any length can be read", ("step",)
    yield "Minimum", f"{rules.minimum:,} tokens" if rules.minimum else "None", ("minimum",)
    longer = [duration(ttl) for ttl in rules.ttls if ttl != rules.lifetime]
    lifetime = duration(rules.lifetime) if rules.lifetime else "Until evicted"
    lifetime += f", or {' or '.join(longer)} on request" if longer else ""
    lifetime += f"; a read grants {duration(rules.refresh)}" if rules.refresh else ""
    yield "Lifetime", lifetime, ("lifetime", "ttls", "refresh")
    if rules.best_effort:
        lag = f", and a read may trail by {rules.lag:,} tokens" if rules.lag else ""
        yield "Misses", f"Best effort: some are normal{lag}", ("best_effort", "lag")
    yield (
        "Order",
        f"{'System prompt, tools' if rules.system_first else 'Tools, system prompt'}, history",
        ("system_first",),
    )
    yield "Scope", f"One cache for each {_listed(['model', *rules.scope], 'and')}", ("scope",)
    for section, lost in _LOSES.items():
        if names := [name for name, first in rules.keyed.items() if first == section]:
            yield "Settings", f"Changing {_listed(names, 'or')} loses {lost}", ("keyed",)
    if suspects := [name for name in rules.suspects if name not in rules.keyed]:
        yield "Settings", f"Changing {_listed(suspects, 'or')} may cause a miss", ("suspects",)
    if rules.strips_thinking:
        yield "Reasoning", "A new user turn removes earlier reasoning from the prompt", ("strips_thinking",)
    if rules.binds_thinking:
        yield "Reasoning", "An edit ahead of a replayed thinking block is rejected", ("binds_thinking",)
    if rules.strips_billing or "strips_billing" in rules.unconfirmed:
        kept = "left out of" if rules.strips_billing else "part of"
        yield "Billing", f"Claude Code's billing line is {kept} the prompt", ("strips_billing",)


def _listed(names: list[str], joint: str) -> str:
    return f"{', '.join(names[:-1])} {joint} {names[-1]}" if names[1:] else names[0]


def _prices(route: Route, prices: PriceList, width: int) -> Iterator[RenderableType]:
    bands = _bands(route, prices)
    if not bands:
        yield Text("No price is known, so findings rank by tokens. You can add one in cachescope.toml.", "yellow")
        return
    ttls = route.rules.ttls or (0,)
    writes = [f"Write {ttl_name(ttl)}" if ttl else "Write" for ttl in ttls]
    rows = [
        [
            name,
            *map(_rate, (rates.input, rates.read, *map(rates.write_rate, ttls), rates.output)),
        ]
        for name, rates in bands.items()
    ]
    yield figures(Table(["USD per million", "Input", "Read", *writes, "Output"], rows), width)
    if (storage := bands["Standard"].storage) is not None:
        yield Text(f"An explicit cache costs {_rate(storage)} an hour for a million tokens.")
    yield Text(_price_source(), "dim")


def _bands(route: Route, prices: PriceList) -> dict[str, Rates]:
    """The price list answers for one size and time, so its steps are found by asking it."""
    bands, size = {}, 0
    while size < _LONGEST and (rates := prices.rates(route, None, size)):
        bands[f"Prompts over {size - 1:,}" if size else "Standard"] = rates
        size = bisect_left(range(_LONGEST), True, size, key=lambda n: prices.rates(route, None, n) is not rates)
    today = int(time()) // 86_400
    for day in range(today, today + 7):
        hours = [rates for hour in range(24) if (rates := prices.rates(route, day * 86_400 + hour * 3600))]
        if bands and len({rates.input for rates in hours}) > 1:
            return bands | {"Peak hours": max(hours, key=lambda rates: rates.input)}
    return bands


def _price_source() -> str:
    return f"Prices as of {datetime.now(UTC):%Y-%m-%d}: your own if you set any, else those of genai-prices."


def _rate(usd: float) -> str:
    return f"${usd:,.4f}".removesuffix("0").removesuffix("0")


def overview(config: Config, url: str, width: int) -> Iterator[RenderableType]:
    """One row for each model that has rules of its own and a price for cached tokens."""
    from genai_prices.data_snapshot import get_snapshot

    rulebook, prices = config.rulebook(), config.price_list()
    names = [model.id for seller in get_snapshot().providers if seller.id in _MAKERS for model in seller.models]
    routes = {route.model: route for name in reversed(names) if (route := rulebook.route(url, name)).vendor}
    sources: dict[tuple[str, str], list[list[str]]] = {}
    for model, route in sorted(routes.items()):
        rules, rates = route.rules, prices.rates(route)
        if rates and rates.read < rates.input and not rules.assumed and not _NOT_CHAT.search(model):
            sources.setdefault((rules.source, rules.date), []).append(_row(route, rates))
    for (source, date), rows in sources.items():
        yield figures(Table(["Model", "Entries", "Minimum", "Lifetime", "Input", "Read", "Write"], rows), width)
        yield from (Text(visible(f"{source}, {date}"), "dim"), "")
    yield Text(f"? is unconfirmed. Prices are for a million tokens.\n{_price_source()}", "dim")
    own = [(name, f" is {model}") for name, model in config.models.items()]
    own += [(host, f" is served by {provider}") for host, provider in config.hosts.items()]
    own += [(price.model, f" costs {_rate(price.input)} in and {_rate(price.output)} out") for price in config.prices]
    own += [("rules: ", ", ".join(f"{name} = {value}" for name, value in row.items())) for row in config.rules]
    if own:
        yield from ("", Text("Your configuration", "bold"), pairs(("· ", Text(visible("".join(r)))) for r in own))
    yield from ("", Text("`cachescope rules MODEL` shows any model in full, with its source and date."))


def _row(route: Route, rates: Rates) -> list[str]:
    rules = route.rules
    lifetimes = "/".join(map(ttl_name, rules.ttls or filter(None, [rules.lifetime]))) or UNKNOWN
    return [
        visible(route.model),
        "markers" if rules.matcher == "breakpoints" else "prefix",
        f"{'?' * ('minimum' in rules.unconfirmed)}{rules.minimum:,}",
        f"{'?' * ('lifetime' in rules.unconfirmed)}{lifetimes}",
        *map(_rate, (rates.input, rates.read, rates.write)),
    ]

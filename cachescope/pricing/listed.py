"""List prices from genai-prices, which is slow to import and so is loaded at the first question."""

from datetime import datetime
from typing import Any

from cachescope.model.rules import Route
from cachescope.pricing import gaps
from cachescope.pricing.rates import Rates

Bands = list[tuple[int, Rates]]
"""Rates for prompts above each size, largest first. The last size is -1."""

_LIST_NAMES = {"bedrock": "aws", "amazon": "aws", "vertex": "google", "gemini": "google"}
_CONTEXTS = {"batch": {"processing": "batch"}, "fast": {"speed": "fast", "service_tier": "fast"}}


def listed(route: Route, names: list[str], tier: str | None, time: datetime) -> Bands | None:
    """The price of the first name that the provider lists, or failing that the model's maker."""
    from genai_prices.data_snapshot import get_snapshot

    sellers = [] if route.seller in ("gateway", "unknown") else [route.seller]
    for seller in sellers + ([route.vendor] if route.vendor else []):
        by_url = "." in seller
        for name in map(gaps.listed_name, names):
            try:
                _, model = get_snapshot().find_provider_model(
                    name,
                    None,
                    None if by_url else _LIST_NAMES.get(seller, seller),
                    f"https://{seller}/" if by_url else None,
                )
            except LookupError:
                continue
            when, factor = gaps.listed_time(route, seller, time)
            standard = model.get_prices(when)
            prices = model.get_prices(when, _CONTEXTS.get(tier, {"service_tier": tier})) if tier else standard
            if tier and vars(prices) == vars(standard):
                factor *= gaps.tier_factor(route, tier)
            return _bands(route, vars(prices), time, factor)
    return None


def _bands(route: Route, prices: dict[str, Any], time: datetime, factor: float) -> Bands | None:
    if prices.get("input_mtok") is None:
        return None
    sizes = {tier.start for price in prices.values() for tier in getattr(price, "tiers", ())}
    return [(size, _rates(route, prices, size, time).times(factor)) for size in sorted({*sizes, -1}, reverse=True)]


def _rates(route: Route, prices: dict[str, Any], size: int, time: datetime) -> Rates:
    def rate(name: str, default: float = 0.0) -> float:
        price = prices.get(name)
        if hasattr(price, "tiers"):
            price = next((tier.price for tier in reversed(prices[name].tiers) if tier.start <= size), prices[name].base)
        return default if price is None else float(price)

    base, claude = rate("input_mtok"), route.vendor == "anthropic"
    longer = {3600: rate("cache_write_1h_mtok", base * gaps.HOUR_WRITE)} if claude else {}
    if route.vendor == "openai":
        longer = {43200: base * gaps.TWELVE_HOUR_WRITE}
    return Rates(
        base,
        rate("cache_read_mtok", base),
        rate("cache_write_mtok", base * gaps.CLAUDE_WRITE if claude else base),
        rate("output_mtok"),
        longer,
        rate("web_searches_kcount") / 1000,
        gaps.storage(route.model, time),
    )

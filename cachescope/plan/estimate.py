"""The sums for a fixed prefix, with no log."""

from collections.abc import Iterator, Sequence
from math import exp

from msgspec import Struct

from cachescope.engine.config import Config
from cachescope.model.exchange import LogError
from cachescope.model.rules import Route
from cachescope.plan.basis import DAY
from cachescope.pricing.rates import Rates

PROVIDERS = {
    "direct": "",
    "bedrock": "https://bedrock-runtime.us-east-1.amazonaws.com",
    "vertex": "https://aiplatform.googleapis.com",
    "azure": "https://example.openai.azure.com",
    "openrouter": "https://openrouter.ai",
}
"""A URL that selects each one's rules and prices. None of them is opened."""


class Traffic(Struct, frozen=True):
    prefix: int
    """Tokens that every call begins with."""
    calls_per_day: float
    days: float = 30
    gap: float | None = None
    """Seconds from one call to the next. With neither this nor a hit rate, calls arrive at random all day."""
    hit_rate: float | None = None

    def hits(self, lifetime: int | None) -> float:
        """The share of calls that find the prefix cached."""
        if self.hit_rate is not None:
            return self.hit_rate
        if lifetime is None:
            return 1.0
        if self.gap is None:
            return 1 - exp(-lifetime * self.calls_per_day / DAY)
        if self.gap > lifetime:
            return 0.0
        night = DAY - (self.calls_per_day - 1) * self.gap
        return max(1 - 1 / self.calls_per_day, 0.0) if night > lifetime else 1.0


class Estimate(Struct, frozen=True):
    """For one model and one lifetime. Dollars are for the prefix alone, over the whole period."""

    route: Route
    ttl: int | None
    rates: Rates
    too_short: bool
    hit_rate: float
    uncached_usd: float
    gross_saving_usd: float
    """What reads save."""
    premium_usd: float
    """What writes cost over plain input."""
    break_even_reads: int | None
    """The read on which one write has paid for itself: 0 where writes carry no premium, None if never."""
    break_even_hit_rate: float | None

    @property
    def net_saving_usd(self) -> float:
        return self.gross_saving_usd - self.premium_usd

    @property
    def cached_usd(self) -> float:
        return self.uncached_usd - self.net_saving_usd


def estimate(traffic: Traffic, models: Sequence[str], providers: Sequence[str], config: Config) -> list[Estimate]:
    """Each model at each provider, with each lifetime that it offers. Raises LogError where a price is unknown."""
    rulebook, prices = config.rulebook(), config.price_list()
    found: list[Estimate] = []
    for model in dict.fromkeys(models):
        for provider in dict.fromkeys(providers):
            route = rulebook.route(PROVIDERS[provider], model)
            rates = prices.rates(route, None, traffic.prefix)
            if rates is None:
                raise unpriced([model])
            found += _estimates(traffic, route, rates)
    return found


def unpriced(models: Sequence[str]) -> LogError:
    return LogError(f"No price is known for {', '.join(models[:3])}. Add one under [[prices]] in cachescope.toml.")


def _estimates(traffic: Traffic, route: Route, rates: Rates) -> Iterator[Estimate]:
    rules, millions = route.rules, traffic.calls_per_day * traffic.days / 1e6
    too_short = traffic.prefix < rules.minimum
    cached = 0 if too_short else traffic.prefix // rules.step * rules.step
    discount = rates.input - rates.read
    for ttl in rules.ttls or (rules.lifetime,):
        hits = 0.0 if too_short else traffic.hits(ttl)
        premium = rates.write_rate(ttl or 0) - rates.input if rules.matcher == "breakpoints" else 0.0
        pays = discount > 0 and not too_short
        yield Estimate(
            route,
            ttl,
            rates,
            too_short,
            hits,
            uncached_usd=millions * traffic.prefix * rates.input,
            gross_saving_usd=millions * cached * hits * discount,
            premium_usd=millions * cached * (1 - hits) * premium,
            break_even_reads=(int(premium // discount) + 1 if premium > 0 else 0) if pays else None,
            break_even_hit_rate=max(premium, 0) / (max(premium, 0) + discount) if pays else None,
        )

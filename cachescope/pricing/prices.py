"""The price of a request: the user's own if they gave one, else the list's on the request's date."""

from collections.abc import Iterable
from datetime import UTC, datetime
from fnmatch import fnmatchcase

from msgspec import Struct

from cachescope.model.digest import Digest
from cachescope.model.rules import Route
from cachescope.model.usage import Usage
from cachescope.pricing import gaps
from cachescope.pricing.listed import Bands, listed
from cachescope.pricing.rates import Rates


class OwnPrice(Struct, forbid_unknown_fields=True):
    """A row of the user's configuration, in US dollars for a million tokens."""

    model: str
    input: float
    output: float
    read: float | None = None
    write: float | None = None
    write_1h: float | None = None
    write_12h: float | None = None
    storage: float | None = None
    provider: str = "*"

    def rates(self) -> Rates:
        longer = {ttl: rate for ttl, rate in ((3600, self.write_1h), (43200, self.write_12h)) if rate is not None}
        read, write = (self.input if rate is None else rate for rate in (self.read, self.write))
        return Rates(self.input, read, write, self.output, longer, storage=self.storage)


class Bill(Struct, gc=False):
    rates: Rates
    usd: float
    uncached_usd: float


class PriceList:
    def __init__(self, own: Iterable[OwnPrice] = ()) -> None:
        self._own = list(own)[::-1]
        self._bands: dict[tuple[object, ...], Bands | None] = {}
        # A call with no time gets today's price, outside any peak hours.
        self._today = datetime.now(UTC).replace(hour=12).timestamp()

    def rates(
        self,
        route: Route,
        time: float | None = None,
        prompt_tokens: int = 0,
        *,
        model: str | None = None,
        tier: str | None = None,
        regional: bool = False,
    ) -> Rates | None:
        """None where the price is unknown. `model` is the one that answered, if that may differ from the route's."""
        key = (route, int(self._today if time is None else time) // 3600, model, tier, regional)
        if key not in self._bands:
            self._bands[key] = self._look_up(*key)
        for size, rates in self._bands[key] or ():
            if prompt_tokens > size:
                return rates
        return None

    def rates_for(self, request: Digest, prompt_tokens: int, model: str | None = None) -> Rates | None:
        outcome, time = request.outcome, request.exchange.started_at
        tier = request.options.tier or outcome.tier
        return self.rates(
            request.route, time, prompt_tokens, model=model or outcome.model, tier=tier, regional=outcome.regional
        )

    def bill(self, request: Digest, usage: Usage) -> Bill | None:
        """What a call cost, with every round that the provider ran for it."""
        outcome = request.outcome
        rates = self.rates_for(request, outcome.rounds[-1].usage.prompt if outcome.rounds else usage.prompt)
        if rates is None:
            return None
        if not outcome.billed:
            return Bill(rates, 0.0, 0.0)
        fees = outcome.searches * rates.search
        if len(outcome.rounds) < 2:
            return Bill(rates, fees + rates.cost(usage), fees + rates.uncached_cost(usage))
        bill = Bill(rates, fees, fees)
        for each in outcome.rounds:
            own = self.rates_for(request, each.usage.prompt, each.model)
            if own is None:
                return None
            bill.usd += own.cost(each.usage)
            bill.uncached_usd += own.uncached_cost(each.usage)
        return bill

    def storage_bill(self, request: Digest, created: Digest, paid_until: float | None) -> Bill | None:
        """A call that makes, extends or deletes an explicit cache.

        Making one costs its tokens at the input rate, and their storage until it expires. A later call costs the
        change in that time, so deleting early is a credit.
        """
        tokens, rates = created.outcome.stored or 0, self.rates_for(created, created.outcome.stored or 0)
        deleted = request.exchange.method == "DELETE"
        start = created.outcome.stored_from if request is created else paid_until
        until = request.exchange.started_at if deleted else request.outcome.stored_until
        if rates is None or rates.storage is None or start is None or until is None:
            return None
        hours = (min(until, start) - start if deleted else until - start) / 3600
        return Bill(rates, tokens * (rates.input * (request is created) + rates.storage * hours) / 1e6, 0.0)

    def _look_up(self, route: Route, hour: int, model: str | None, tier: str | None, regional: bool) -> Bands | None:
        for own in self._own:
            named = any(fnmatchcase(name, own.model) for name in (route.model, route.named))
            if named and fnmatchcase(route.provider, own.provider):
                return [(-1, own.rates().times(gaps.tier_factor(route, tier) if tier else 1.0))]
        if route.provider == "self-hosted":
            return None
        asked = [route.named, route.named.rpartition("/")[2]]
        answered = [model, model.rpartition("/")[2]] if model else []
        # Only the request's name says which of Bedrock's regions, and so which price, served the call.
        names = (asked + answered if route.seller == "bedrock" else answered + asked) + [route.model]
        bands = listed(route, list(dict.fromkeys(names)), tier, datetime.fromtimestamp(hour * 3600, UTC))
        factor = gaps.regional_factor(route, regional)
        return bands and [(size, rates.times(factor)) for size, rates in bands]

"""Calls sent through the model of the cache, and what they cost."""

from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct
from msgspec.structs import astuple, replace

from cachescope.cache import Cache
from cachescope.model.prompt import size_of
from cachescope.model.usage import Usage
from cachescope.plan.calls import Call, measured


class Cost(Struct, frozen=True):
    """Dollars by token class, and the prompt tokens behind them."""

    read_usd: float = 0.0
    write_usd: float = 0.0
    uncached_usd: float = 0.0
    other_usd: float = 0.0
    read: int = 0
    write: int = 0
    uncached: int = 0

    @property
    def usd(self) -> float:
        return self.prompt_usd + self.other_usd

    @property
    def prompt_usd(self) -> float:
        return self.read_usd + self.write_usd + self.uncached_usd

    @property
    def hit_rate(self) -> float | None:
        tokens = self.read + self.write + self.uncached
        return self.read / tokens if tokens else None


def total(costs: Iterable[Cost]) -> Cost:
    return Cost(*map(sum, zip(*map(astuple, costs), strict=True)))


def simulate(calls: Sequence[Call]) -> Cost:
    return price(calls, usages(calls))


def usages(calls: Iterable[Call]) -> Iterator[Usage]:
    """What each call would read and write."""
    cache = Cache(lambda _writer, _request, index: call.within if index == call.common else 0)
    for call in calls:
        request = call.request
        if not request.prompt.blocks:
            yield Usage()
            continue
        matcher = cache.matcher(request)
        reading = matcher.predict(request)
        matcher.observe(request, reading)
        yield _warmed(call, reading.usage) if call.warm > reading.usage.cache_read else reading.usage


def _warmed(call: Call, usage: Usage) -> Usage:
    """What was cached before the log began is read, as far as the markers reach."""
    marked = call.request.route.rules.matcher == "breakpoints"
    read = min(call.warm, usage.cache_read + usage.cache_write if marked else call.tokens)
    writes, end = [], usage.cache_read
    for ttl, tokens in usage.writes:
        end += tokens
        if end > read:
            writes.append((ttl, min(tokens, end - read)))
    return Usage(0, read, max(end - read, 0), writes=tuple(writes))


def price(calls: Iterable[Call], cached: Iterable[Usage]) -> Cost:
    """Whatever part of a prompt is neither read nor written is plain input."""
    read_usd = write_usd = uncached_usd = other_usd = 0.0
    read = write = uncached = 0
    for call, usage in zip(calls, cached, strict=True):
        rates = call.rates
        rest = max(call.tokens - usage.cache_read - usage.cache_write, 0)
        read, write, uncached = read + usage.cache_read, write + usage.cache_write, uncached + rest
        read_usd += usage.cache_read * rates.read
        write_usd += usage.cache_write * rates.write
        for ttl, tokens in usage.writes:
            write_usd += tokens * (rates.write_rate(ttl) - rates.write)
        uncached_usd += rest * rates.input
        other_usd += call.other_usd
    return Cost(read_usd / 1e6, write_usd / 1e6, uncached_usd / 1e6, other_usd, read, write, uncached)


def billed(calls: Sequence[Call]) -> Cost:
    return price(calls, ((call.tokens and measured(call.verdict)) or Usage() for call in calls))


def uncached(calls: Sequence[Call]) -> Cost:
    return replace(price(calls, [Usage()] * len(calls)), other_usd=_other_uncached(calls))


def _other_uncached(calls: Sequence[Call]) -> float:
    """With no markers, a call's hidden rounds are not cached either, and nothing is stored."""
    other_usd = 0.0
    for call in calls:
        if bill := call.verdict.bill:
            usage = measured(call.verdict)
            other_usd += bill.uncached_usd - (usage.prompt if usage else 0) * call.rates.input / 1e6
    return other_usd


def floor(calls: Sequence[Call]) -> Cost:
    """Every token that was sent before is read, and every new one costs plain input."""
    cost = price(calls, map(_Repeats().usage, calls))
    return replace(cost, other_usd=min(cost.other_usd, _other_uncached(calls)))


class _Repeats:
    def __init__(self) -> None:
        self._seen: dict[str, set[int]] = {}

    def usage(self, call: Call) -> Usage:
        verdict, blocks = call.verdict, call.prompt.blocks
        seen = self._seen.setdefault(call.request.route.model, set())
        start = max(call.common, call.reusable[1] if verdict.faults else 0)
        new = size_of([block for block in blocks[start:] if block.key not in seen])
        seen.update(call.prompt.keys[call.common :])
        if new and start == call.common:
            new -= call.within
        reported = measured(verdict)
        return Usage(cache_read=min(max(size_of(blocks) - new, reported.cache_read if reported else 0), call.tokens))

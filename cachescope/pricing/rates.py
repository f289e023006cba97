"""Prices for one request, and the sums that they allow."""

from msgspec import Struct
from msgspec.structs import replace

from cachescope.model.display import ttl_name
from cachescope.model.usage import Usage


class Charge(Struct, frozen=True):
    """One token class on a bill."""

    name: str
    tokens: int
    rate: float

    @property
    def usd(self) -> float:
        return self.tokens * self.rate / 1e6


class Rates(Struct, frozen=True, eq=False):
    """US dollars for a million tokens."""

    input: float
    read: float
    write: float
    output: float
    longer_writes: dict[int, float] = {}
    """By lifetime in seconds, where that is dearer than `write`."""
    search: float = 0.0
    """For one web search."""
    storage: float | None = None
    """For an hour in an explicit cache."""

    def write_rate(self, ttl: int) -> float:
        return self.longer_writes.get(ttl, self.write)

    def charges(self, usage: Usage) -> list[Charge]:
        """The bill, in the order of the prompt."""
        writes = [Charge(f"write {ttl_name(ttl)}", tokens, self.write_rate(ttl)) for ttl, tokens in usage.writes]
        return [
            Charge("read", usage.cache_read, self.read),
            *(writes or [Charge("write", usage.cache_write, self.write)]),
            Charge("uncached", usage.uncached, self.input),
            Charge("output", usage.output, self.output),
        ]

    def cost(self, usage: Usage) -> float:
        total = usage.uncached * self.input + usage.cache_read * self.read + usage.output * self.output
        total += usage.cache_write * self.write
        for ttl, tokens in usage.writes:
            total += tokens * (self.write_rate(ttl) - self.write)
        return total / 1e6

    def uncached_cost(self, usage: Usage) -> float:
        """What the call would have cost with no caching."""
        tokens = usage.input - min(usage.beside, usage.cache_write)
        return (tokens * self.input + usage.output * self.output) / 1e6

    def waste(self, usage: Usage, lost: int) -> float:
        """What the first `lost` tokens after the read cost, over what reading them would have."""
        total = 0.0
        for charge in self.charges(usage)[1:-1]:
            tokens = min(charge.tokens, lost)
            total += tokens * max(charge.rate - self.read, 0)
            lost -= tokens
        return total / 1e6

    def times(self, factor: float) -> "Rates":
        longer = {ttl: rate * factor for ttl, rate in self.longer_writes.items()}
        return replace(
            self,
            input=self.input * factor,
            read=self.read * factor,
            write=self.write * factor,
            output=self.output * factor,
            longer_writes=longer,
        )

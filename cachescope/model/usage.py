"""What a response says about a call."""

from msgspec import Struct

NOISE = 128
"""A shortfall of this many tokens or fewer is no loss."""


class Usage(Struct, frozen=True, gc=False):
    """Token counts in disjoint parts."""

    uncached: int = 0
    cache_read: int = 0
    cache_write: int = 0
    output: int = 0
    writes: tuple[tuple[int, int], ...] = ()
    """`cache_write` as (lifetime in seconds, tokens), longest first. Empty where the provider gave no split."""
    cache_known: bool = True
    """False where the response had no cache counts at all."""
    beside: int = 0
    """Counted tokens that are no part of the prompt: tool-use input, or writes that overlap the reads."""

    @property
    def input(self) -> int:
        return self.uncached + self.cache_read + self.cache_write

    @property
    def prompt(self) -> int:
        return self.uncached + self.cache_read + self.cache_write - self.beside

    @property
    def hit_rate(self) -> float | None:
        return self.cache_read / self.input if self.cache_known and self.input else None


class Round(Struct, frozen=True, gc=False):
    """One of several model calls that the provider made to answer a request."""

    usage: Usage
    model: str | None = None


class Outcome(Struct, gc=False):
    id: str | None = None
    model: str | None = None
    usage: Usage | None = None
    error: str | None = None
    rounds: tuple[Round, ...] = ()
    summed: bool = False
    """The usage adds up hidden rounds of server tools, so it does not measure the prompt."""
    billed: bool = True
    tier: str | None = None
    """`batch`, `flex`, `priority`, `fast` and so on. None is the standard tier."""
    regional: bool = False
    searches: int = 0
    miss_reason: str | None = None
    """The provider's own diagnosis."""
    edits: tuple[str, ...] = ()
    """What the provider says that it removed from the prompt."""
    upstream: str | None = None
    """Who served the call behind a router."""
    stored: int | None = None
    """The tokens in an explicit cache that this call made or changed."""
    stored_from: float | None = None
    stored_until: float | None = None

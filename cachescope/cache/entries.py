"""What the two matchers have in common."""

from collections.abc import Callable
from typing import Protocol

from msgspec import Struct

from cachescope.model.digest import Digest
from cachescope.model.usage import Usage
from cachescope.tokens.ruler import Ruler

SharedChars = Callable[[Digest, Digest, int], int]
"""How many characters two requests' blocks at one index begin alike."""


class Entry(Struct, frozen=True, gc=False):
    """A stored prefix. It is remembered past its expiry, since that explains a miss."""

    writer: Digest
    position: int
    tokens: int
    exact: bool
    ttl: int | None
    used_at: float | None
    expires_at: float | None
    ready_at: float | None

    def expired(self, time: float | None) -> bool:
        return time is not None and self.expires_at is not None and time > self.expires_at

    def pending(self, time: float | None) -> bool:
        return time is not None and self.ready_at is not None and time < self.ready_at

    def readable(self, time: float | None) -> bool:
        return not (self.expired(time) or self.pending(time))


class Reading(Struct, gc=False):
    """How a request meets the cache, as predicted or as its usage shows."""

    usage: Usage
    position: int
    """How many whole blocks are read."""
    ruler: Ruler
    entry: Entry | None = None


class Matcher(Protocol):
    def predict(self, request: Digest) -> Reading:
        """From earlier requests and this one's prompt alone."""

    def measure(self, request: Digest, predicted: Reading, usage: Usage) -> Reading:
        """Places reported usage on the prompt."""

    def observe(self, request: Digest, reading: Reading) -> None:
        """Stores and refreshes what the request would have. A simulation observes its own prediction."""

    def stored(self, request: Digest, end: int) -> Entry | None:
        """The longest entry, alive or not, within the first `end` blocks of a request already observed."""


def after(time: float | None, seconds: int | None) -> float | None:
    return None if time is None or seconds is None else time + seconds

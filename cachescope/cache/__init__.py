"""What a provider's cache would do."""

from cachescope.cache.breakpoints import BreakpointCache
from cachescope.cache.entries import Entry, Matcher, Reading, SharedChars
from cachescope.cache.prefix import PrefixCache
from cachescope.model.digest import Digest

__all__ = ["Cache", "Entry", "Matcher", "Reading"]


class Cache:
    """Every provider's cache at once. `matcher(request)` is the part that serves a request."""

    def __init__(self, shared_chars: SharedChars | None = None) -> None:
        self._breakpoints = BreakpointCache()
        self._prefix = PrefixCache(shared_chars)

    def matcher(self, request: Digest) -> Matcher:
        return self._breakpoints if request.route.rules.matcher == "breakpoints" else self._prefix

    def copy(self) -> "Cache":
        twin = Cache()
        twin._breakpoints, twin._prefix = self._breakpoints.copy(), self._prefix.copy()
        return twin

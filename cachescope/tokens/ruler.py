"""Token counts at the positions of a prompt."""

from bisect import bisect_left
from itertools import accumulate
from operator import attrgetter

from msgspec import Struct

from cachescope.model.digest import Digest

Anchors = tuple[tuple[int, int], ...]
"""(position, tokens) wherever usage gave the true size of a prefix, in order."""
_size = attrgetter("size")


class Ruler(Struct, gc=False):
    """Exact at its anchors. Between and beyond them, tokens are taken to be in proportion to characters."""

    offsets: list[int]
    """The characters ahead of each position."""
    density: float
    """Tokens to a character, where there is nothing better to go by."""
    anchors: Anchors = ()

    @classmethod
    def of(cls, digest: Digest, anchors: Anchors = ()) -> "Ruler":
        offsets = list(accumulate(map(_size, digest.prompt.blocks), initial=0))
        return cls(offsets, 1 / digest.route.rules.chars_per_token, anchors)

    def anchored(self, position: int, tokens: int) -> "Ruler":
        """This ruler with one more anchor, unless that contradicts one it has."""
        anchors = self.anchors
        for known, count in anchors:
            if known == position or (count > tokens if known < position else count < tokens):
                return self
        return Ruler(self.offsets, self.density, tuple(sorted((*anchors, (position, tokens))))) if position else self

    def at(self, position: int, chars: int = 0) -> int:
        """The tokens in the first `position` blocks and `chars` characters of the next."""
        offsets = self.offsets
        offset = offsets[position] + chars
        start = before = 0
        for known, tokens in self.anchors:
            stop = offsets[known]
            if offset == stop:
                return tokens
            if offset < stop:
                return before + round((tokens - before) * (offset - start) / (stop - start))
            start, before = stop, tokens
        # A ratio from a short or hidden-heavy prefix says little about a long tail.
        density = before / start if start > 2000 and 0.5 < before / start / self.density < 2 else self.density
        return before + round((offset - start) * density)

    @property
    def total(self) -> int:
        return self.at(len(self.offsets) - 1)

    def exact(self, position: int) -> bool:
        return not position or position in dict(self.anchors)

    def nearest(self, tokens: int) -> int:
        """The position whose size is closest to a count of tokens."""
        last = len(self.offsets) - 1
        after = min(bisect_left(range(last + 1), tokens, key=self.at), last)
        return after - 1 if after and tokens - self.at(after - 1) < self.at(after) - tokens else after

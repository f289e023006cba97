"""What two texts, or two rows of anything, have in common."""

from collections.abc import Hashable, Iterator, Sequence

from rapidfuzz.distance import LCSseq, Postfix, Prefix

_MOST_CELLS = 1 << 29
"""The search takes time and memory in proportion to the product of the lengths."""


def common_ends(old: str, new: str) -> tuple[int, int]:
    """How many characters two texts begin alike, and how many of the rest end alike."""
    start = Prefix.similarity(old, new)
    return start, min(Postfix.similarity(old, new), len(old) - start, len(new) - start)


def stretches(old: Sequence[Hashable], new: Sequence[Hashable]) -> Iterator[tuple[slice, slice, bool]]:
    """Two sequences cut into stretches that are equal and stretches that are not."""
    if len(old) * len(new) > _MOST_CELLS:
        yield slice(0, len(old)), slice(0, len(new)), False
        return
    left = right = 0
    for match in LCSseq.editops(old, new).as_matching_blocks():
        if (match.a, match.b) != (left, right):
            yield slice(left, match.a), slice(right, match.b), False
        left, right = match.a + match.size, match.b + match.size
        if match.size:
            yield slice(match.a, left), slice(match.b, right), True


def differences(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[tuple[slice, slice]]:
    return [(was, now) for was, now, equal in stretches(old, new) if not equal]

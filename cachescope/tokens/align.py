"""Two prompts lined up: blocks, then lines, then the tokens within a changed line."""

from collections.abc import Callable, Hashable, Iterator
from itertools import accumulate, zip_longest

from msgspec import Struct
from rapidfuzz.distance import Prefix

from cachescope.model.prompt import Block, Prompt, common_prefix
from cachescope.tokens.common import common_ends, stretches
from cachescope.tokens.split import MOST, split, word_start

Match = tuple[int | None, int | None]
Spans = tuple[range, range]
"""In the old text and in the new."""

_LIKENESS: tuple[Callable[[Block], Hashable], ...] = (
    lambda block: block.key,
    lambda block: (block.role, block.kind, block.label),
    lambda block: (block.role, block.kind),
)
_LINES_APART, _CHANCE = 24, 12
_LONG, _CONTEXT, _PROBE, _DEPTH = 400, 60, 48, 6


class Passage(Struct, gc=False):
    """A stretch of two texts that is shown side by side."""

    old: range
    new: range
    same: bool


def match_blocks(old: Prompt, new: Prompt) -> Iterator[Match]:
    """Each block beside its counterpart, or beside None. Tools that only changed places stay in their places."""
    was, now = old.keys[old.tools.start : old.tools.stop], new.keys[new.tools.start : new.tools.stop]
    blocks = list(new.blocks)
    if sorted(was) == sorted(now):
        blocks[new.tools.start : new.tools.stop] = old.blocks[old.tools.start : old.tools.stop]

    def match(left: range, right: range, level: int) -> Iterator[Match]:
        if not (left and right) or level == len(_LIKENESS):
            yield from [*((index, None) for index in left), *((None, index) for index in right)]
            return
        likeness = _LIKENESS[level]
        for a, b, equal in stretches([likeness(old.blocks[i]) for i in left], [likeness(blocks[i]) for i in right]):
            yield from zip(left[a], right[b], strict=True) if equal else match(left[a], right[b], level + 1)

    shared = common_prefix(old.keys, new.keys)
    yield from zip(range(shared), range(shared), strict=True)
    yield from match(range(shared, len(old.blocks)), range(shared, len(blocks)), 0)


def passages(old: str, new: str) -> list[Passage]:
    """Two texts, whole and in order. A changed passage is a line, or the changed part of a long one."""
    found: list[Passage] = []
    for passage in _by_line(old, new):
        if found and passage.same and found[-1].same:
            last = found.pop()
            passage = Passage(range(last.old.start, passage.old.stop), range(last.new.start, passage.new.stop), True)
        if passage.old or passage.new:
            found.append(passage)
    return found


def _by_line(old: str, new: str) -> Iterator[Passage]:
    start, end = common_ends(old, new)
    start = old.rfind("\n", 0, start) + 1
    end = len(old) - (old.find("\n", len(old) - end) + 1 or len(old))
    yield Passage(range(start), range(start), True)
    olds, news = old[start : len(old) - end].splitlines(True), new[start : len(new) - end].splitlines(True)
    old_at, new_at = (list(accumulate(map(len, lines), initial=start)) for lines in (olds, news))

    def spans(a: range, b: range) -> Spans:
        return range(old_at[a.start], old_at[a.stop]), range(new_at[b.start], new_at[b.stop])

    for was, now, equal in stretches(olds, news):
        a, b = range(len(olds))[was], range(len(news))[now]
        if equal:
            yield Passage(*spans(a, b), True)
            continue
        paired = min(len(a), len(b), _LINES_APART)
        for line in range(paired):
            yield from _within_line(old, new, *spans(a[line : line + 1], b[line : line + 1]))
        yield Passage(*spans(a[paired:], b[paired:]), False)
    yield Passage(range(len(old) - end, len(old)), range(len(new) - end, len(new)), True)


def _within_line(old: str, new: str, a: range, b: range, depth: int = 0) -> Iterator[Passage]:
    """A long line is cut at what the two sides share, so that each change in it can be found and shown."""
    was, now = old[a.start : a.stop], new[b.start : b.stop]
    if was == now:
        yield Passage(a, b, True)
        return
    start, end = common_ends(was, now)
    start = word_start(was, start - _CONTEXT) + 1 if start > _LONG else 0
    end = len(was) - word_start(was, len(was) - end + 2 * _CONTEXT) - 1 if end > _LONG else 0
    yield Passage(a[:start], b[:start], True)
    left, right = a[start : len(a) - end], b[start : len(b) - end]
    if depth < _DEPTH and len(left) > 2 * _LONG and (cut := _shared_point(old, new, left, right)):
        yield from _within_line(old, new, left[: cut[0]], right[: cut[1]], depth + 1)
        yield from _within_line(old, new, left[cut[0] :], right[cut[1] :], depth + 1)
    else:
        yield Passage(left, right, False)
    yield Passage(a[len(a) - end :], b[len(b) - end :], True)


def _shared_point(old: str, new: str, a: range, b: range) -> tuple[int, int] | None:
    slack = abs(len(a) - len(b)) + _CONTEXT
    for quarter in (2, 1, 3):
        cut = word_start(old, a.start + len(a) * quarter // 4) - a.start
        probe = old[a.start + cut : a.start + cut + _PROBE]
        for guess in (cut, cut + len(b) - len(a)):  # in text that repeats itself, the first match may be the wrong one
            if 0 < guess < len(b) and new.startswith(probe, b.start + guess, b.stop):
                return cut, guess
        if (found := new.find(probe, b.start + max(cut - slack, 1), b.stop)) >= 0:
            return cut, found - b.start
    return None


def changed_tokens(old: str, new: str, passage: Passage) -> list[Spans]:
    """The runs of tokens that differ. None are picked out where the two sides have little in common."""
    a, b = passage.old, passage.new
    if not (a and b) or max(len(a), len(b)) > MOST:
        return [(a, b)] if max(len(a), len(b)) < _CONTEXT else []
    olds, news = split(old[a.start : a.stop]), split(new[b.start : b.stop])
    old_at, new_at = (
        list(accumulate(map(len, olds), initial=a.start)),
        list(accumulate(map(len, news), initial=b.start)),
    )
    runs: list[Spans] = []
    for left, right, equal in stretches(olds, news):
        if equal:
            continue
        was, now = range(old_at[left.start], old_at[left.stop]), range(new_at[right.start], new_at[right.stop])
        # A word that two rewritten stretches happen to share is no likeness.
        if runs and was.start - runs[-1][0].stop < min(len(runs[-1][0]), len(was), _CHANCE):
            before = runs.pop()
            was, now = range(before[0].start, was.stop), range(before[1].start, now.stop)
        runs.append((was, now))
    shared = len(a) - sum(len(left) for left, _ in runs)
    return runs if len(a) < _CONTEXT or 5 * shared > min(len(a), len(b)) else []


def first_tokens(old: str, new: str) -> Spans:
    """The first token in which two texts differ. It is empty on a side that has ended."""
    offset = Prefix.similarity(old, new)
    start = word_start(old, offset)
    window = slice(start, offset + _CONTEXT)
    for was, now in zip_longest(split(old[window]), split(new[window]), fillvalue=""):
        if was != now:
            return range(start, start + len(was)), range(start, start + len(now))
        start += len(was)
    return range(start, start), range(start, start)

"""What two prompts share, and where they part."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from msgspec import Struct

from cachescope.report.diff.side import Side
from cachescope.report.diff.structure import describe
from cachescope.tokens.align import Match, Passage, Spans, first_tokens, match_blocks, passages

OLD, NEW = 0, 1
Status = Literal["same", "changed", "moved", "removed", "added", "new", "alone"]
"""`new` extends the old prompt, where `added` breaks into it. `alone` has no prompt to be compared with."""
DIFFERENT = ("changed", "moved", "removed", "added")

_MOST_DESCRIBED = 8


class Pair(Struct, gc=False):
    blocks: Match
    status: Status
    passages: list[Passage]
    notes: list[str] = []
    """What changed, in words. They quote the log."""


class Mark(NamedTuple):
    """A character in one of the prompts. Marks sort in reading order."""

    pair: int
    side: int
    offset: int = 0


class Comparison:
    def __init__(self, old: Side, new: Side) -> None:
        self.sides = old, new
        self.two_sided = bool(old.parts and new.parts)
        self.pairs = list(self._matched() if self.two_sided else self._lone())
        differing = [index for index, pair in enumerate(self.pairs) if pair.status in DIFFERENT]
        self.first_tokens: Spans = range(0), range(0)
        self.first: Mark | None = None
        """The first divergent token."""
        if differing:
            pair = self.pairs[differing[0]]
            self.first_tokens = first_tokens(*self.texts(pair))
            side = OLD if pair.status == "removed" else NEW
            self.first = Mark(differing[0], side, self.first_tokens[side].start)
        for pair in (self.pairs[index] for index in differing[:_MOST_DESCRIBED]):
            was, now = pair.blocks
            if pair.status == "changed" and was is not None and now is not None:
                pair.notes = describe(old.parts[was], new.parts[now])
        self.differences = list(self._differences())

    def texts(self, pair: Pair) -> tuple[str, str]:
        return self.sides[OLD].text(pair.blocks[OLD]), self.sides[NEW].text(pair.blocks[NEW])

    def _lone(self) -> Iterator[Pair]:
        return (self._whole((None, index), "alone") for index in range(len(self.sides[NEW].parts)))

    def _matched(self) -> Iterator[Pair]:
        old, new = (side.prompt for side in self.sides)
        old_keys, new_keys, passed = set(old.keys), set(new.keys), 0
        for blocks in match_blocks(old, new):
            was, now = blocks
            passed += was is not None
            if was is None:
                yield self._whole(blocks, "new" if passed == len(old.keys) else "added")
            elif now is None:
                yield self._whole(blocks, "removed")
            elif old.keys[was] == new.keys[now]:
                yield self._whole(blocks, "same")
            elif now in new.tools and old.keys[was] in new_keys and new.keys[now] in old_keys:
                yield self._whole(blocks, "moved")
            else:
                yield Pair(blocks, "changed", passages(self.sides[OLD].text(was), self.sides[NEW].text(now)))

    def _whole(self, blocks: Match, status: Status) -> Pair:
        old, new = (range(len(side.text(index))) for side, index in zip(self.sides, blocks, strict=True))
        return Pair(blocks, status, [Passage(old, new, status not in DIFFERENT)])

    def _differences(self) -> Iterator[Mark]:
        """Where each run of differences begins."""
        before: Status = "same"
        for index, pair in enumerate(self.pairs):
            marks = []
            if pair.status == "changed":
                after_same = [True, *(passage.same for passage in pair.passages)]
                marks = [
                    Mark(index, NEW, passage.new.start) if passage.new else Mark(index, OLD, passage.old.start)
                    for passage, begins in zip(pair.passages, after_same, strict=False)
                    if begins and not passage.same
                ] or [Mark(index, NEW)]
            elif pair.status in DIFFERENT and pair.status != before:
                marks = [Mark(index, OLD if pair.status == "removed" else NEW)]
            if self.first and self.first.pair == index:
                marks[0] = self.first
            yield from marks
            before = pair.status

    def block_start(self, index: int, side: int = NEW) -> Mark:
        """The start of one side's block, or of the last block where it has no such one."""
        pairs = (number for number, pair in enumerate(self.pairs) if pair.blocks[side] == index)
        return Mark(next(pairs, len(self.pairs) - 1), side)

    def search(self, pattern: re.Pattern[str]) -> Iterator[Mark]:
        """Each match, folded or not. One in text that both sides share counts once."""
        for index, pair in enumerate(self.pairs):
            old, new = self.texts(pair)
            for passage in pair.passages:
                if not passage.same:
                    yield from (Mark(index, OLD, m.start()) for m in _within(pattern, old, passage.old))
                yield from (Mark(index, NEW, m.start()) for m in _within(pattern, new, passage.new))


def _within(pattern: re.Pattern[str], text: str, span: range) -> Iterator[re.Match[str]]:
    """The matches that begin in a span."""
    matches = pattern.finditer(text, span.start, span.stop + len(pattern.pattern))
    return (match for match in matches if match.start() < span.stop)

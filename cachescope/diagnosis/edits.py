"""The stretches of blocks in which a request differs from its baseline."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from cachescope.diagnosis.baseline import LITTLE, last_turn
from cachescope.diagnosis.divergence import ReadPart, divergence
from cachescope.diagnosis.verdict import Divergence
from cachescope.model.digest import Digest
from cachescope.model.prompt import Block, Part, Section, common_prefix
from cachescope.tokens.common import differences
from cachescope.tokens.ruler import Ruler


@dataclass
class Pair:
    """A baseline and a request, with the means to look inside them."""

    old: Digest
    new: Digest
    ruler: Ruler
    """The request's."""
    read: ReadPart


@dataclass
class Edit:
    pair: Pair
    section: Section
    old: range
    new: range
    revised: bool = False
    """One block stands in for one like it, as opposed to blocks coming and going."""

    @property
    def removed(self) -> tuple[Block, ...]:
        return self.pair.old.prompt.blocks[self.old.start : self.old.stop]

    @property
    def added(self) -> tuple[Block, ...]:
        return self.pair.new.prompt.blocks[self.new.start : self.new.stop]

    @cached_property
    def parts(self) -> tuple[Part, Part]:
        """The first block on each side."""
        return self.pair.read(self.pair.old, self.old.start), self.pair.read(self.pair.new, self.new.start)

    @cached_property
    def divergence(self) -> Divergence:
        pair = self.pair
        return divergence(pair.old, self.old.start, pair.new, self.new.start, pair.ruler, pair.read)


def edits(pair: Pair) -> Iterator[Edit]:
    """In render order. What the request only appends to the history is no edit."""
    old, new = pair.old.prompt, pair.new.prompt
    order: tuple[Section, ...] = ("tools", "system", "history")
    for section in ("system", "tools", "history") if pair.new.route.rules.system_first else order:
        was, now = old.span(section), new.span(section)
        before, after = old.keys[was.start : was.stop], new.keys[now.start : now.stop]
        if before == after:
            continue
        same = common_prefix(before, after)
        was, now, before, after = was[same:], now[same:], before[same:], after[same:]
        if section == "tools":
            yield from _tool_edits(pair, was, now)
        elif (
            section == "history"
            and was
            and now
            and was.start >= last_turn(old)
            and new.blocks[now.start].role == "assistant"
        ):
            # The baseline's tail is gone. If the request ends with the same words, they are a new tail, not a match.
            yield Edit(pair, section, was, now)
        else:
            for removed, added in differences(before, after):
                if removed.start < len(before) or section != "history":
                    yield from _peel(pair, section, was[removed], now[added])


def _tool_edits(pair: Pair, was: range, now: range) -> Iterator[Edit]:
    old, new = pair.old.prompt.blocks, pair.new.prompt.blocks
    if [old[index].label for index in was] != [new[index].label for index in now]:
        yield Edit(pair, "tools", was, now)
        return
    for before, after in zip(was, now, strict=True):
        if old[before].key != new[after].key:
            yield Edit(pair, "tools", range(before, before + 1), range(after, after + 1), revised=True)


def _peel(pair: Pair, section: Section, was: range, now: range) -> Iterator[Edit]:
    old, new = pair.old.prompt.blocks, pair.new.prompt.blocks
    while was and now and _resemble(old[was.start], new[now.start]):
        yield Edit(pair, section, was[:1], now[:1], revised=True)
        was, now = was[1:], now[1:]
    if was or (now and (section != "history" or was.start < len(old))):
        yield Edit(pair, section, was, now)


def _resemble(old: Block, new: Block) -> bool:
    if (old.role, old.kind) != (new.role, new.kind):
        return False
    return (
        bool(old.label and old.label == new.label)
        or max(old.size, new.size) < LITTLE
        or abs(old.size - new.size) < old.size / 10
        or not set(old.edges).isdisjoint(new.edges)
    )

"""Fixes that put a marker where the two requests part."""

from collections.abc import Iterator

from cachescope.diagnosis.baseline import Kinship, kinship
from cachescope.diagnosis.verdict import Fault
from cachescope.model.prompt import common_prefix
from cachescope.replay import bodies
from cachescope.replay.draft import TOP_LEVEL, Draft, Request
from cachescope.replay.edits import with_marker
from cachescope.tokens.common import common_ends

_WORTH_SPLITTING = 1024
"""Characters."""


def place(draft: Draft, fault: Fault) -> Iterator[Draft]:
    draft = _split_at_difference(draft)
    old, new = draft.pair
    common = common_prefix(old.prompt.keys, new.prompt.keys)
    shared = old.markable(common)
    if shared is None or new.markable(shared) != shared:
        return
    verb = "Move the last marker to" if fault.cause == "misplaced-breakpoint" and old.markers else "Put a marker on"
    if kinship(old.digest, new.digest) != Kinship.HISTORY:
        placed = draft.each(lambda request: _marked_at(request, shared))
        yield placed.after(f"{verb} {new.prompt.path(shared - 1)}, the last block that repeats")
        return
    # Whatever the baseline ended with and never sent again, the request is taken to end with as well.
    throwaway = len(old.prompt.blocks) - common
    newest = new.markable(max(len(new.prompt.blocks) - throwaway, shared)) or shared
    step = f"{verb} the {'last block that is sent again' if throwaway else 'newest message'}"
    placed = draft.with_side("baseline", _marked_at(old, shared))
    yield placed.with_side("request", _marked_at(new, newest)).after(step)
    yield placed.with_side("request", _marked_at(new, shared, newest)).after(f"{step}, and keep the one before")


def split(draft: Draft, fault: Fault) -> Iterator[Draft]:
    """A value at the end of the newest message is where it belongs. What is missing is a marker ahead of it."""
    newest = fault.divergence and fault.divergence.index == len(draft.request.prompt.blocks) - 1
    if newest and _split_at_difference(draft) is not draft:
        yield from place(draft, fault)


def bridge(draft: Draft, fault: Fault) -> Iterator[Draft]:
    old, new = draft.pair
    common = common_prefix(old.prompt.keys, new.prompt.keys)
    entries = [point.position for point in old.prompt.breakpoints if point.position <= common]
    if entries and new.markable(entries[-1]) == entries[-1]:
        markers = _within_limit(new, with_marker(new, new.markers, entries[-1]), entries[-1:])
        yield draft.with_side("request", new.marked(markers)).after("Keep a marker where the baseline had its last")


def _marked_at(request: Request, *positions: int) -> Request:
    """Markers here and on the head. Those in the history give way, since they are what was at fault."""
    head, markers = request.markable(min(request.prompt.head, positions[0])), request.markers
    for position in (*positions, *([head] if head and not markers and not request.rules.implicit else ())):
        markers = with_marker(request, markers, position)
    kept = {at: ttl for at, ttl in markers.items() if at in positions or TOP_LEVEL < at <= (head or 0)}
    return request.marked(_within_limit(request, kept, list(positions)))


def _within_limit(request: Request, markers: dict[int, int], needed: list[int]) -> dict[int, int]:
    """The earliest markers are given up first."""
    ranked = sorted(markers, key=lambda at: (at in needed, at == TOP_LEVEL, at), reverse=True)
    return {at: markers[at] for at in ranked[: request.rules.max_markers]}


def _split_at_difference(draft: Draft) -> Draft:
    """A marker can only close a whole block, so a long start that two blocks share becomes a block of its own."""
    index = common_prefix(draft.baseline.prompt.keys, draft.request.prompt.keys)
    if not all(
        index < len(side.parts) and side.parts[index].kind == "text" and side.markable(index + 1) == index + 1
        for side in draft.pair
    ):
        return draft
    old, new = (side.parts[index] for side in draft.pair)
    same = min(common_ends(old.text, new.text)[0], len(old.text) - 1, len(new.text) - 1)
    offset = old.text.rfind("\n", max(same - _WORTH_SPLITTING, 0), same) + 1 or old.text.rfind(" ", 0, same) + 1
    if offset < _WORTH_SPLITTING or old.path.endswith(".data") or new.path.endswith(".data"):
        return draft
    split = draft.each(lambda side: bodies.with_block_split(side.marked({}), index, offset).marked_like(side))
    return split.after(f"Split {new.path} where it stops repeating")

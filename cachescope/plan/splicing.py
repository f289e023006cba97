"""Rewrites a call so that it begins as its parent did, and carries that on to the calls that build on it."""

from collections.abc import Sequence

from msgspec.structs import replace

from cachescope.model.prompt import Block, Prompt, size_of
from cachescope.plan.calls import Call


class Splicer:
    def __init__(self) -> None:
        self.calls: dict[Call, Call] = {}
        """Each call that was added, and what it has become."""
        self._moves: dict[Call, list[int]] = {}

    def position(self, call: Call, position: int) -> int:
        """Where a position of the original call is now."""
        moves = self._moves.get(call)
        return moves[position] if moves else position

    def add(self, call: Call, restored: tuple[int, int] | None, *, same_cache: bool) -> None:
        """`restored` is how much of the parent's content takes the place of how much of the call's."""
        now, parent = call, call.parent
        if parent and parent in self.calls:
            earlier = self.calls[parent]
            if restored or (call.common and parent in self._moves):
                now = self._splice(call, parent, *(restored or (call.common, call.common)))
            follows = call.request.partitions == parent.request.partitions != earlier.request.partitions
            if same_cache or follows:
                now = replace(now, request=replace(now.request, partitions=earlier.request.partitions))
            now = now if now is call else replace(now, parent=earlier)
        self.calls[call] = now

    def _splice(self, call: Call, parent: Call, old: int, new: int) -> Call:
        own, earlier = call.prompt, self.calls[parent].prompt
        kept = self.position(parent, old)
        rest, shift = own.blocks[new:], kept - new
        growth = size_of(earlier.blocks[:kept]) - size_of(own.blocks[:new])
        if growth < 0 and rest:  # what the call had added is still sent, after the shared content
            rest = (replace(rest[0], size=rest[0].size - growth), *rest[1:])
        blocks = earlier.blocks[:kept] + rest
        head = min(earlier.head, kept) if new >= own.head else max(own.head + shift, 0)
        prompt = Prompt(blocks, earlier.keys[:kept] + own.keys[new:], *_spans(blocks[:head], own))
        common = min(call.common, old, new)
        moves = list(self._moves.get(parent, range(common + 1))[: common + 1])
        moves += range(common + 1 + shift, len(own.blocks) + 1 + shift)
        for position in range(common + 1, new):
            if position < own.head:
                moves[position] = min(position, head)
            elif moves[position] >= head:
                break
            else:
                moves[position] = head
        for was, now in ((own.tools, prompt.tools), (own.system, prompt.system)):
            if was:
                moves[was.stop] = now.stop
        self._moves[call] = moves
        points = {moves[point.position]: point for point in own.breakpoints}
        prompt.breakpoints = tuple(replace(points[at], position=at) for at in sorted(points) if at > 0)
        request = replace(call.request, prompt=prompt)
        within = call.within if new == call.common else 0
        return replace(call, request=request, tokens=call.tokens + max(growth, 0), common=kept, within=within)


def _spans(head: Sequence[Block], like: Prompt) -> tuple[range, range]:
    """The tools and the system prompt."""
    tools = [block.role for block in head].count("tools")
    if like.tools.start:
        return range(len(head) - tools, len(head)), range(len(head) - tools)
    return range(tools), range(tools, len(head))

"""One size in tokens for each distinct block, fitted to the usage that the log reports.

A simulation puts markers where the log had none, so it needs the size of every prefix, and the same size in every
request that holds it.
"""

from collections.abc import Sequence

from msgspec.structs import replace

from cachescope.diagnosis.verdict import Verdict
from cachescope.model.prompt import Block, size_of


class Sizes:
    def __init__(self, verdicts: Sequence[Verdict]) -> None:
        self._blocks: dict[str, dict[Block, Block]] = {}
        self._tokens: dict[tuple[str, int], int] = {}
        # The size of a system prompt is often measured only later, when another conversation reads it.
        self._heads = {
            _head_key(verdict, position): tokens
            for verdict in verdicts
            for position, tokens in verdict.anchors
            if position <= verdict.digest.prompt.head
        }

    def blocks(self, verdict: Verdict) -> tuple[Block, ...]:
        """The request's blocks, sized in tokens. Requests are given in start order."""
        model, blocks = verdict.digest.route.model, verdict.digest.prompt.blocks
        sized = self._blocks.setdefault(model, {})
        if new := [index for index, block in enumerate(blocks) if block not in sized]:
            self._fit(verdict, new, sized)
        return tuple(map(sized.__getitem__, blocks))

    def _fit(self, verdict: Verdict, new: list[int], sized: dict[Block, Block]) -> None:
        """Between two anchors, new blocks share the tokens that the known ones leave over."""
        route, prompt = verdict.digest.route, verdict.digest.prompt
        blocks, anchors = prompt.blocks, dict(verdict.anchors)
        if new[0] < prompt.head:
            for position in (point.position for point in prompt.breakpoints if point.position <= prompt.head):
                if tokens := self._heads.get(_head_key(verdict, position)):
                    anchors.setdefault(position, tokens)
        known = {index: tokens for index in new if (tokens := self._known(verdict, index, sized))}
        start = total = 0
        density = 1 / route.rules.chars_per_token
        for stop in sorted({*anchors, len(blocks)}):
            unknown = [index for index in new if start <= index < stop and index not in known]
            total += size_of(list(filter(None, map(sized.get, blocks[start:stop]))))
            total += sum([tokens for index, tokens in known.items() if start <= index < stop])
            chars = sum([blocks[index].size for index in unknown])
            left = anchors[stop] - total if stop in anchors else round(chars * density)
            for index in unknown:
                known[index] = tokens = max(round(left * blocks[index].size / chars), 1)
                left, chars, total = left - tokens, chars - blocks[index].size, total + tokens
            start = stop
        for index, tokens in known.items():
            block = blocks[index]
            sized[block] = replace(block, size=self._tokens.setdefault((route.model, block.key), tokens))

    def _known(self, verdict: Verdict, index: int, sized: dict[Block, Block]) -> int | None:
        """The size of the same content spelled otherwise, or of a faulty block by the one that it stands in for."""
        block = verdict.digest.prompt.blocks[index]
        tokens = self._tokens.get((verdict.digest.route.model, block.key))
        if tokens or not verdict.baseline or index >= verdict.shared_end:
            return tokens
        earlier = verdict.baseline.digest.prompt.blocks
        if index < len(earlier) and (twin := earlier[index]) in sized and abs(twin.size - block.size) < twin.size / 10:
            return max(round(sized[twin].size * block.size / twin.size), 1)
        return None


def _head_key(verdict: Verdict, position: int) -> int:
    return hash((verdict.digest.route.model, verdict.digest.prompt.keys[:position]))

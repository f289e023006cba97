"""From the fields of a body to the prompt that the provider renders."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

from cachescope.model.digest import Options
from cachescope.model.prompt import Block, Breakpoint, Prompt, Run
from cachescope.model.rules import Rules

_MAY_NOT_RENDER = frozenset({"marker", "billing", "thinking", "compaction", "transient"})


def lay_out(runs: tuple[Run, ...], rules: Rules, options: Options) -> Prompt:
    blocks = [block for run in runs for piece in run.pieces for block in piece.blocks]
    markers = [(index + 1, block.marker) for index, block in enumerate(blocks) if block.marker is not None]
    if kinds := _MAY_NOT_RENDER.intersection([block.kind for block in blocks]):
        hidden = _unrendered(blocks, kinds, rules, options)
        markers = [(position - bisect_right(hidden, position - 1), ttl) for position, ttl in markers]
        for index in reversed(hidden):
            del blocks[index]
    tools = _span(blocks, 0, "tools")
    system = _span(blocks, tools.stop, "system")
    if rules.system_first:
        blocks[: system.stop] = blocks[system.start : system.stop] + blocks[: tools.stop]
        system, tools = range(len(system)), range(len(system), system.stop)
    points = breakpoints(blocks, markers, system, rules, options) if rules.matcher == "breakpoints" else ()
    return Prompt(
        tuple(blocks),
        tuple([block.key for block in blocks]),
        *_shared(tools.start, system.start, tools, system, points),
        runs,
    )


@lru_cache(1024)
def _shared(*layout: Any) -> tuple[range, range, tuple[Breakpoint, ...]]:
    """One copy of a layout for all the requests that have it. Empty ranges are all equal, hence the two starts."""
    return layout[2:]


def _span(blocks: list[Block], start: int, role: str) -> range:
    stop = start
    while stop < len(blocks) and blocks[stop].role == role:
        stop += 1
    return range(start, stop)


def _last(blocks: Sequence[Block], *roles: str) -> int:
    backwards = reversed(range(len(blocks)))
    return next((index for index in backwards if blocks[index].role in roles and blocks[index].kind != "marker"), -1)


def _unrendered(blocks: list[Block], kinds: frozenset[str], rules: Rules, options: Options) -> list[int]:
    """The indexes of blocks that were sent but never reach the model, in order."""
    until = {"marker": len(blocks)} if "marker" in kinds else {}
    keeps_thinking = not rules.strips_thinking if options.keeps_thinking is None else options.keeps_thinking
    if "thinking" in kinds and not keeps_thinking:
        until["thinking"] = _last(blocks, "user")
    if "transient" in kinds:
        until["transient"] = _last(blocks, "user", "tool")
    hidden = [index for index, block in enumerate(blocks) if index < until.get(block.kind, 0)] if until else []
    if "billing" in kinds and rules.strips_billing:
        first = _span(blocks, 0, "tools").stop
        hidden += [first] if blocks[first].kind == "billing" else []
    if "compaction" in kinds and not rules.implicit and rules.matcher == "breakpoints":
        head = next(index for index, block in enumerate(blocks) if block.role not in ("tools", "system"))
        hidden += range(head, max(index for index, block in enumerate(blocks) if block.kind == "compaction"))
    return sorted(set(hidden))


def breakpoints(
    blocks: Sequence[Block], markers: Iterable[tuple[int, int]], system: range, rules: Rules, options: Options
) -> tuple[Breakpoint, ...]:
    """The markers, given as (position, lifetime or 0), with those that the provider adds."""
    default = options.ttl or rules.lifetime or 0
    points = {position: Breakpoint(position, ttl or default) for position, ttl in markers if position}
    if rules.implicit and not options.explicit_only:
        if newest := _last(blocks, "user", "tool") + 1:
            points.setdefault(newest, Breakpoint(newest, default, "implicit"))
        if system:
            points.setdefault(system.stop, Breakpoint(system.stop, default, "opening"))
    elif options.automatic is not None:
        end = len(blocks)
        while end and (
            blocks[end - 1].kind in ("thinking", "transient") or not blocks[end - 1].opening + blocks[end - 1].label
        ):
            end -= 1
        if end:
            points.setdefault(end, Breakpoint(end, options.automatic or default, "automatic"))
    return tuple([points[position] for position in sorted(points)])

"""A stand-in prompt for a call of which only the usage is known, so that lifetimes can be tried on it.

Each call adds one block to the one before it. After a miss that no pause explains, only what it read is kept.
"""

from bisect import bisect_right
from itertools import accumulate

from cachescope.diagnosis.verdict import Verdict
from cachescope.model.prompt import Block, Breakpoint, Prompt
from cachescope.model.usage import Usage


def sketch(verdict: Verdict, usage: Usage, earlier: Prompt) -> tuple[Prompt, int, tuple[int, int]]:
    """The prompt, how many blocks it shares with the earlier one, and where each has the content that was lost."""
    route, read = verdict.digest.route, usage.cache_read
    cached = read + usage.cache_write if route.rules.matcher == "breakpoints" else 0
    length = min(cached, usage.prompt) or usage.prompt
    ends = list(accumulate([block.size for block in earlier.blocks], initial=0))
    changed = any(fault.cause != "expired" for fault in verdict.faults) or ends[-1] > length
    common = bisect_right(ends, read) - 1 if changed else len(earlier.blocks)
    blocks, keys, size = earlier.blocks[:common], earlier.keys[:common], ends[common]
    positions = []
    # Calls that read the same count from an unknown source most likely read the same system prompt.
    stops = ((read, route.model), (read + verdict.lost_tokens, verdict.number), (length, verdict.number))
    for end, name in stops:
        if size < end <= length:
            key = hash((name, end))
            blocks += (Block(key, end - size, "user", "absent", "", "", None, "", (), True),)
            keys, size = (*keys, key), end
        positions.append(len(blocks))
    marked = sorted({1, positions[0], len(blocks)} - {0}) if cached else []
    points = tuple(Breakpoint(position, verdict.lifetime or 0, "assumed") for position in marked)
    return Prompt(blocks, keys, breakpoints=points), common, (len(earlier.blocks), positions[1])

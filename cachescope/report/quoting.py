"""What a report quotes from a prompt, and what is left when it may quote nothing."""

import re
from typing import NamedTuple

from cachescope.diagnosis.verdict import Divergence, Fault, Verdict
from cachescope.model.display import visible

# The evidence for these is made of counts, times, models and positions alone.
_NEVER_QUOTE = frozenset(
    {"expired", "concurrent", "lookback", "below-minimum", "no-breakpoint", "misplaced-breakpoint", "compaction"}
    | {"model-changed", "scope-changed", "unexplained", "too-many-markers", "ttl-order"}
)
_WORDS = re.compile(r"\w+|.", re.DOTALL)
_REJOIN = 5
"""Two texts are taken to have met again after this many equal words and signs."""


class Quote(NamedTuple):
    """One side of a difference, safe to show."""

    lead: str
    changed: str
    rest: str


def detail(fault: Fault, text: bool) -> str | None:
    return fault.detail if text or fault.cause in _NEVER_QUOTE else None


def path(where: str | None, verdict: Verdict, found: Divergence | None, text: bool) -> str | None:
    """A path that goes inside a block names keys of a schema or of a call's arguments, and those are prompt text."""
    prompt = verdict.digest.prompt
    if text or not where or not found or found.index >= len(prompt.blocks):
        return where
    block = prompt.path(found.index)
    return block if where.startswith(block) else where


def error(verdict: Verdict, text: bool) -> str | None:
    """A provider's message may quote the request."""
    message, status = verdict.digest.outcome.error, verdict.exchange.status
    if text or message is None:
        return message
    return f"status {status}" if status and status >= 400 else "error"


def quotes(found: Divergence) -> tuple[Quote, Quote]:
    """The two sides, with the first change widened to whole words and each cut at the end of its line."""
    lead = re.sub(r"\w{1,24}\Z", "", found.before[: found.lead])
    before, after = (_WORDS.findall(text[len(lead) :]) for text in (found.before, found.after))
    while before[:1] == after[:1] != []:  # the difference began with a new word
        lead += before.pop(0)
        del after[0]
    old, new = _meeting(before, after)
    blank = "".join("".join(before[:old]).split()) == "".join("".join(after[:new]).split())
    opening = ("…" if found.offset > found.lead == 60 else "") + visible(lead)
    first, second = (
        Quote(opening, visible("".join(words[:end]), blanks=blank), visible("".join(words[end:]).split("\n")[0]))
        for words, end in ((before, old), (after, new))
    )
    return first, second


def _meeting(before: list[str], after: list[str]) -> tuple[int, int]:
    """The nearest places from which both go on alike. Their ends, if they never do."""
    starts = {tuple(after[at : at + _REJOIN]): at for at in reversed(range(len(after) + 1))}
    meetings = ((at, starts.get(tuple(before[at : at + _REJOIN]))) for at in range(len(before) + 1))
    return min(((old, new) for old, new in meetings if new is not None), key=sum)

"""What varies early in a prompt moves to the message that was newest when it was sent, and stays there."""

import re
from collections.abc import Iterator
from itertools import zip_longest
from typing import Any

from cachescope.apis.anthropic import BILLING_LINE
from cachescope.diagnosis.baseline import Kinship, kinship
from cachescope.diagnosis.verdict import Fault
from cachescope.replay import bodies
from cachescope.replay.draft import Draft, Request
from cachescope.tokens.common import stretches

_UNITS = [re.compile(pattern) for pattern in (r"(?<=\n)", r"(?<=[.!?;] )", r"(?<= )")]
"""Lines; sentences, where a line is long; words, where a sentence is."""
_LONG = (80, 240)
_MOST_MOVED = 4000
_PLACES = {"tools": "the tool", "system": "the system prompt", "history": "the shared text"}

Twins = list[tuple[int | None, int | None]]


def move_value(draft: Draft, fault: Fault) -> Iterator[Draft]:
    assert fault.divergence
    found = fault.divergence
    section = draft.request.prompt.section(found.index)
    if section != "history" or not _continues(draft):
        step = f"Move the changing line from {_PLACES[section]} to the newest message"
        if draft.request.prompt.blocks[found.index].opening.startswith(BILLING_LINE):
            step = "Leave out the billing line"
        yield from _move(draft, [(found.baseline_index, found.index)], step)


def move_edit(draft: Draft, fault: Fault) -> Iterator[Draft]:
    old, new = draft.baseline.prompt, draft.request.prompt
    gone = [index for index in old.system if old.keys[index] not in new.keys[: new.head]]
    come = [index for index in new.system if new.keys[index] not in old.keys[: old.head]]
    yield from _move(draft, list(zip_longest(gone, come)), "Move the edit from the system prompt to the newest message")


def _continues(draft: Draft) -> bool:
    return kinship(draft.baseline.digest, draft.request.digest) == Kinship.HISTORY


def _move(draft: Draft, blocks: Twins, step: str) -> Iterator[Draft]:
    old, new = draft.baseline.marked({}), draft.request.marked({})
    old_body, new_body = old.body(), new.body()
    old_lines: list[str] = []
    new_lines: list[str] = []
    for was, now in reversed(blocks):  # from the end, so that removing a block moves no path that is still needed
        old_path, new_path = (None if at is None else side.prompt.path(at) for side, at in ((old, was), (new, now)))
        before = bodies.get(old_body, old_path) if old_path else ""
        after = bodies.get(new_body, new_path) if new_path else ""
        old_cut: list[str] = []
        new_cut: list[str] = []
        kept = _common(before, after, old_cut, new_cut)
        if kept is None:
            return
        old_lines[:0], new_lines[:0] = old_cut, new_cut
        for body, path in ((old_body, old_path), (new_body, new_path)):
            if path and isinstance(kept, str) and not kept.strip():
                bodies.remove(body, path)
            elif path:
                bodies.put(body, path, kept)
    old_text, new_text = _message(old_lines), _message(new_lines)
    old, new = old.with_body(old_body), new.with_body(new_body)
    old_newest, new_newest = _newest(old), _newest(new)
    if old_newest is None or new_newest is None or max(len(old_text), len(new_text)) > _MOST_MOVED:
        return
    # The request's history holds the baseline's newest message, which now has to end as it did then.
    key, place = old.prompt.keys[old_newest], old_newest - old.prompt.head + new.prompt.head
    repeats = [index for index in range(new.prompt.head, new_newest) if new.prompt.keys[index] == key]
    if new_text:
        new = bodies.with_text_after(new, new_newest, new_text)
    if old_text:
        old = bodies.with_text_after(old, old_newest, old_text)
        if repeats and _continues(draft):
            new = bodies.with_text_after(new, min(repeats, key=lambda index: abs(index - place)), old_text)
    moved = draft.with_side("baseline", old.marked_like(draft.baseline))
    yield moved.with_side("request", new.marked_like(draft.request)).after(step)


def _newest(request: Request) -> int | None:
    blocks = request.prompt.blocks
    return next((index for index in reversed(request.prompt.history) if blocks[index].role in ("user", "tool")), None)


def _message(lines: list[str]) -> str:
    return "\n".join(line.strip() for line in lines if line.strip() and not line.startswith(BILLING_LINE))


def _common(old: Any, new: Any, old_cut: list[str], new_cut: list[str], name: str = "text") -> Any:
    """What two values share once the prose that differs is cut out. None if more than prose differs."""
    if old == new:
        return old
    if isinstance(old, str) and isinstance(new, str) and name in ("text", "description"):
        return _common_text(old, new, old_cut, new_cut, 0)
    if not (isinstance(old, dict) and isinstance(new, dict) and old.keys() == new.keys()):
        return None
    shared = {key: _common(old[key], new[key], old_cut, new_cut, key) for key in old}
    return shared if all(value is not None or old[key] == new[key] for key, value in shared.items()) else None


def _common_text(old: str, new: str, old_cut: list[str], new_cut: list[str], level: int) -> str:
    olds, news = _UNITS[level].split(old), _UNITS[level].split(new)
    kept = []
    # A last line gains a line end when another is added after it, and is still the same line.
    for was, now, equal in stretches(*([unit.rstrip("\n") for unit in units] for units in (olds, news))):
        before, after = "".join(olds[was]), "".join(news[now])
        if equal:
            kept.append(before)
        elif before and after and level < len(_LONG) and len(before) > _LONG[level] * len(olds[was]):
            kept.append(_common_text(before, after, old_cut, new_cut, level + 1))
        else:
            old_cut.append(before)
            new_cut.append(after)
    text = "".join(kept)
    return text if old.endswith("\n") else text.removesuffix("\n")

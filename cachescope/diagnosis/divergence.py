"""Where two requests differ: from blocks down to a character and a path."""

from collections.abc import Callable
from typing import Any

from cachescope.diagnosis.verdict import Divergence
from cachescope.model.digest import Digest
from cachescope.model.prompt import OPENING, Part, common_prefix
from cachescope.tokens.common import common_ends
from cachescope.tokens.ruler import Ruler

ReadPart = Callable[[Digest, int], Part]
"""The content of a request's block, which may mean reading the log again."""

_LEAD, _EXCERPT = 60, 200


def first_divergence(old: Digest, new: Digest, ruler: Ruler, read: ReadPart) -> Divergence | None:
    """The first difference in render order, or None if `new` only extends `old`. The ruler is `new`'s."""
    index = common_prefix(old.prompt.keys, new.prompt.keys)
    return None if index == len(old.prompt.keys) else divergence(old, index, new, index, ruler, read)


def divergence(old: Digest, old_index: int, new: Digest, index: int, ruler: Ruler, read: ReadPart) -> Divergence:
    olds, news = old.prompt.blocks, new.prompt.blocks
    if old_index >= len(olds) or index >= len(news):
        before = olds[old_index].opening if old_index < len(olds) else ""
        after, path = (
            (news[index].opening, new.prompt.path(index)) if index < len(news) else ("", old.prompt.path(old_index))
        )
        return Divergence(path, 0, ruler.at(index), before, after, 0, index, old_index)
    was, now = olds[old_index], news[index]
    path, before, after = new.prompt.path(index), was.opening, now.opening
    if now.role != "tools" and was.role == "tools":  # the list of tools has lost its end
        path = old.prompt.path(old_index)
    structured = was.label == now.label and now.kind in ("tool", "call", "other")
    if structured or before[: OPENING // 2] == after[: OPENING // 2]:
        first, second = read(old, old_index), read(new, index)
        before, after = first.text, second.text
        if structured and second.value is not None:
            path += _inner_path(first.value, second.value)
    if before == after:
        before, after = f"{was.role} {was.label}".strip(), f"{now.role} {now.label}".strip()
        return Divergence(path, 0, ruler.at(index), before, after, common_ends(before, after)[0], index, old_index)
    offset = common_ends(before, after)[0]
    start = max(offset - _LEAD, before.rfind("\n", 0, max(offset - 1, 0)) + 1)
    excerpt = slice(start, start + _EXCERPT)
    token = ruler.at(index, min(offset, now.size))
    return Divergence(path, offset, token, before[excerpt], after[excerpt], offset - start, index, old_index)


def _inner_path(old: Any, new: Any) -> str:
    """The way down to the first difference in two JSON values, where the order of keys is a difference."""
    if isinstance(old, dict) and isinstance(new, dict):
        for (old_key, before), (key, after) in zip(old.items(), new.items(), strict=False):
            if old_key != key:
                break
            if repr(before) != repr(after):
                return f".{key}{_inner_path(before, after)}"
    elif isinstance(old, list) and isinstance(new, list):
        for index, (before, after) in enumerate(zip(old, new, strict=False)):
            if repr(before) != repr(after):
                return f"[{index}]{_inner_path(before, after)}"
    return ""

"""How much of its baseline a request could have read, counting its faulty blocks as equal.

The walk goes through the edits in render order. It steps over each one that is a fault, and stops at new content.
"""

from dataclasses import dataclass, field

from cachescope.diagnosis import slight
from cachescope.diagnosis.baseline import LITTLE, Kinship, last_turn
from cachescope.diagnosis.content_rules import SLIGHT, explain
from cachescope.diagnosis.edits import Edit, Pair, edits
from cachescope.diagnosis.verdict import Fault
from cachescope.model.prompt import Prompt, size_of
from cachescope.tokens.ruler import Ruler

_EXPLAINED = 6
"""Edits in one conversation beyond this many are stepped over unread."""
_LONG = 4096


@dataclass
class Overlap:
    end: int
    """The position in the baseline."""
    new_end: int
    """The same position in the request."""
    within: int = 0
    """Characters that the next blocks still begin alike, where that is many."""
    edits: list[Edit] = field(default_factory=list)
    faults: list[Fault] = field(default_factory=list)
    forked: bool = False
    """The request leaves the baseline's conversation at an earlier turn."""

    def tokens(self, ruler: Ruler, request: Prompt) -> int:
        """By the baseline's ruler, less what the request no longer sends."""
        total = ruler.at(self.end, self.within)
        for edit in self.edits:
            removed = edit.removed
            size = size_of(removed)
            if edit.revised or edit.section == "system":
                kept = size_of(edit.added)
            else:
                sent = set(request.keys)
                kept = sum(block.size for block in removed if block.key in sent)
            if kept < 0.95 * size:
                total -= round((ruler.at(edit.old.stop) - ruler.at(edit.old.start)) * (1 - kept / size))
        return total


def overlap(pair: Pair, kin: Kinship) -> Overlap:
    old, new = pair.old.prompt, pair.new.prompt
    found = Overlap(len(old.blocks), len(old.blocks))
    for edit in edits(pair):
        if not _is_fault(edit, kin):
            return _stop(found, edit, kin)
        if len(found.edits) < _EXPLAINED:
            found.faults.append(explain(edit))
        found.edits.append(edit)
        found.new_end += len(edit.new) - len(edit.old)
    found.new_end = min(found.new_end, len(new.blocks))
    return found


def _is_fault(edit: Edit, kin: Kinship) -> bool:
    if edit.section == "history":
        return _is_history_fault(edit, kin)
    if kin:
        return True
    if _after_markers(edit):
        return False
    if edit.section == "tools":
        return explain(edit).cause in SLIGHT
    # Between conversations, a system prompt that is much changed is another agent's.
    prompt = edit.pair.new.prompt
    size = size_of(prompt.blocks[prompt.system.start : prompt.system.stop])
    if not edit.revised:
        return max(size_of(edit.removed), size_of(edit.added)) <= size / 10
    old, new = edit.parts
    return slight.changed_chars(old.text, new.text) <= size / 10 or explain(edit).cause in SLIGHT


def _is_history_fault(edit: Edit, kin: Kinship) -> bool:
    old, new = edit.pair.old.prompt, edit.pair.new.prompt
    nothing_shared_follows = set(old.keys[edit.old.stop :]).isdisjoint(new.keys[edit.new.stop :])
    if kin == Kinship.HISTORY and not nothing_shared_follows:
        return True
    if not edit.revised:
        return False
    was, now = edit.removed[0], edit.added[0]
    alike = not set(was.edges).isdisjoint(now.edges)
    if kin == Kinship.HISTORY and edit.new.stop < last_turn(new):
        return alike or was.size < LITTLE or bool(was.label and was.label == now.label) or _is_slight(edit)
    if not kin and nothing_shared_follows and was.size <= _LONG:
        return False  # a new question in the same template
    return (alike or not nothing_shared_follows) and not _after_markers(edit) and _is_slight(edit)


def _is_slight(edit: Edit) -> bool:
    return explain(edit).cause in SLIGHT


def _after_markers(edit: Edit) -> bool:
    """What varies after the last marker is where it belongs."""
    return 0 < edit.pair.new.prompt.last_breakpoint <= edit.new.start


def _stop(found: Overlap, edit: Edit, kin: Kinship) -> Overlap:
    old, new = edit.pair.old.prompt, edit.pair.new.prompt
    found.end, found.new_end = edit.old.start, edit.new.start
    if edit.section != "history":
        shared = size_of(new.blocks[new.system.start : max(found.new_end, new.system.start)][: len(new.system)])
        if shared < _LONG / 2 and shared * 2 <= size_of(new.blocks[new.system.start : new.system.stop]):
            return Overlap(0, 0)  # another agent
        return found
    found.forked = found.end < last_turn(old) and any(
        block.role == "assistant" for block in old.blocks[old.head : found.end]
    )
    if (
        edit.removed
        and edit.added
        and edit.added[0].size > _LONG
        and edit.removed[0].edges[:1] == edit.added[0].edges[:1]
    ):
        found.within = edit.divergence.offset if edit.divergence.offset > _LONG else 0
    # No marker is placed on the model's own words, which the baseline's predecessor never sent.
    while not found.within and found.end > old.head and old.blocks[found.end - 1].role == "assistant":
        if found.edits and found.edits[-1].old.stop >= found.end:
            break
        found.end, found.new_end = found.end - 1, found.new_end - 1
    return found

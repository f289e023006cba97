"""One rule for each way in which content changes. The first that fits an edit names it."""

from collections.abc import Callable

from cachescope.apis.anthropic import BILLING_LINE
from cachescope.diagnosis import slight
from cachescope.diagnosis.edits import Edit
from cachescope.diagnosis.verdict import Fault
from cachescope.model.display import clip, plural, visible
from cachescope.model.prompt import Block, size_of

SLIGHT = ("volatile-value", "whitespace", "key-order", "tools-reordered")
"""Causes that leave the content as good as equal, and so count between conversations too."""
_PLACES = {"tools": "a tool definition", "system": "the system prompt", "history": "an earlier message"}
_STUB = 300


def explain(edit: Edit) -> Fault:
    return next(fault for rule in _RULES if (fault := rule(edit)))


def _fault(edit: Edit, cause: str, summary: str, detail: str, fix: str) -> Fault:
    found = edit.divergence
    return Fault(cause, summary, detail, fix, found.path, found, found.token)


def _quoted(edit: Edit, *, blanks: bool = False) -> str:
    found = edit.divergence
    start = max(found.lead - 12, 0)
    before, after = (visible(clip(text[start:], 40), blanks=blanks) for text in (found.before, found.after))
    return f"“{before}” → “{after}”"


def _names(blocks: list[Block]) -> str:
    more = f" and {len(blocks) - 3} more" if len(blocks) > 3 else ""
    return ", ".join(clip(block.label, 40) for block in blocks[:3]) + more


def key_order(edit: Edit) -> Fault | None:
    if not edit.revised or not slight.only_key_order(*edit.parts) or slight.only_whitespace(*edit.parts):
        return None
    if edit.section == "tools":
        summary = "Keys change order in a tool's schema"
        fix = "Build the schema in one fixed order: serialise it with sorted keys, or define it once and reuse it."
    else:
        summary = f"JSON is serialised differently in {_PLACES[edit.section]}"
        fix = (
            "Send it back exactly as it was first sent: keep the original text, "
            "not a copy that was parsed or stored as jsonb."
        )
    return _fault(edit, "key-order", summary, f"The JSON is equal but for its order: {_quoted(edit)}", fix)


def whitespace(edit: Edit) -> Fault | None:
    if not edit.revised or not slight.only_whitespace(*edit.parts):
        return None
    fix = "Send the same bytes every time: strip, join or convert line ends once, before the text is first sent."
    return _fault(
        edit, "whitespace", f"White space changes in {_PLACES[edit.section]}", _quoted(edit, blanks=True), fix
    )


def volatile_value(edit: Edit) -> Fault | None:
    if not edit.revised or edit.added[0].kind in ("media", "thinking"):
        return None
    old, new = edit.parts
    found = (
        slight.volatile_value(f"{old.label}\n{old.text}", f"{new.label}\n{new.text}")
        if old.label
        else slight.volatile_value(old.text, new.text)
    )
    if not found:
        return None
    what, before, after = found
    subject = {"id": "An id", "number": "A number"}.get(what, f"The {what}")
    if edit.added[0].opening.startswith(BILLING_LINE):
        subject = "Claude Code's billing line"
        fix = "Only Anthropic's own API strips that line. Set CLAUDE_CODE_ATTRIBUTION_HEADER=0 for this upstream."
    elif edit.section == "history":
        fix = "Render the value once, when the message is first sent, and replay that text unchanged."
    else:
        what = "value out of the tool" if edit.section == "tools" else "line out of the system prompt"
        fix = f"Take this {what}, append it to the newest user message, and leave it there."
    summary = f"{subject} changes in {_PLACES[edit.section]}"
    return _fault(edit, "volatile-value", summary, f"{clip(before, 48)} → {clip(after, 48)}", fix)


def tools_reordered(edit: Edit) -> Fault | None:
    if edit.section != "tools" or edit.revised:
        return None
    if sorted(block.key for block in edit.removed) != sorted(block.key for block in edit.added):
        return None
    detail = f"{clip(edit.added[0].label, 40)} now stands where {clip(edit.removed[0].label, 40)} stood"
    fix = (
        "Sort the tools by name before each call. Sets, and tool servers that race to connect, "
        "give a new order each time."
    )
    return _fault(edit, "tools-reordered", "The tools change order", detail, fix)


def tools_changed(edit: Edit) -> Fault | None:
    if edit.section != "tools":
        return None
    old, new = ({block.label: block for block in blocks} for blocks in (edit.removed, edit.added))
    changes = {
        "added": [block for name, block in new.items() if name not in old],
        "removed": [block for name, block in old.items() if name not in new],
        "edited": [block for name, block in new.items() if name in old and old[name].key != block.key],
    }
    detail = "; ".join(f"{verb} {_names(blocks)}" for verb, blocks in changes.items() if blocks) or "a tool is repeated"
    fix = (
        "Send one fixed list from the first call. To bring in a tool later, "
        "declare it up front with defer_loading where the API has it."
    )
    if edit.revised:
        detail += f": {_quoted(edit)}"
        fix = "Keep a tool's definition fixed for the whole conversation, and put what varies in a message."
    return _fault(edit, "tools-changed", "The tools change during a conversation", detail[0].upper() + detail[1:], fix)


def system_edited(edit: Edit) -> Fault | None:
    if edit.section != "system":
        return None
    fix = (
        "Keep the system prompt fixed. Put what varies after it: in a later message, "
        "or in a block after the last marker."
    )
    return _fault(edit, "system-edited", "The system prompt is edited", _quoted(edit), fix)


def thinking_dropped(edit: Edit) -> Fault | None:
    if not edit.removed or edit.added or any(block.kind != "thinking" for block in edit.removed):
        return None
    gone = edit.removed[0].key
    still_sent = any(
        block.key == gone for run in edit.pair.new.prompt.runs for piece in run.pieces for block in piece.blocks
    )
    if still_sent:
        summary, detail = "The provider strips earlier reasoning", "A new user turn removed the reasoning before it"
        fix = (
            'Use a model that keeps its reasoning, or ask for that: clear_thinking with keep "all" on Claude, '
            'reasoning.context "all_turns" on OpenAI.'
        )
    else:
        summary, detail = "Earlier reasoning is not sent back", "A thinking block that was sent before is missing"
        fix = "Replay each assistant turn whole, with its thinking blocks and signatures."
    return _fault(edit, "thinking-dropped", summary, detail, fix)


def history_trimmed(edit: Edit) -> Fault | None:
    removed, added = edit.removed, edit.added
    if not removed or any(block.key in edit.pair.new.prompt.keys for block in removed if block.size > _STUB):
        return None
    stubbed = bool(added) and size_of(added) < min(size_of(removed) / 2, _STUB * len(removed))
    turns = any(block.role != "user" or block.kind == "media" for block in removed)
    whole_message = removed[-1].closes and edit.pair.old.prompt.blocks[edit.old.start - 1].closes
    if not (stubbed or (not added and (turns or whole_message))):
        return None
    if stubbed:
        summary, detail = "Earlier content is replaced by stubs", _quoted(edit)
    else:
        summary, detail = (
            "Earlier turns are dropped",
            f"{plural(len(removed), 'block')} removed, from “{clip(removed[0].opening, 40)}”",
        )
    fix = "Trim rarely and in large steps, so that many calls share each trimmed history."
    return _fault(edit, "history-trimmed", summary, detail, fix)


def history_edited(edit: Edit) -> Fault:
    fix = (
        "Treat the history as append-only: store each message exactly as it was sent, and add changes as new messages."
    )
    return _fault(edit, "history-edited", "An earlier message is changed", _quoted(edit), fix)


_RULES: tuple[Callable[[Edit], Fault | None], ...] = (
    key_order,
    whitespace,
    volatile_value,
    tools_reordered,
    tools_changed,
    system_edited,
    thinking_dropped,
    history_trimmed,
    history_edited,
)

"""Fixes that make both requests send what they share in the same way."""

from bisect import bisect_left
from collections.abc import Iterator
from contextlib import suppress

from rapidfuzz.distance import LCSseq

from cachescope import apis
from cachescope.apis.markers import element
from cachescope.diagnosis import slight
from cachescope.diagnosis.baseline import Kinship, kinship
from cachescope.diagnosis.verdict import Fault
from cachescope.replay import bodies
from cachescope.replay.draft import Draft, Request

_HISTORY_STEPS = {
    "thinking-dropped": "Send earlier reasoning back",
    "history-trimmed": "Keep what was trimmed from the history",
}


def restore_spelling(draft: Draft, fault: Fault) -> Iterator[Draft]:
    """Wherever a block differs only in white space or key order, the request takes the baseline's."""
    assert fault.divergence
    old, new = draft.baseline.marked({}), draft.request.marked({})
    old_body, body = old.body(), new.body()
    olds, news = old.parts[fault.divergence.baseline_index :], new.parts[fault.divergence.index :]
    for was, now in zip(olds, news, strict=False):
        if was.text != now.text and (slight.only_key_order(was, now) or slight.only_whitespace(was, now)):
            bodies.put(body, now.path, bodies.get(old_body, was.path))
    step = "Restore the order of keys" if fault.cause == "key-order" else "Restore the white space"
    yield draft.with_side("request", new.with_body(body).marked_like(draft.request)).after(step)


def sort_tools(draft: Draft, fault: Fault) -> Iterator[Draft]:
    yield draft.each(_with_sorted_tools).after("Sort the tools by name")


def _with_sorted_tools(request: Request) -> Request:
    plain = request.marked({})
    body = plain.body()
    tools = [(part.label, *element(body, part.path)) for part in plain.parts if part.kind == "tool"]
    for holder in {id(holder): holder for _, holder, _ in tools}.values():
        slots = [(name, index) for name, among, index in tools if among is holder]
        for (_, index), tool in zip(slots, [holder[index] for _, index in sorted(slots)], strict=True):
            holder[index] = tool
    return plain.with_body(body).marked_like(request)


def fix_tools(draft: Draft, fault: Fault) -> Iterator[Draft]:
    """Both send the baseline's tools, and after them any that only the request had."""
    old, new = draft.baseline.marked({}), draft.request.marked({})
    old_body, new_body, field = old.body(), new.body(), apis.SHAPES[new.api].HEAD[0]
    known = {part.label: part.path for part in old.parts if part.kind == "tool"}
    late = [element(new_body, part.path) for part in new.parts if part.kind == "tool" and part.label not in known]
    if known:
        element(old_body, next(iter(known.values())))[0].extend(holder[index] for holder, index in late)
    with suppress(LookupError):  # the tools are in some other field
        tools = bodies.get(old_body if known else new_body, field)
        for body in (old_body, new_body):
            bodies.put_setting(body, field, tools)
    fixed = draft.with_side("baseline", old.with_body(old_body).marked_like(draft.baseline))
    fixed = fixed.with_side("request", new.with_body(new_body).marked_like(draft.request))
    yield fixed.after("Send the same tools from the first call on")


def keep_history(draft: Draft, fault: Fault) -> Iterator[Draft]:
    """The request sends the baseline's history as it was, and then what is new."""
    old, new = draft.baseline.marked({}), draft.request.marked({})
    field = apis.SHAPES[new.api].HISTORY[0]
    olds, news = _messages(old, field), _messages(new, field)
    in_history = fault.divergence and fault.divergence.baseline_index >= old.prompt.head
    if not (olds and news and in_history and kinship(old.digest, new.digest) == Kinship.HISTORY):
        return
    # A new message may repeat an old one, so the old history ends as early as it can.
    end = bisect_left(
        range(len(news)), LCSseq.similarity(olds, news), key=lambda end: LCSseq.similarity(olds, news[:end])
    )
    matches = [match for match in LCSseq.opcodes(olds, news[:end]).as_matching_blocks() if match.size]
    last = matches[-1] if matches else None
    body, history = new.body(), old.body()[field]
    body[field] = history + body[field][len(olds) + (last.b - last.a if last else 0) :]
    step = _HISTORY_STEPS.get(fault.cause, "Send the history as it was first sent")
    yield draft.with_side("request", new.with_body(body).marked_like(draft.request)).after(step)


def _messages(request: Request, field: str) -> list[int]:
    """What identifies each message of the history."""
    pieces = (piece for run in request.prompt.runs if run.field == field and run.listed for piece in run.pieces)
    return [hash(tuple(block.key for block in piece.blocks)) for piece in pieces]

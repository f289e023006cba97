"""The calls as they would have been without some of their faults."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from cachescope.diagnosis.findings import Finding
from cachescope.diagnosis.verdict import Fault, Verdict
from cachescope.model.display import ttl_name
from cachescope.model.prompt import Block, Breakpoint, size_of
from cachescope.plan.calls import Call
from cachescope.plan.policy import with_ttl
from cachescope.plan.splicing import Splicer

_MARKER_CAUSES = frozenset({"no-breakpoint", "misplaced-breakpoint", "lookback"})
_IDENTITY_CAUSES = frozenset({"model-changed", "setting-changed", "scope-changed"})
_NOT_CONTENT = _MARKER_CAUSES | _IDENTITY_CAUSES | {"expired", "concurrent", "below-minimum"}
_REMEDIES = {
    "history-trimmed": "With the history kept whole, so later prompts are longer.",
    "thinking-dropped": "With the reasoning kept, so later prompts are longer.",
    "concurrent": "With each call held back until the one ahead of it begins to answer.",
    "below-minimum": "With the prefix padded up to the minimum.",
    "model-changed": "As if the cache had carried over, at each call's own price.",
}


def obstacle(finding: Finding) -> str | None:
    """Why a finding cannot be mended, if it cannot."""
    if finding.kind == "provider":
        return "The log shows nothing to mend."
    if finding.cause == "compaction":
        return "Compaction is deliberate."
    if finding.cause == "expired" and not _lasting(finding):
        return "No lifetime on offer lasts long enough."
    return None


def only_markers(finding: Finding) -> bool:
    """Better markers mend it, with no block to split or change."""
    return finding.cause in _MARKER_CAUSES and not finding.example.shared_chars


def remedy(finding: Finding) -> str:
    """What the simulation takes mending to mean, where that is not plain."""
    if finding.cause == "expired":
        return f"With a {ttl_name(max(_lasting(finding).values()))} lifetime on every marker."
    return _REMEDIES.get(finding.cause, "")


def mend(calls: Sequence[Call], findings: Iterable[Finding]) -> list[Call]:
    faults: dict[Verdict, list[Fault]] = {}
    ttls: dict[str, int] = {}
    for finding in findings:
        for verdict in finding.requests + finding.hidden:
            faults.setdefault(verdict, []).extend(f for f in verdict.faults if f.summary == finding.summary)
        if finding.cause == "expired":
            ttls |= {model: max(ttl, ttls.get(model, 0)) for model, ttl in _lasting(finding).items()}
    splicer = Splicer()
    for call in calls:
        mended = faults.get(call.verdict, ())
        moved = any(fault.cause in _IDENTITY_CAUSES for fault in mended)
        splicer.add(call, _restored(call, mended), same_cache=moved)

    def having(causes: Iterable[str]) -> list[Call]:
        hit = {verdict for verdict, found in faults.items() for fault in found if fault.cause in causes}
        return [call for call in calls if call.verdict in hit and call.parent]

    done = splicer.calls
    _place_markers(having(_MARKER_CAUSES), splicer)
    _pad(having({"below-minimum"}), done)
    for call in having({"concurrent"}):
        if call.parent:
            first = done[call.parent]
            prompt_at_once = replace(first.request.exchange, first_byte_at=None)
            done[call.parent] = replace(first, request=replace(first.request, exchange=prompt_at_once))
    return [with_ttl(call, ttl) if (ttl := ttls.get(call.request.route.model)) else call for call in done.values()]


def _restored(call: Call, mended: Sequence[Fault]) -> tuple[int, int] | None:
    """How far the call is now as its parent was: up to the first change that is left, in the parent and in itself."""
    sketched = not call.verdict.digest.prompt.blocks
    if not any(f.cause not in _NOT_CONTENT or (sketched and f.cause in _IDENTITY_CAUSES) for f in mended):
        return None
    left = [fault.divergence for fault in call.verdict.faults if fault.divergence and fault not in mended]
    return min([(found.baseline_index, found.index) for found in left], default=call.reusable)


def _lasting(finding: Finding) -> dict[str, int]:
    """For each model, the longest lifetime on offer, if that would have outlasted some pause in the finding."""
    lasting = {}
    for verdict in finding.requests + finding.hidden:
        route = verdict.digest.route
        longest = max(verdict.digest.ttls, default=0)
        granted = verdict.baseline.lifetime if verdict.baseline else None
        if verdict.gap is not None and verdict.gap <= longest and longest > (granted or 0):
            lasting[route.model] = longest
    return lasting


def _place_markers(missed: Sequence[Call], splicer: Splicer) -> None:
    """Marks the shared content in each call and in its parent, and drops the markers that lie beyond it."""
    marks: dict[Call, set[int]] = {}
    continuing = {
        call for call in missed if call.parent and call.parent.verdict.conversation == call.verdict.conversation
    }
    last = continuing - {call.parent for call in continuing}
    for call in missed:
        if not (parent := call.parent):
            continue
        old, new = call.reusable
        for each, end in ((parent, old), (call, new)):
            position = splicer.position(each, end)
            if call.verdict.shared_chars and call.within and each not in marks and end < len(each.prompt.blocks):
                splicer.calls[each] = _split(splicer.calls[each], position, call.within)
            marks.setdefault(each, set()).add(position + bool(call.verdict.shared_chars and call.within))
        if call in last:  # the last call of a conversation does not know that it is the last
            marks[call].add(splicer.position(call, max(len(call.prompt.blocks) - len(parent.prompt.blocks) + old, new)))
    for call, positions in marks.items():
        now = splicer.calls[call]
        own = [point.position for point in now.prompt.breakpoints if point.position < max(positions)]
        kept = [position for position in dict.fromkeys([*sorted(positions, reverse=True), *own]) if position]
        kept = [position for position in kept if position <= len(now.prompt.blocks)]
        kept = sorted(kept[: now.request.route.rules.max_markers])
        splicer.calls[call] = now.marked(tuple(Breakpoint(position, now.own_ttl(position)) for position in kept))


def _split(call: Call, index: int, tokens: int) -> Call:
    """With the repeated start of one block as a block of its own."""
    blocks = call.prompt.blocks
    block = blocks[index]
    start = replace(block, key=hash(block.edges[:1]), size=tokens)
    return _with_blocks(
        call, (*blocks[:index], start, replace(block, size=max(block.size - tokens, 1)), *blocks[index + 1 :])
    )


def _pad(short: Sequence[Call], done: dict[Call, Call]) -> None:
    """Lengthens the first block, in every call that has it, until the marked prefix can be cached."""
    padding: dict[tuple[int, int], int] = {}
    for call in short:
        prompt, name = call.prompt, (call.request.home, call.prompt.keys[0])
        marked = [point.position for point in prompt.breakpoints if point.position <= call.reusable[1]]
        missing = call.request.route.rules.minimum - size_of(prompt.blocks[: max(marked, default=call.reusable[1])])
        padding[name] = max(missing, padding.get(name, 0))
    for call, now in done.items() if padding else ():
        blocks = now.prompt.blocks
        if blocks and (extra := padding.get((now.request.home, blocks[0].key))):
            done[call] = _with_blocks(now, (replace(blocks[0], size=blocks[0].size + extra), *blocks[1:]))
            done[call].tokens += extra


def _with_blocks(call: Call, blocks: tuple[Block, ...]) -> Call:
    prompt = replace(call.prompt, blocks=blocks, keys=tuple([block.key for block in blocks]))
    return replace(call, request=replace(call.request, prompt=prompt))

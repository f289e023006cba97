"""The earlier request whose work a request should have reused: the one that shares the most content."""

import re
from enum import IntEnum
from functools import lru_cache
from itertools import islice, repeat

from cachescope.diagnosis.verdict import Verdict
from cachescope.model.digest import Digest
from cachescope.model.prompt import Block, Prompt

LITTLE = 512
"""Characters: about as many tokens as a shortfall that is no loss."""
_CANDIDATES = 4
_SUMMARY = re.compile(
    r"summary of (the|our|this) (\w+ )?(conversation|session|chat|history|messages)|(conversation|context) summary"
    r"|being continued from a previous conversation|language model started to solve|^\W*summary\W*[:>\]]",
    re.IGNORECASE,
)
_HINT_OF_SUMMARY = re.compile(
    r"summar(y|ies|i[sz]ed)|\brecap\b|compact(ed|ion)|condensed|\bpreviously\b", re.IGNORECASE
)


class Kinship(IntEnum):
    NONE = 0
    SESSION = 1
    """The same agent in the same session."""
    HISTORY = 2
    """The request carries on from the baseline's newest turn."""


class Baselines:
    """The latest request to hold each block. Tools and system prompts are indexed for each model and scope apart."""

    def __init__(self) -> None:
        self._by_history: dict[int, Verdict] = {}
        self._by_opening: dict[int, Verdict] = {}
        self._heads: dict[int, int] = {}  # from a part of a head to the newest head that has it

    def copy(self) -> "Baselines":
        twin = Baselines()
        twin._by_history, twin._by_opening = self._by_history.copy(), self._by_opening.copy()
        twin._heads = self._heads.copy()
        return twin

    def add(self, verdict: Verdict) -> None:
        request = verdict.digest
        openings = _openings(request)
        if openings[0] not in self._by_opening:
            self._heads.update(zip(_head_parts(request), repeat(openings[0])))
        for opening in openings:
            self._by_opening[opening] = verdict
        self._by_history.update(zip(request.prompt.keys[request.prompt.head :], repeat(verdict)))

    def find(self, request: Digest) -> tuple[Verdict, Kinship] | None:
        prompt = request.prompt
        holders = filter(None, map(self._by_history.get, reversed(prompt.keys[prompt.head :])))
        newest = next(holders, None)
        if newest and newest.digest.home == request.home:
            keys = newest.digest.prompt.keys
            if len(keys) > prompt.head and prompt.keys[: len(keys)] == keys:
                return newest, kinship(newest.digest, request)
        openings = _openings(request)
        if openings[0] not in self._by_opening:
            openings = [*openings, *filter(None, map(self._heads.get, _head_parts(request)))]
        candidates = set(filter(None, map(self._by_opening.get, openings)))
        if newest:
            candidates.update([newest, *islice(dict.fromkeys(holders), _CANDIDATES)])
        best, most = None, (0, 0)
        for candidate in candidates:
            other = candidate.digest
            kin = kinship(other, request)
            if other.home == request.home or (kin and other.scope.get("trial") == request.scope.get("trial")):
                shared = _shared(other.prompt, prompt)
                if (kin or shared >= LITTLE) and (shared + kin, candidate.number) > most:
                    best, most = (candidate, kin), (shared + kin, candidate.number)
        return best


@lru_cache(1)  # a request is looked up and then added
def _openings(request: Digest) -> list[int]:
    """Keys under which to find requests that begin like this one. The first stands for the whole head."""
    prompt, home = request.prompt, request.home
    head = hash((home, prompt.keys[: prompt.head]))
    openings = [head, hash(request.session)] if request.session else [head]
    if prompt.head < len(prompt.blocks):
        first = prompt.blocks[prompt.head]
        if prompt.head + 1 < len(prompt.blocks):  # a first message by itself is found through the history
            openings.append(head ^ first.key)
        for edge in first.edges:
            openings.append(home ^ edge)
    return openings


def _head_parts(request: Digest) -> list[int]:
    """Keys under which to find a head that has changed a little: its tools in any order, and its blocks' edges."""
    prompt = request.prompt
    parts = [edge for block in prompt.blocks[prompt.system.start : prompt.system.stop][:8] for edge in block.edges]
    if prompt.tools:
        parts.append(sum(prompt.keys[prompt.tools.start : prompt.tools.stop]))
    return [request.home ^ part for part in parts]


def _shared(old: Prompt, new: Prompt) -> int:
    """Characters in common. A block that has changed a little counts for a little less."""
    keys = set(old.keys)
    size = sum([block.size for block in new.blocks if block.key in keys])
    for block in new.blocks[new.system.start : new.head + 1]:
        if block.edges and block.key not in keys and any(_alike(was, block) for was in old.blocks[: old.head + 1]):
            # A system prompt that is partly new is weak evidence, and a message in the same template is weaker.
            size += (block.size - 4) // (1 if block.role == "system" else 2)
    return size


def kinship(baseline: Digest, request: Digest) -> Kinship:
    old, new = baseline.prompt, request.prompt
    if _continues(old, new):
        return Kinship.HISTORY
    if request.session and request.session == baseline.session and _same_agent(old, new):
        return Kinship.SESSION
    return Kinship.NONE


def last_turn(prompt: Prompt) -> int:
    """The position after the model's last words, or where the history begins if it has said nothing."""
    blocks, head = prompt.blocks, prompt.head
    index = len(blocks)
    while index > head and blocks[index - 1].role != "assistant":
        index -= 1
    return index


def _continues(old: Prompt, new: Prompt) -> bool:
    """A first question is no history: many conversations, agents and tenants may open with the same one."""
    new_turn, head = last_turn(new), new.head
    if new_turn == head:
        return False
    history = old.keys[old.head :]
    if history and new.keys[head : head + len(history)] == history:
        return True
    old_turn = last_turn(old)
    answered = new.keys[head:new_turn]
    asked = max(old.blocks[old_turn:], key=lambda block: block.size, default=None)
    if old_turn == old.head:
        return asked is not None and (asked.key in answered or _alike(asked, new.blocks[head]))
    if asked and asked.size >= 64 and asked.key in answered:
        return True
    said = old.keys[old_turn - 1]
    if said not in answered:
        return False
    # Few-shot examples are shared too, so the request has to go further than that, or be the same call again.
    return said != answered[-1] or asked is None or asked.key in new.keys[new_turn:]


def _alike(old: Block, new: Block) -> bool:
    return not set(old.edges).isdisjoint(new.edges)


def _same_agent(old: Prompt, new: Prompt) -> bool:
    ours, theirs = (
        max(prompt.blocks[prompt.system.start : prompt.system.stop], key=lambda block: block.size, default=None)
        for prompt in (new, old)
    )
    return ours is theirs if ours is None or theirs is None else ours.key == theirs.key or _alike(theirs, ours)


def compacted(old: Prompt, new: Prompt) -> bool:
    """A summary now stands where the baseline had turns."""
    if old.keys[old.head : old.head + 3] == new.keys[new.head : new.head + 3]:
        return False
    turns_end = last_turn(old)
    return turns_end > old.head and any(
        (block.kind == "compaction" or _SUMMARY.search(block.opening) or _stands_for_turns(old, new, new.head + index))
        and block.key not in old.keys
        and old.keys[turns_end - 1] not in new.keys[: new.head + index]
        for index, block in enumerate(new.blocks[new.head : new.head + 4])
    )


def _stands_for_turns(old: Prompt, new: Prompt, index: int) -> bool:
    """A mere hint of a summary will do where later turns are kept, and have moved up to follow it."""
    if not _HINT_OF_SUMMARY.search(new.blocks[index].opening):
        return False
    kept = next((at for at in range(index + 1, last_turn(new)) if new.keys[at] in old.keys), None)
    return kept is not None and old.keys.index(new.keys[kept]) - old.head > kept - new.head

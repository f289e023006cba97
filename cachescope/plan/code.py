"""A policy as Python to paste: a function from an unmarked request body to a marked one."""

from collections.abc import Sequence

from cachescope.model.display import ttl_name
from cachescope.model.prompt import Prompt
from cachescope.plan.calls import Call
from cachescope.plan.policy import NEWEST, Policy, Spot
from cachescope.plan.spots import example

_OPENING = (
    '"""Remove your own markers, and pass each request through this."""',
    "request = copy.deepcopy(request)  # stored history stays unmarked",
)
_ON_A_BLOCK = """\
def mark(owner, field, ttl, index=-1):
    if isinstance(owner[field], str):
        owner[field] = [{{"type": "{text}", "text": owner[field]}}]
    marker = {{{marker}, "ttl": ttl}}
    owner[field][index].setdefault("{name}", marker)"""
_AFTER_A_BLOCK = """\
def mark(owner, field, ttl, index=-1):
    point = {"type": "default"} | ({"ttl": ttl} if ttl != "5m" else {})
    owner[field].insert(index % len(owner[field]) + 1, {"cachePoint": point})"""


def code(policy: Policy, calls: Sequence[Call]) -> str | None:
    """None where the policy is only to leave the markers out."""
    request = calls[0].request
    implicit, history = request.route.rules.implicit, "input" if request.api == "responses" else "messages"
    marks = [_statement(spot, ttl, calls, history) for spot, ttl in policy.markers if not (implicit and spot == NEWEST)]
    if request.api == "converse":
        marks.reverse()  # an inserted element moves those after it
    lines = [line for statement in marks for line in statement]
    if implicit:
        newest = dict(policy.markers).get(NEWEST)
        mode = f'"mode": "implicit", "ttl": "{ttl_name(newest)}"' if newest else '"mode": "explicit"'
        lines.append(f'request["prompt_cache_options"] = {{{mode}}}')
    if not lines:
        return None
    body = [*_OPENING, *lines, "return request"]
    imports = "import copy" + "\nfrom contextlib import suppress" * any("suppress" in line for line in lines)
    function = "def with_markers(request):\n" + "\n".join(f"    {line}" for line in body)
    return "\n\n".join([imports, *([_helper(request.api, implicit)] if marks else []), function])


def _helper(api: str, implicit: bool) -> str:
    if api == "converse":
        return _AFTER_A_BLOCK
    name, marker = (
        ("prompt_cache_breakpoint", '"mode": "explicit"') if implicit else ("cache_control", '"type": "ephemeral"')
    )
    return _ON_A_BLOCK.format(text="input_text" if api == "responses" else "text", marker=marker, name=name)


def _statement(spot: Spot, ttl: int, calls: Sequence[Call], history: str) -> list[str]:
    lifetime, messages = f'"{ttl_name(ttl)}"', f'request["{history}"]'
    if spot.kind == "previous":
        return [
            f'replies = [i for i, message in enumerate({messages}) if message.get("role") == "assistant"]',
            "if replies:",
            f'    mark({messages}[replies[-1] - 1], "content", {lifetime})',
        ]
    sample = example(spot, calls) or calls[-1]
    owner, field, index = _address(spot, sample.verdict.digest.prompt, history)
    line = f'mark({owner}, "{field}", {lifetime}{"" if index == -1 else f", {index}"})'
    if all(spot.position(call.verdict.digest.prompt) for call in calls if call.prompt.blocks):
        return [line]
    return ["with suppress(LookupError):  # not every call has it", f"    {line}"]


def _address(spot: Spot, prompt: Prompt, history: str) -> tuple[str, str, int]:
    """The object that holds the list of blocks, the list's name, and the index in it."""
    if spot == NEWEST:
        return f'request["{history}"][-1]', "content", -1
    place = prompt.place(spot.position(prompt) - 1)
    run = place.run
    if spot.kind == "tools":
        owner = "request" if run.field == "tools" else 'request["toolConfig"]'
        return owner, "tools", -1
    # The code is given a request without the old markers, some of which are elements of these lists.
    if run.field != history:
        ahead = [block for piece in run.pieces[: place.item] for block in piece.blocks if block.kind != "marker"]
        return "request", run.field, len(ahead) if spot.count else -1
    blocks = [block for block in place.piece.blocks if block.kind != "marker"]
    index = blocks.index(place.piece.blocks[place.part])
    if spot.kind == "newest":
        return f'request["{history}"][{place.item - len(run.pieces)}]', "content", index - len(blocks)
    last = (spot.kind == "system" and not spot.count) or len(blocks) == 1
    return f'request["{history}"][{place.item}]', "content", -1 if last else index

"""Placing and removing cache markers in a body of any shape. Blocks are named by `Prompt.path`."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from cachescope.apis.content import MARKERS, inner
from cachescope.model.body import Json, whole
from cachescope.model.digest import Digest
from cachescope.model.display import ttl_name
from cachescope.model.rules import Rules

AUTOMATIC = ""
"""The path of a top-level marker, which the provider moves to the last block."""

_WHOLE_CONTENT = re.compile(r"system|input|\w+\[\d+\]\.(content|output)")


def locate(body: Json, path: str) -> tuple[Any, Any]:
    """The object or array that holds the value at a path, and the value's key in it."""
    *steps, last = (int(index) if index else name for name, index in re.findall(r"([^.\[\]]+)|\[(\d+)\]", path))
    holder: Any = body
    for step in steps:
        holder = holder[step]
    return holder, last


def markable(request: Digest, index: int) -> bool:
    """Whether the provider accepts a marker on a block."""
    rules, block = request.route.rules, request.prompt.blocks[index]
    if rules.matcher != "breakpoints" or block.kind in ("thinking", "transient", "absent"):
        return False
    path = request.prompt.path(index)
    if path.startswith(("(", "instructions", "functions")) or (block.kind == "text" and not block.opening):
        return False
    if rules.implicit:
        spoken = block.role == "assistant" and request.api == "responses"
        return block.kind in ("text", "media", "result") and not spoken
    return True


def set_markers(body: Json, api: str, rules: Rules, markers: Mapping[str, int]) -> Json:
    """A copy of a body with these markers and no others.

    `markers` maps the path of a `markable` block in this body to a lifetime in seconds; 0 is the default.
    """
    body = whole(body)
    if api == "converse":
        _set_cache_points(body, rules, markers)
        return body
    for holder in (body, *(holder for _, holder in holders(body))):
        for name in MARKERS:
            holder.pop(name, None)
    default = inner(body, "prompt_cache_options").get("ttl") or ttl_name(rules.lifetime or 0)
    for path, ttl in markers.items():
        holder = body if path == AUTOMATIC else _block(body, api, path)
        if rules.implicit:
            holder["prompt_cache_breakpoint"] = {"mode": "explicit"} | _lifetime(ttl, default)
        else:
            holder["cache_control"] = {"type": "ephemeral"} | _lifetime(ttl, default)
    return body


def holders(body: Json) -> Iterator[tuple[str, Json]]:
    """Each object of the prompt that a marker may be found on, with its path, in render order."""
    yield from _within(inner(body, "toolConfig"), "toolConfig.", "tools")
    yield from _within(body, "", "tools", "system", "messages", "input")


def _within(parent: Json, path: str, *fields: str) -> Iterator[tuple[str, Json]]:
    for field in fields:
        items = parent.get(field)
        for index, item in enumerate(items if isinstance(items, list) else ()):
            if isinstance(item, dict):
                here = f"{path}{field}[{index}]"
                yield from _within(item, f"{here}.", "content", "output", "tool_calls")
                yield here, item


def _lifetime(ttl: int, default: str) -> Json:
    return {"ttl": ttl_name(ttl)} if ttl and ttl_name(ttl) != default else {}


def element(body: Json, path: str) -> tuple[Any, Any]:
    """The array that holds a block, and its index there."""
    return locate(body, path[: path.rindex("]") + 1])


def _block(body: Json, api: str, path: str) -> Any:
    """The object that takes a block's marker. A plain string has to become a text block first."""
    if not _WHOLE_CONTENT.fullmatch(path):
        items, index = element(body, path)
        return items[index]
    holder, key = locate(body, path)
    if isinstance(holder[key], list) and holder[key]:
        return holder[key][-1]
    block = {"type": "input_text" if api == "responses" else "text", "text": holder[key] or ""}
    holder[key] = [{"role": "user", "content": [block]}] if path == "input" else [block]
    return block


def _set_cache_points(body: Json, rules: Rules, markers: Mapping[str, int]) -> None:
    """Converse's markers are elements of their own, so every path is resolved before any element moves."""
    stale = [(*locate(body, path), None) for path, item in holders(body) if "cachePoint" in item]
    fresh = [(*element(body, path), ttl) for path, ttl in markers.items()]
    for items, index, ttl in sorted(stale + fresh, key=lambda change: -change[1]):
        if ttl is None:
            del items[index]
        else:
            items.insert(index + 1, {"cachePoint": {"type": "default"} | _lifetime(ttl, ttl_name(rules.lifetime or 0))})

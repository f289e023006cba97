"""Parts and counts that the API shapes build alike."""

from collections.abc import Iterable
from typing import Any

import msgspec
from xxhash import xxh3_64_hexdigest

from cachescope.model.body import Json, compact, encode
from cachescope.model.display import clip, ttl_seconds
from cachescope.model.prompt import Kind, Part, Role
from cachescope.model.usage import Usage

MARKERS = ("cache_control", "prompt_cache_breakpoint")
MEDIA_SIZE = 5000
"""A typical image or page in characters' worth of tokens. Usage corrects it wherever there is any."""

_MEDIA = frozenset(
    {
        "image",
        "image_url",
        "input_image",
        "document",
        "file",
        "input_file",
        "audio",
        "input_audio",
        "video",
        "input_video",
    }
    | {"inlineData", "inline_data", "fileData", "file_data"}
)
_ROLES: dict[str, Role] = {
    "system": "system",
    "developer": "system",
    "assistant": "assistant",
    "model": "assistant",
    "tool": "tool",
    "function": "tool",
}
_sorted = msgspec.json.Encoder(order="sorted").encode


def role_of(name: object) -> Role:
    return _ROLES.get(name, "user") if isinstance(name, str) else "user"


def marker_of(item: Json) -> int | None:
    marker = item.get("cache_control") or item.get("prompt_cache_breakpoint")
    return (ttl_seconds(marker.get("ttl")) or 0) if isinstance(marker, dict) else None


def bare(item: Json, *ignored: str) -> Json:
    """An object with no markers or nulls, and its own keys in one order. The order of nested keys is content."""
    return {
        key: item[key]
        for key in sorted(item, key=lambda key: (key != "name", key))
        if item[key] is not None and key not in MARKERS and key not in ignored
    }


def tool(definition: Json, path: str = "", marker: int | None = None) -> Part:
    value = bare(definition)
    name = str(value.get("name") or value.get("type") or next(iter(value), ""))
    return Part("tools", "tool", compact(value), path, name, marker, value)


def call(name: object, call_id: object, arguments: Any, path: str, marker: int | None = None) -> Part:
    label = f"{name} {call_id or ''}".rstrip()
    if isinstance(arguments, str):
        return Part("assistant", "call", arguments, path, label, marker)
    return Part("assistant", "call", compact(arguments), path, label, marker, arguments)


def result(call_id: object, content: Any, path: str, marker: int | None = None) -> Part:
    label = str(call_id or "")
    if isinstance(content, dict):
        return Part("tool", "result", compact(content), path, label, marker, content)
    inner = list(contents("tool", content, ""))
    if marker is None:
        marker = next((part.marker for part in reversed(inner) if part.marker is not None), None)
    text = "\n".join(part.text for part in inner)
    return Part("tool", "result", text, path, label, marker, extra=sum(part.extra for part in inner))


def thinking(text: str | None, sealed: str | None, path: str) -> Part:
    """Reasoning, which may be readable, sealed or both. The sealed form holds all of it, in base64."""
    text, sealed = str(text or ""), str(sealed or "")
    label = fingerprint(sealed) if sealed else ""
    return Part("assistant", "thinking", text, path, label, extra=max(len(sealed) // 2 - len(text), 0))


def contents(role: Role, content: Any, path: str) -> Iterable[Part]:
    """A string, or a list of text and media."""
    if isinstance(content, list):
        return [piece(role, item, f"{path}[{index}]") for index, item in enumerate(content)]
    return [piece(role, content, path)] if content else []


def piece(role: Role, item: Any, path: str) -> Part:
    if not isinstance(item, dict):
        return Part(role, "text", item if isinstance(item, str) else compact(item), path)
    marker = marker_of(item)
    if isinstance(item.get("text"), str):
        return Part(role, "text", item["text"], f"{path}.text", marker=marker)
    name = item.get("type") or next((key for key in item if key in _MEDIA), None)
    if name not in _MEDIA:
        return other(role, item, path)
    source = item.get("source")
    if isinstance(source, dict) and source.get("type") == "text":
        return Part(role, "text", str(source["data"]), f"{path}.source.data", str(item.get("title") or ""), marker)
    data = _sorted(bare(item))
    text = f"[{name}, {len(data):,} bytes, {xxh3_64_hexdigest(data)[:12]}]"
    return Part(role, "media", text, path, marker=marker, extra=MEDIA_SIZE)


def other(role: Role, item: Json, path: str, kind: Kind = "other") -> Part:
    value = bare(item, "status")
    return Part(role, kind, compact(value), path, str(item.get("type") or ""), marker_of(item), value)


def fingerprint(text: str) -> str:
    return xxh3_64_hexdigest(text.encode())[:8]


def settings(**values: Any) -> dict[str, str]:
    """The settings that are present, each as short text that is equal only if the values are."""
    found = {}
    for name, value in values.items():
        if isinstance(value, dict) and len(value) == 1 and "type" in value:
            value = value["type"]
        if value is not None and value != {} and value != []:
            # The order of a schema's keys reaches the prompt, and that of a setting's own keys does not.
            text = (
                value if isinstance(value, str) else encode(bare(value) if isinstance(value, dict) else value).decode()
            )
            found[name] = text if len(text) <= 80 else f"{clip(text, 60)} {fingerprint(text)}"
    return found


def inner(value: Any, key: str) -> Json:
    """The object under a key, or an empty one."""
    found = value.get(key)
    return found if isinstance(found, dict) else {}


def string(value: Json, key: str) -> str | None:
    found = value.get(key)
    return found if isinstance(found, str) else None


def count(counts: Json, *names: str) -> int | None:
    """The first of several spellings of a count that is present and not zero; else zero if one is present."""
    found = None
    for name in names:
        if value := counts.get(name):
            number = int(value)
            if not 0 <= number < 1 << 40:
                raise ValueError(f"{name} is not a count of tokens")
            return number
        found = found if value is None else 0
    return found


def split_writes(total: int, by_ttl: dict[int, int | None]) -> tuple[tuple[int, int], ...]:
    """Writes by lifetime, longest first. What the provider's split leaves out has the shortest."""
    if not total or not any(by_ttl.values()):
        return ()
    *longer, shortest = sorted(by_ttl, reverse=True)
    writes = []
    for ttl in longer:
        tokens = min(by_ttl[ttl] or 0, total)
        writes.append((ttl, tokens))
        total -= tokens
    return tuple(write for write in (*writes, (shortest, total)) if write[1])


def inclusive(
    total: int, read: int | None, write: int | None, output: int, writes: tuple[tuple[int, int], ...] = ()
) -> Usage:
    """Usage from an API whose input total includes the cached tokens."""
    known = read is not None or write is not None
    read, write = read or 0, write or 0
    if read + write > total:
        return Usage(max(total - read, 0), read, write, output, writes, beside=write)
    return Usage(total - read - write, read, write, output, writes, known)


def error_of(response: Json) -> str | None:
    error = response.get("error")
    if not error:
        return None
    return str(error.get("message") or error.get("type") or "error") if isinstance(error, dict) else str(error)


def tier_of(name: object) -> str | None:
    tier = name.lower() if isinstance(name, str) else None
    return None if tier in ("default", "standard", "auto", "") else tier

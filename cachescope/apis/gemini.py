"""Gemini generateContent, on the Gemini API and Vertex. Requests may spell their fields in either case."""

import re
from collections.abc import Iterator
from typing import Any

from cachescope.apis import content
from cachescope.apis.content import count, inner, string
from cachescope.model.body import Body, Json
from cachescope.model.digest import Options
from cachescope.model.prompt import Part, Role
from cachescope.model.usage import Outcome, Usage

NAME = "gemini"
PATH = re.compile(r":(streamG|g)enerateContent$")
HEAD: tuple[str, ...] = ("tools", "systemInstruction", "system_instruction")
HISTORY: tuple[str, ...] = ("contents",)
ENDS = (0, 2)


def is_request(body: Body) -> bool:
    return "contents" in body


def is_response(response: Json) -> bool:
    return "usageMetadata" in response


def _field(value: Json, camel: str) -> tuple[str, Any]:
    name = camel if camel in value else re.sub("[A-Z]", lambda upper: "_" + upper[0].lower(), camel)
    return name, value.get(name)


def parts(field: str, value: Any) -> Iterator[Part]:
    if field == "tools":
        name, declarations = _field(value, "functionDeclarations")
        for index, declaration in enumerate(declarations or ()):
            yield content.tool(declaration, f".{name}[{index}]")
        if built_in := content.bare(value, name):
            yield content.tool(built_in)
    elif isinstance(value, dict):
        role = content.role_of(value.get("role")) if field == "contents" else "system"
        found = value.get("parts") or []
        if isinstance(found, dict):
            yield _part(role, found, ".parts")
        else:
            yield from (_part(role, part, f".parts[{index}]") for index, part in enumerate(found))
    else:
        yield from content.contents("user" if field == "contents" else "system", value, "")


def _part(role: Role, part: Json, path: str) -> Part:
    if part.get("thought"):
        return content.thinking(part.get("text"), None, path)
    if "text" not in part:
        name, used = _field(part, "functionCall")
        if used:
            return content.call(used.get("name"), used.get("id"), used.get("args"), f"{path}.{name}.args")
        name, result = _field(part, "functionResponse")
        if result:
            return content.result(result.get("name"), result.get("response"), f"{path}.{name}.response")
    return content.piece(role, content.bare(part, "thoughtSignature", "thought_signature"), path)


def options(body: Json, url: str) -> Options:
    model = re.search(r"/models/([^/:]+):", url)
    generation = _field(body, "generationConfig")[1] or {}
    return Options(
        model=model[1] if model else body.get("model"),
        settings=content.settings(
            tool_choice=_field(body, "toolConfig")[1],
            thinking=_field(generation, "thinkingConfig")[1],
            format=_field(generation, "responseSchema")[1] or _field(generation, "responseJsonSchema")[1],
        ),
        parent=cache_name(_field(body, "cachedContent")[1]),
        inherits_head=True,
    )


def cache_name(text: object) -> str | None:
    """An explicit cache's name, without the project that Vertex spells by id or by number."""
    found = re.search(r"cachedContents/[\w-]+", text) if isinstance(text, str) else None
    return found[0] if found else None


def assemble(events: list[Json]) -> Json:
    response: Json = {}
    found: list[Json] = []
    for event in events:
        response |= event | {"usageMetadata": inner(response, "usageMetadata") | inner(event, "usageMetadata")}
        for part in (part for answer in reply(event) for part in answer.get("parts") or ()):
            if found and "text" in part and "text" in found[-1] and part.get("thought") == found[-1].get("thought"):
                found[-1]["text"] += part["text"]
            else:
                found.append(part)
    return response | {"candidates": [{"content": {"role": "model", "parts": found}}]}


def outcome(response: Json) -> Outcome:
    counts = inner(response, "usageMetadata")
    traffic = str(counts.get("trafficType") or "").removeprefix("ON_DEMAND").removeprefix("_")
    return Outcome(
        id=string(response, "responseId"),
        model=string(response, "modelVersion"),
        usage=usage(
            count(counts, "promptTokenCount"),
            count(counts, "cachedContentTokenCount"),
            count(counts, "toolUsePromptTokenCount"),
            (count(counts, "candidatesTokenCount") or 0) + (count(counts, "thoughtsTokenCount") or 0),
        ),
        error=content.error_of(response),
        tier=content.tier_of(counts.get("serviceTier") or traffic),
    )


def usage(prompt: int | None, read: int | None, tool_use: int | None, output: int) -> Usage | None:
    """Gemini leaves out a count that is zero, and counts tool-use input beside the prompt."""
    if prompt is None:
        return None
    read, tool_use = read or 0, tool_use or 0
    return Usage(max(prompt + tool_use - read, 0), read, 0, output, beside=tool_use)


def reply(response: Json) -> list[Any]:
    return [answer["content"] for answer in (response.get("candidates") or ())[:1] if answer.get("content")]

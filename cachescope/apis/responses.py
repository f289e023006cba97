"""OpenAI Responses, over HTTP or WebSocket."""

import re
from collections.abc import Iterable
from typing import Any

from cachescope.apis import content, openai
from cachescope.apis.content import count, inner, string
from cachescope.model.body import Body, Json
from cachescope.model.digest import Options
from cachescope.model.prompt import Part
from cachescope.model.usage import Outcome, Usage

NAME = "responses"
PATH = re.compile(r"/responses(/compact)?$")
HEAD: tuple[str, ...] = ("tools", "instructions")
HISTORY: tuple[str, ...] = ("input",)
ENDS = (0, 2)

_HOSTED_CALLS = ("web_search_call", "file_search_call", "code_interpreter_call", "image_generation_call", "mcp_call")


def is_request(body: Body) -> bool:
    return "input" in body and "model" in body and "embedding" not in str(body["model"])


def is_response(response: Json) -> bool:
    return response.get("object") == "response" or "input_tokens_details" in inner(response, "usage")


def parts(field: str, value: Any) -> Iterable[Part]:
    if field == "tools":
        return [] if value.get("defer_loading") else [content.tool(value)]
    if not isinstance(value, dict):
        return content.contents("system" if field == "instructions" else "user", value, "")
    kind = value.get("type") or ("message" if "role" in value else "item_reference")
    match kind:
        case "message":
            return content.contents(content.role_of(value.get("role")), value.get("content"), ".content")
        case "function_call" | "custom_tool_call":
            field = "arguments" if kind == "function_call" else "input"
            return [content.call(value.get("name"), value.get("call_id"), value.get(field), f".{field}")]
        case "function_call_output" | "custom_tool_call_output":
            return [content.result(value.get("call_id"), value.get("output"), ".output")]
        case "reasoning":
            text = "\n".join(item.get("text") or "" for item in value.get("content") or value.get("summary") or ())
            return [content.thinking(text, value.get("encrypted_content") or value.get("id"), "")]
        case "additional_tools":
            return [content.tool(tool, f".tools[{index}]") for index, tool in enumerate(value.get("tools") or ())]
        case "compaction":
            return [content.other("user", value, "", "compaction")]
        case "configuration_update":
            return [content.other("system", value, "")]
    return [content.other("tool" if kind.endswith("_output") else "assistant", value, "")]


def options(body: Json, url: str) -> Options:
    text = inner(body, "text")
    return openai.options(body, body.get("model"), format=text.get("format"), verbosity=text.get("verbosity"))


def assemble(events: list[Json]) -> Json:
    response: Json = {}
    items = []
    for event in events:
        response = inner(event, "response") or response
        if event.get("type") == "response.output_item.done":
            items.append(inner(event, "item"))
        elif event.get("type") == "error":
            response["error"] = event.get("error") or event.get("message") or "error"
    return response | {"output": response.get("output") or items}


def outcome(response: Json) -> Outcome:
    kinds = [item.get("type") for item in response.get("output") or ()]
    diagnostics = inner(response, "prompt_cache_diagnostics")
    reason = string(diagnostics, "reason") or string(diagnostics, "type")
    return Outcome(
        id=string(response, "id"),
        model=string(response, "model"),
        usage=_usage(inner(response, "usage")),
        error=content.error_of(response),
        summed=any(kind in _HOSTED_CALLS for kind in kinds),
        tier=content.tier_of(response.get("service_tier")),
        searches=kinds.count("web_search_call"),
        miss_reason=None if reason == "cache_hit" else reason,
        upstream=string(response, "provider"),
    )


def _usage(counts: Json) -> Usage | None:
    total = count(counts, "input_tokens")
    if total is None:
        return None
    details = inner(counts, "input_tokens_details")
    write, split = count(details, "cache_write_tokens"), inner(details, "cache_write_tokens_details")
    writes = content.split_writes(
        write or 0, {1800: count(split, "ttl_30m_tokens"), 43200: count(split, "ttl_12h_tokens")}
    )
    return content.inclusive(total, count(details, "cached_tokens"), write, count(counts, "output_tokens") or 0, writes)


def reply(response: Json) -> list[Any]:
    return list(response.get("output") or ())

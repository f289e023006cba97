"""Chat Completions, as OpenAI, Azure, DeepSeek, gateways and self-hosted servers speak it."""

import re
from collections.abc import Iterator
from typing import Any

from cachescope.apis import anthropic, content, openai
from cachescope.apis.content import count, inner, marker_of, string
from cachescope.model.body import Body, Json
from cachescope.model.digest import Options
from cachescope.model.prompt import Part
from cachescope.model.usage import Outcome, Usage

NAME = "chat"
PATH = re.compile(r"/chat/completions$")
HEAD: tuple[str, ...] = ("tools", "functions")
HISTORY: tuple[str, ...] = ("messages",)
ENDS = (0, 3)

_WRITTEN = ("cache_write_tokens", "cache_creation_tokens", "cache_creation_input_tokens", "created_cache_tokens")


def is_request(body: Body) -> bool:
    return isinstance(body.get("messages"), list)


def is_response(response: Json) -> bool:
    return "choices" in response or "prompt_tokens" in inner(response, "usage")


def parts(field: str, value: Any) -> list[Part]:
    if field != "messages":
        nested = "function" in value
        return [content.tool(value["function"] if nested else value, ".function" if nested else "", marker_of(value))]
    found = list(_message(value))
    if found and found[-1].marker is None:
        found[-1].marker = marker_of(value)  # gateways accept a marker on the message itself
    return found


def _message(message: Json) -> Iterator[Part]:
    role = content.role_of(message.get("role"))
    if role == "tool":
        yield content.result(message.get("tool_call_id") or message.get("name"), message.get("content"), ".content")
        return
    if reasoning := message.get("reasoning_content"):
        yield content.thinking(reasoning, None, ".reasoning_content")
    for field in ("reasoning_details", "thinking_blocks"):
        for index, detail in enumerate(message.get(field) or ()):
            text = detail.get("text") or detail.get("summary") or detail.get("thinking")
            yield content.thinking(text, detail.get("data") or detail.get("signature"), f".{field}[{index}]")
    for part in content.contents(role, message.get("content"), ".content"):
        part.label = part.label or str(message.get("name") or "")
        yield part
    for index, call in enumerate(message.get("tool_calls") or ()):
        kind, field = ("custom", "input") if "custom" in call else ("function", "arguments")
        used, path = inner(call, kind), f".tool_calls[{index}].{kind}.{field}"
        yield content.call(used.get("name"), call.get("id"), used.get(field), path, marker_of(call))
    if used := inner(message, "function_call"):
        yield content.call(used.get("name"), None, used.get("arguments"), ".function_call.arguments")


def options(body: Json, url: str) -> Options:
    deployment = re.search(r"/deployments/([^/]+)", url)
    model = body.get("model") or (deployment[1] if deployment else None)
    return openai.options(body, model, format=body.get("response_format"), verbosity=body.get("verbosity"))


def assemble(events: list[Json]) -> Json:
    response: Json = {}
    message: Json = {"role": "assistant"}
    calls: dict[object, Json] = {}
    for event in events:
        response |= {key: value for key, value in event.items() if value}
        for choice in (event.get("choices") or ())[:1]:
            delta = inner(choice, "delta")
            for field in ("content", "reasoning_content"):
                if isinstance(delta.get(field), str):
                    message[field] = message.get(field, "") + delta[field]
            for call in delta.get("tool_calls") or ():
                function = inner(call, "function")
                opened = {"id": call.get("id"), "function": {"name": function.get("name"), "arguments": ""}}
                calls.setdefault(call.get("index"), opened)["function"]["arguments"] += function.get("arguments") or ""
    if calls:
        message["tool_calls"] = list(calls.values())
    return response | {"choices": [{"message": message}]}


def outcome(response: Json) -> Outcome:
    return Outcome(
        id=string(response, "id"),
        model=string(response, "model"),
        usage=_usage(inner(response, "usage"), inner(response, "timings")),
        error=content.error_of(response),
        tier=content.tier_of(response.get("service_tier")),
        upstream=string(response, "provider"),
    )


def _usage(counts: Json, timings: Json) -> Usage | None:
    if "prompt_n" in timings:  # llama.cpp reports here even when a stream was not asked for usage
        reused = timings.get("cache_n")
        total = timings["prompt_n"] + (reused or 0)
        counts = {"prompt_tokens": total, "completion_tokens": timings.get("predicted_n"), "cache_n": reused} | counts
    total = count(counts, "prompt_tokens")
    if total is None:
        return None
    counts = counts | inner(counts, "prompt_tokens_details")
    read = count(counts, "cached_tokens", "prompt_cache_hit_tokens", "cache_read_input_tokens", "cache_n")
    write = count(counts, *_WRITTEN)
    writes = anthropic.writes_by_ttl(write, inner(counts, "cache_creation_token_details")) if write else ()
    output = count(counts, "completion_tokens") or 0
    reasoning = count(inner(counts, "completion_tokens_details"), "reasoning_tokens") or 0
    if reasoning and count(counts, "total_tokens") == total + output + reasoning:  # xAI counts reasoning apart
        output += reasoning
    return content.inclusive(total, read, write, output, writes)


def reply(response: Json) -> list[Any]:
    return [choice["message"] for choice in (response.get("choices") or ())[:1] if choice.get("message")]

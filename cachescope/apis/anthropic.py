"""Anthropic Messages, as the Claude API, Bedrock InvokeModel, Vertex and Foundry serve it."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from cachescope.apis import content
from cachescope.apis.content import count, inner, marker_of, string
from cachescope.model.body import Body, Json, encode, parse
from cachescope.model.digest import Options
from cachescope.model.prompt import Part, Role
from cachescope.model.usage import Outcome, Round, Usage

NAME = "anthropic"
PATH = re.compile(r"(/messages|/invoke|/invoke-with-response-stream|:rawPredict|:streamRawPredict)$")
HEAD: tuple[str, ...] = ("tools", "system")
HISTORY: tuple[str, ...] = ("messages",)
ENDS = (2, 3)

BILLING_LINE = "x-anthropic-billing-header:"
_OWN_BLOCKS = re.compile(rb'"input_schema"\s*:|"type"\s*:\s*"(?:tool_use|tool_result|thinking|image|document)"')
_CHAT_MESSAGES = re.compile(rb'"role"\s*:\s*"(?:tool|developer)"|"(?:tool_calls|image_url|function)"\s*:')
_BILLED_REFUSALS = ("bio", "frontier_llm", "reasoning_extraction")


def is_request(body: Body) -> bool:
    messages = body.get("messages")
    if not isinstance(messages, list):
        return False
    if "system" in body or "anthropic_version" in body:
        return True
    text = encode([body.get("tools"), messages])
    if _CHAT_MESSAGES.search(text):
        return False
    opens_with_system = bool(messages) and parse(messages[0]).get("role") == "system"
    return bool(_OWN_BLOCKS.search(text)) or (str(body.get("model")).startswith("claude") and not opens_with_system)


def is_response(response: Json) -> bool:
    return response.get("type") == "message" or (
        "cache_read_input_tokens" in inner(response, "usage") and "choices" not in response
    )


def parts(field: str, value: Any) -> Iterator[Part]:
    if field == "tools":
        if not value.get("defer_loading"):
            yield content.tool(value, marker=marker_of(value))
    elif field == "system":
        part = content.piece("system", value, "")
        if isinstance(value, dict) and part.text.startswith(BILLING_LINE):
            part.kind = "billing"
        yield part
    else:
        role, blocks = content.role_of(value.get("role")), value.get("content")
        if isinstance(blocks, list):
            found = [_block(role, block, f".content[{index}]") for index, block in enumerate(blocks)]
        else:
            found = list(content.contents(role, blocks, ".content"))
        for part in found:
            if value.get("clear_at") == "next_user_message":
                part.kind = "transient"
            yield part


def _block(role: Role, block: Any, path: str) -> Part:
    match block.get("type") if isinstance(block, dict) else None:
        case "tool_use" | "server_tool_use" | "mcp_tool_use":
            return content.call(
                block.get("name"), block.get("id"), block.get("input"), f"{path}.input", marker_of(block)
            )
        case "tool_result":
            label = f"{block.get('tool_use_id')}{' error' if block.get('is_error') else ''}"
            return content.result(label, block.get("content"), f"{path}.content", marker_of(block))
        case "thinking" | "redacted_thinking":
            return content.thinking(block.get("thinking"), block.get("signature") or block.get("data"), path)
        case "compaction":
            return content.other(role, block, path, "compaction")
    return content.piece(role, block, path)


def options(body: Json, url: str) -> Options:
    model = re.search(r"/models?/(.+?)(?:/invoke|:rawPredict|:streamRawPredict)", url)
    output, user = inner(body, "output_config"), inner(body, "metadata").get("user_id")
    edits = inner(body, "context_management").get("edits") or ()
    return Options(
        model=body.get("model") or (model[1] if model else None),
        settings=content.settings(
            tool_choice=body.get("tool_choice"),
            thinking=content.bare(inner(body, "thinking"), "display"),
            effort=output.get("effort"),
            format=output.get("format") or body.get("output_format"),
            task_budget=output.get("task_budget"),
            speed=body.get("speed"),
            skills=inner(body, "container").get("skills"),
            context_management=body.get("context_management"),
            betas=",".join(sorted(body.get("betas") or body.get("anthropic_beta") or ())) or None,
        ),
        automatic=marker_of(body),
        keeps_thinking=any(edit.get("keep") in ("all", {"type": "all"}) for edit in edits) or None,
        parent=inner(body, "thread").get("previous_message_id"),
        inherits_head=True,
        session=_session(user),
        user=user,
    )


def _session(user: object) -> str | None:
    """Claude Code packs its session id into the user id."""
    found = re.search(r'session(?:_id"\s*:\s*"|_)([\w-]{8,})', user) if isinstance(user, str) else None
    return found[1] if found else None


def assemble(events: list[Json]) -> Json:
    message: Json = {}
    blocks: dict[object, Json] = {}
    counts: Json = {}
    for event in events:
        match event.get("type"):
            case "message_start":
                message = inner(event, "message")
                counts = inner(message, "usage")
            case "content_block_start":
                blocks[event.get("index")] = inner(event, "content_block")
            case "content_block_delta" if (block := blocks.get(event.get("index"))) is not None:
                for key, value in inner(event, "delta").items():
                    if key != "type" and isinstance(value, str):
                        block[key] = (block.get(key) or "") + value
            case "message_delta":
                message["first_usage"] = counts
                counts = counts | {key: value for key, value in inner(event, "usage").items() if value is not None}
                message |= inner(event, "delta") | content.bare(event, "type", "delta", "usage")
            case "error":
                message["error"] = event.get("error") or "error"
    for block in blocks.values():
        with suppress(ValueError, KeyError):
            block["input"] = parse(block.pop("partial_json"))
    return message | {"content": list(blocks.values()), "usage": counts}


def outcome(response: Json) -> Outcome:
    counts = inner(response, "usage")
    found = Outcome(string(response, "id"), string(response, "model"), _usage(counts), content.error_of(response))
    found.upstream, found.regional = string(response, "provider"), counts.get("inference_geo") == "us"
    if counts.get("speed") == "fast":
        found.tier = "fast"
    elif counts.get("service_tier") == "batch":
        found.tier = "batch"
    if steps := counts.get("iterations"):
        found.rounds = tuple(Round(usage, string(step, "model")) for step in steps if (usage := _usage(step)))
    if server_tools := counts.get("server_tool_use"):
        found.searches = count(server_tools, "web_search_requests") or 0
    found.summed = bool(found.searches) or _ran_server_tools(response, found.usage)
    if response.get("stop_reason") == "refusal" and not response.get("content") and not counts.get("output_tokens"):
        found.billed = inner(response, "stop_details").get("category") in _BILLED_REFUSALS
    if diagnostics := response.get("diagnostics"):
        found.miss_reason = string(inner(diagnostics, "cache_miss_reason"), "type")
    for edits in (inner(response, "context_management").get("applied_edits"), response.get("input_transformations")):
        if edits:
            found.edits += tuple(str(edit.get("type")) for edit in edits)
    return found


def _ran_server_tools(response: Json, usage: Usage | None) -> bool:
    for block in response.get("content") or ():
        if block.get("type") in ("server_tool_use", "mcp_tool_use"):
            return True
    # The middle of a stream goes unread, but its input count grows from start to end.
    first = response.get("first_usage")
    return bool(usage and first and 0 < (count(first, "input_tokens") or 0) < usage.uncached)


def _usage(counts: Json) -> Usage | None:
    uncached = count(counts, "input_tokens")
    if uncached is None:
        return None
    read, write = count(counts, "cache_read_input_tokens"), count(counts, "cache_creation_input_tokens")
    writes = writes_by_ttl(write, inner(counts, "cache_creation")) if write else ()
    known = read is not None or write is not None
    return Usage(uncached, read or 0, write or 0, count(counts, "output_tokens") or 0, writes, known)


def writes_by_ttl(total: int, split: Json) -> tuple[tuple[int, int], ...]:
    by_ttl = {300: count(split, "ephemeral_5m_input_tokens"), 3600: count(split, "ephemeral_1h_input_tokens")}
    return content.split_writes(total, by_ttl)


def reply(response: Json) -> list[Any]:
    return [{"role": "assistant", "content": response["content"]}] if response.get("content") else []

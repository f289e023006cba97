"""Bedrock Converse. A marker here is an element of its own, after the content that it closes."""

import re
from contextlib import suppress
from typing import Any

from cachescope.apis import content
from cachescope.apis.content import count, inner
from cachescope.model.body import Body, Json, parse
from cachescope.model.digest import Options
from cachescope.model.display import ttl_seconds
from cachescope.model.prompt import Part, Role
from cachescope.model.usage import Outcome, Usage

NAME = "converse"
PATH = re.compile(r"/converse(-stream)?$")
HEAD: tuple[str, ...] = ("toolConfig.tools", "system")
HISTORY: tuple[str, ...] = ("messages",)
ENDS = (0, 2)


def is_request(body: Body) -> bool:
    messages = body.get("messages")
    if not isinstance(messages, list) or not messages:
        return False
    blocks = parse(messages[0]).get("content")
    return isinstance(blocks, list) and any(isinstance(block, dict) and "type" not in block for block in blocks)


def is_response(response: Json) -> bool:
    return "inputTokens" in inner(response, "usage")


def parts(field: str, value: Any) -> list[Part]:
    if field == "system":
        return [_element("system", value, "")]
    if field == "messages":
        role = content.role_of(value.get("role"))
        return [_element(role, block, f".content[{index}]") for index, block in enumerate(value.get("content") or ())]
    return [_element("tools", tool, f"[{index}]") for index, tool in enumerate(value or ())]


def _element(role: Role, element: Json, path: str) -> Part:
    if "cachePoint" in element:
        return Part(role, "marker", "", path, marker=ttl_seconds(inner(element, "cachePoint").get("ttl")) or 0)
    if role == "tools":
        return content.tool(element.get("toolSpec") or element, f"{path}.toolSpec" if "toolSpec" in element else path)
    if used := inner(element, "toolUse"):
        return content.call(used.get("name"), used.get("toolUseId"), used.get("input"), f"{path}.toolUse.input")
    if result := inner(element, "toolResult"):
        return content.result(result.get("toolUseId"), result.get("content"), f"{path}.toolResult.content")
    if reasoning := inner(element, "reasoningContent"):
        text = inner(reasoning, "reasoningText")
        return content.thinking(text.get("text"), text.get("signature") or reasoning.get("redactedContent"), path)
    return content.piece(role, element, path)


def options(body: Json, url: str) -> Options:
    model = re.search(r"/model/(.+)/converse", url)
    extra, choice = inner(body, "additionalModelRequestFields"), inner(body, "toolConfig").get("toolChoice")
    return Options(
        model=model[1] if model else body.get("modelId") or body.get("model"),
        settings=content.settings(
            tool_choice=None if choice == {"auto": {}} else choice,
            thinking=content.bare(inner(extra, "thinking"), "display"),
            effort=inner(extra, "output_config").get("effort"),
            format=body.get("outputConfig"),
        ),
    )


def assemble(events: list[Json]) -> Json:
    """Events are objects with one key, their type, as the AWS SDKs give them."""
    response: Json = {}
    blocks: dict[object, Json] = {}
    for event in events:
        response |= inner(event, "metadata") | inner(event, "messageStop")
        if "usage" in event:
            response |= event
        if failure := next((key for key in event if key.endswith("Exception")), None):
            response["error"] = event[failure] or failure
        if start := inner(event, "contentBlockStart"):
            blocks[start.get("contentBlockIndex")] = inner(start, "start")
        if change := inner(event, "contentBlockDelta"):
            block, delta = blocks.setdefault(change.get("contentBlockIndex"), {}), inner(change, "delta")
            if "text" in delta:
                block["text"] = block.get("text", "") + delta["text"]
            elif used := inner(block, "toolUse"):
                used["input"] = used.get("input", "") + inner(delta, "toolUse").get("input", "")
    for block in blocks.values():
        with suppress(ValueError, KeyError):
            block["toolUse"]["input"] = parse(block["toolUse"]["input"])
    return response | {"output": {"message": {"role": "assistant", "content": [b for b in blocks.values() if b]}}}


def outcome(response: Json) -> Outcome:
    tier = content.tier_of(inner(response, "serviceTier").get("type"))
    return Outcome(usage=_usage(inner(response, "usage")), error=content.error_of(response), tier=tier)


def _usage(counts: Json) -> Usage | None:
    if counts.get("inputTokens") is None:
        return None
    write = count(counts, "cacheWriteInputTokens", "cacheWriteInputTokenCount") or 0
    split = {
        ttl_seconds(part.get("ttl")) or 300: count(part, "inputTokens") for part in counts.get("cacheDetails") or ()
    }
    return Usage(
        count(counts, "inputTokens") or 0,
        count(counts, "cacheReadInputTokens", "cacheReadInputTokenCount") or 0,
        write,
        count(counts, "outputTokens") or 0,
        content.split_writes(write, split),
    )


def reply(response: Json) -> list[Any]:
    message = inner(inner(response, "output"), "message")
    return [message] if message else []

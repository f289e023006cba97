"""Gemini Interactions, which keeps the history on the server."""

import re
from collections.abc import Iterable
from typing import Any

from cachescope.apis import content, gemini
from cachescope.apis.content import count, inner, string
from cachescope.model.body import Body, Json
from cachescope.model.digest import Options
from cachescope.model.prompt import Part, Role
from cachescope.model.usage import Outcome

NAME = "interactions"
PATH = re.compile(r"/interactions$")
HEAD: tuple[str, ...] = ("tools", "system_instruction")
HISTORY: tuple[str, ...] = ("input",)
ENDS = (1, 2)


def is_request(body: Body) -> bool:
    return "input" in body and ("previous_interaction_id" in body or str(body.get("model")).startswith("gemini"))


def is_response(response: Json) -> bool:
    return "total_input_tokens" in inner(response, "usage")


def parts(field: str, value: Any) -> Iterable[Part]:
    if field == "tools":
        return [content.tool(value)]
    return _step("user" if field == "input" else "system", value, "")


def _step(role: Role, step: Any, path: str) -> Iterable[Part]:
    if not isinstance(step, dict):
        return content.contents(role, step, path)
    kind = step.get("type")
    match kind:
        case "function_call":
            return [content.call(step.get("name"), step.get("id"), step.get("arguments"), f"{path}.arguments")]
        case "function_result":
            return [content.result(step.get("call_id"), step.get("result"), f"{path}.result")]
        case "thought":
            text = "\n".join(item.get("text") or "" for item in step.get("summary") or ())
            return [content.thinking(text, step.get("signature"), path)]
    if "content" not in step:
        return [content.piece(role, step, path)]
    role, inside = "assistant" if kind == "model_output" else content.role_of(step.get("role")), step["content"]
    if not isinstance(inside, list):
        return content.contents(role, inside, f"{path}.content")
    return [part for index, item in enumerate(inside) for part in _step(role, item, f"{path}.content[{index}]")]


def options(body: Json, url: str) -> Options:
    generation = inner(body, "generation_config")
    return Options(
        model=body.get("model") or body.get("agent"),
        settings=content.settings(
            tool_choice=generation.get("tool_choice"),
            thinking=generation.get("thinking_level"),
            format=body.get("response_format"),
        ),
        parent=body.get("previous_interaction_id"),
    )


def assemble(events: list[Json]) -> Json:
    response: Json = {}
    steps: dict[object, Json] = {}
    for event in events:
        response |= inner(event, "interaction")
        if event.get("event_type") == "error":
            response["error"] = event.get("error") or "error"
        if step := inner(event, "step"):
            steps[event.get("index")] = step
        elif (text := inner(event, "delta").get("text")) and event.get("index") in steps:
            step = steps[event["index"]]
            step["content"] = step.get("content") or [{"type": "text", "text": ""}]
            step["content"][-1]["text"] += text
    return response | {"steps": response.get("steps") or list(steps.values())}


def outcome(response: Json) -> Outcome:
    counts = inner(response, "usage")
    return Outcome(
        id=string(response, "id"),
        model=string(response, "model"),
        usage=gemini.usage(
            count(counts, "total_input_tokens"),
            count(counts, "total_cached_tokens"),
            count(counts, "total_tool_use_tokens"),
            (count(counts, "total_output_tokens") or 0) + (count(counts, "total_thought_tokens") or 0),
        ),
        error=content.error_of(response),
        tier=content.tier_of(response.get("service_tier")),
    )


def reply(response: Json) -> list[Any]:
    if response.get("outputs"):
        return [{"role": "model", "content": response["outputs"]}]
    return [step for step in response.get("steps") or () if step.get("type") not in ("user_input", "function_result")]

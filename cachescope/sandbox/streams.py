"""A whole response, told as the server-sent events that add up to it."""

import re
from collections.abc import Iterator

from cachescope.apis.content import inner
from cachescope.model.body import Json, compact


def stream(api: str, request: Json, response: Json) -> list[str]:
    if api == "anthropic":
        return [_event(event, event["type"]) for event in _anthropic(response)]
    if api == "responses":
        events = enumerate(_responses(response))
        return [_event(event | {"sequence_number": number}, event["type"]) for number, event in events]
    if api == "interactions":
        return [_event(event, event["event_type"]) for event in _interactions(response)]
    if api == "chat":
        return [*map(_event, _chat(request, response)), "data: [DONE]\n\n"]
    return [_event(response)]


def _event(data: Json, name: str | None = None) -> str:
    return (f"event: {name}\n" if name else "") + f"data: {compact(data)}\n\n"


def _words(text: str) -> list[str]:
    return re.findall(r"\s*\S+", text)


def _anthropic(message: Json) -> Iterator[Json]:
    usage = message["usage"]
    opened: Json = {"content": [], "stop_reason": None, "usage": usage | {"output_tokens": 1}}
    yield {"type": "message_start", "message": message | opened}
    for index, block in enumerate(message["content"]):
        yield {"type": "content_block_start", "index": index, "content_block": block | {"text": ""}}
        for word in _words(block["text"]):
            yield {"type": "content_block_delta", "index": index, "delta": {"type": "text_delta", "text": word}}
        yield {"type": "content_block_stop", "index": index}
    yield {
        "type": "message_delta",
        "delta": {"stop_reason": message["stop_reason"], "stop_sequence": None},
        "usage": {name: count for name, count in usage.items() if name != "cache_creation"},
    }
    yield {"type": "message_stop"}


def _chat(request: Json, completion: Json) -> Iterator[Json]:
    chunk = completion | {"object": "chat.completion.chunk", "usage": None}
    words = [{"content": word} for word in _words(completion["choices"][0]["message"]["content"])]
    for delta in ({"role": "assistant", "content": ""}, *words, {}):
        yield chunk | {"choices": [{"index": 0, "delta": delta, "finish_reason": None if delta else "stop"}]}
    if inner(request, "stream_options").get("include_usage"):
        yield chunk | {"choices": [], "usage": completion["usage"]}


def _responses(response: Json) -> Iterator[Json]:
    opened: Json = response | {"status": "in_progress", "output": [], "usage": None}
    yield {"type": "response.created", "response": opened}
    yield {"type": "response.in_progress", "response": opened}
    for index, item in enumerate(response["output"]):
        part, place = item["content"][0], {"item_id": item["id"], "output_index": index, "content_index": 0}
        empty = item | {"status": "in_progress", "content": []}
        yield {"type": "response.output_item.added", "output_index": index, "item": empty}
        yield {"type": "response.content_part.added", **place, "part": part | {"text": ""}}
        for word in _words(part["text"]):
            yield {"type": "response.output_text.delta", **place, "delta": word, "logprobs": []}
        yield {"type": "response.output_text.done", **place, "text": part["text"], "logprobs": []}
        yield {"type": "response.content_part.done", **place, "part": part}
        yield {"type": "response.output_item.done", "output_index": index, "item": item}
    yield {"type": "response.completed", "response": response}


def _interactions(interaction: Json) -> Iterator[Json]:
    outline = {name: value for name, value in interaction.items() if name != "steps"}
    yield {"event_type": "interaction.created", "interaction": outline | {"status": "in_progress", "usage": None}}
    for index, step in enumerate(interaction["steps"]):
        yield {"event_type": "step.start", "index": index, "step": {"type": step["type"]}}
        for word in _words(step["content"][0]["text"]):
            yield {"event_type": "step.delta", "index": index, "delta": {"type": "text", "text": word}}
        yield {"event_type": "step.stop", "index": index}
    yield {"event_type": "interaction.completed", "interaction": outline}

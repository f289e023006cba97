"""Synthetic logs for the benchmarks, with simulated usage.

Usage: python benchmarks/logs.py KIND MEGABYTES OUT.jsonl [SEED]
"""

import base64
import json
import random
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

START = datetime(2026, 12, 16, 9, tzinfo=UTC)
_WORDS = """the a of to in is for that with request order file value error table return user build check result policy
customer review because should never branch search account invoice total status first when after import def self"""
WORDS = _WORDS.split()
dumps = partial(json.dumps, separators=(",", ":"), ensure_ascii=False)


class Writer:
    """Prose and code, with the quotes, line ends and odd non-ASCII character that real prompts have."""

    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.lines = [self._line() for _ in range(5000)]

    def _line(self) -> str:
        words = self.random.choices(WORDS, k=self.random.randint(4, 16))
        style = self.random.random()
        if style < 0.25:
            return f'    {words[0]} = {words[1]}("{" ".join(words[2:])}", {self.random.randint(0, 999)})'
        return " ".join(words).capitalize() + (" →" if style > 0.99 else ".")

    def text(self, size: int) -> str:
        return "\n".join(self.random.choices(self.lines, k=max(size // 55, 1)))

    def id(self) -> str:
        return f"{self.random.getrandbits(96):024x}"


@dataclass
class Turn:
    said: str
    call_id: str
    arguments: dict
    result: str
    image: str | None = None


@dataclass
class Call:
    system: str
    tools: list[dict]
    question: str
    turns: list[Turn]
    reply: str
    id: str
    total: int
    read: int


def events(*objects: dict, named: bool = False) -> str:
    return "".join((f"event: {each['type']}\n" if named else "") + f"data: {dumps(each)}\n\n" for each in objects)


def chunks(text: str) -> list[str]:
    return [text[start : start + 24] for start in range(0, len(text), 24)]


def anthropic(call: Call) -> tuple[str, dict, object]:
    marker = {"cache_control": {"type": "ephemeral"}}
    messages = [{"role": "user", "content": [{"type": "text", "text": call.question}]}]
    for turn in call.turns:
        used = {"type": "tool_use", "id": turn.call_id, "name": "tool_0", "input": turn.arguments}
        image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": turn.image}}
        result = {"type": "tool_result", "tool_use_id": turn.call_id, "content": [image] if turn.image else turn.result}
        messages.append({"role": "assistant", "content": [{"type": "text", "text": turn.said}, used]})
        messages.append({"role": "user", "content": [result]})
    if call.tools:
        messages[-1]["content"][-1] |= marker
    tools = [{"name": t["name"], "description": t["description"], "input_schema": t["parameters"]} for t in call.tools]
    system = [{"type": "text", "text": call.system} | marker]
    body = {"model": "claude-sonnet-4-6", "max_tokens": 4096, "system": system, "tools": tools, "messages": messages}
    uncached = 3 if call.tools else len(call.question) // 4
    usage = {
        "input_tokens": uncached,
        "cache_read_input_tokens": call.read,
        "cache_creation_input_tokens": call.total - call.read - uncached,
        "output_tokens": len(call.reply) // 4,
    }
    message = {"id": f"msg_{call.id}", "type": "message", "role": "assistant", "model": body["model"], "usage": usage}
    url = "https://api.anthropic.com/v1/messages"
    if not call.tools:
        return url, body, message | {"content": [{"type": "text", "text": call.reply}], "stop_reason": "end_turn"}
    stream = events(
        {"type": "message_start", "message": message | {"content": []}},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
        *(
            {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": c}}
            for c in chunks(call.reply)
        ),
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": usage},
        {"type": "message_stop"},
        named=True,
    )
    return url, body | {"stream": True}, stream


def chat(call: Call) -> tuple[str, dict, object]:
    messages = [{"role": "system", "content": call.system}, {"role": "user", "content": call.question}]
    for turn in call.turns:
        used = {
            "id": turn.call_id,
            "type": "function",
            "function": {"name": "tool_0", "arguments": dumps(turn.arguments)},
        }
        messages.append({"role": "assistant", "content": turn.said, "tool_calls": [used]})
        messages.append({"role": "tool", "tool_call_id": turn.call_id, "content": turn.result})
    body = {
        "model": "gpt-4.1",
        "messages": messages,
        "tools": [{"type": "function", "function": t} for t in call.tools],
    }
    chunk = {"id": f"chatcmpl-{call.id}", "object": "chat.completion.chunk", "model": "gpt-4.1", "usage": None}
    details = {"cached_tokens": call.read // 128 * 128}
    usage = {"prompt_tokens": call.total, "completion_tokens": len(call.reply) // 4, "prompt_tokens_details": details}
    deltas = (chunk | {"choices": [{"index": 0, "delta": {"content": text}}]} for text in chunks(call.reply))
    stream = events(*deltas, chunk | {"choices": [], "usage": usage}) + "data: [DONE]\n\n"
    return "https://api.openai.com/v1/chat/completions", body | {"stream": True}, stream


def responses(call: Call) -> tuple[str, dict, object]:
    def said(text: str) -> dict:
        return {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]}

    items = [{"role": "user", "content": call.question}]
    for turn in call.turns:
        used = {"type": "function_call", "call_id": turn.call_id, "name": "tool_0", "arguments": dumps(turn.arguments)}
        items += [
            said(turn.said),
            used,
            {"type": "function_call_output", "call_id": turn.call_id, "output": turn.result},
        ]
    echoed = {
        "model": "gpt-5.6-terra",
        "instructions": call.system,
        "tools": [{"type": "function"} | t for t in call.tools],
    }
    details = {"cached_tokens": call.read, "cache_write_tokens": call.total - call.read - 3}
    usage = {"input_tokens": call.total, "input_tokens_details": details, "output_tokens": len(call.reply) // 4}
    response = {"id": f"resp_{call.id}", "object": "response", "output": []} | echoed
    stream = events(
        {"type": "response.created", "response": response},
        {"type": "response.in_progress", "response": response},
        *({"type": "response.output_text.delta", "output_index": 0, "delta": text} for text in chunks(call.reply)),
        {"type": "response.output_item.done", "item": said(call.reply)},
        {"type": "response.completed", "response": response | {"output": [said(call.reply)], "usage": usage}},
        named=True,
    )
    return "https://api.openai.com/v1/responses", echoed | {"input": items, "stream": True}, stream


def gemini(call: Call) -> tuple[str, dict, object]:
    contents = [{"role": "user", "parts": [{"text": call.question}]}]
    for turn in call.turns:
        used = {"functionCall": {"name": "tool_0", "args": turn.arguments}}
        result = {"functionResponse": {"name": "tool_0", "response": {"output": turn.result}}}
        contents += [{"role": "model", "parts": [{"text": turn.said}, used]}, {"role": "user", "parts": [result]}]
    system = {"parts": [{"text": call.system}]}
    body = {"contents": contents, "systemInstruction": system, "tools": [{"functionDeclarations": call.tools}]}
    usage = {"promptTokenCount": call.total, "cachedContentTokenCount": call.read, "candidatesTokenCount": 90}
    answers = ({"content": {"role": "model", "parts": [{"text": text}]}} for text in chunks(call.reply))
    stream = events(*({"candidates": [answer], "usageMetadata": usage, "responseId": call.id} for answer in answers))
    return (
        "https://generativelanguage.googleapis.com/v1beta/models/gemini-3.5-flash:streamGenerateContent",
        body,
        stream,
    )


def converse(call: Call) -> tuple[str, dict, object]:
    point = {"cachePoint": {"type": "default"}}
    messages = [{"role": "user", "content": [{"text": call.question}]}]
    for turn in call.turns:
        used = {"toolUse": {"toolUseId": turn.call_id, "name": "tool_0", "input": turn.arguments}}
        result = {"toolResult": {"toolUseId": turn.call_id, "content": [{"text": turn.result}]}}
        messages += [
            {"role": "assistant", "content": [{"text": turn.said}, used]},
            {"role": "user", "content": [result]},
        ]
    messages[-1]["content"].append(point)
    specs = [
        {"name": t["name"], "description": t["description"], "inputSchema": {"json": t["parameters"]}}
        for t in call.tools
    ]
    tools = {"tools": [{"toolSpec": spec} for spec in specs]}
    usage = {"inputTokens": 3, "cacheReadInputTokens": call.read, "cacheWriteInputTokens": call.total - call.read - 3}
    deltas = [{"contentBlockDelta": {"contentBlockIndex": 0, "delta": {"text": text}}} for text in chunks(call.reply)]
    url = "https://bedrock-runtime.us-east-1.amazonaws.com/model/global.anthropic.claude-sonnet-4-6/converse-stream"
    body = {"messages": messages, "system": [{"text": call.system}, point], "toolConfig": tools}
    return url, body, [*deltas, {"metadata": {"usage": usage | {"outputTokens": 90}}}]


@dataclass
class Conversation:
    question: str
    length: int
    turns: list[Turn] = field(default_factory=list)
    total: int = 0


def agents(writer: Writer, *, clock: bool = False, images: bool = False) -> Iterator[Call]:
    """Eight tool-using conversations at a time, each growing for 20 to 200 turns."""
    system, rng = writer.text(18_000), writer.random
    properties = {name: {"type": "string", "description": writer.text(60)} for name in WORDS[9:13]}
    schema = {"type": "object", "properties": properties, "required": WORDS[9:11]}
    tools = [{"name": f"tool_{n}", "description": writer.text(500), "parameters": schema} for n in range(20)]
    head = (len(system) + len(dumps(tools))) // 4
    running: list[Conversation] = []
    for number in range(sys.maxsize):
        if len(running) < 8:
            running.append(Conversation(writer.text(600), rng.randint(5, 30) if images else rng.randint(20, 200)))
        talk = running.pop(rng.randrange(min(len(running), 3)))
        read = talk.total - 3 if talk.total else head if number else 0
        last = talk.turns[-1] if talk.turns else None
        added = len(last.said) + (5000 if last.image else len(last.result)) + 150 if last else len(talk.question)
        talk.total = (talk.total or head + 3) + added // 4
        prefix = f"Current time: {START + timedelta(seconds=number):%F %T}\n" if clock else ""
        reply = writer.text(rng.randint(100, 900))
        yield Call(
            prefix + system, tools, talk.question, talk.turns, reply, writer.id(), talk.total, 0 if clock else read
        )
        image = base64.b64encode(rng.randbytes(rng.randint(30_000, 200_000))).decode() if images else None
        result = writer.text(int(rng.lognormvariate(7.2, 1)))
        talk.turns.append(Turn(reply, f"call_{writer.id()}", {"file": writer.text(40), "value": number}, result, image))
        if len(talk.turns) < talk.length:
            running.append(talk)


def single_turn(writer: Writer, *, size: int, clock: bool) -> Iterator[Call]:
    """Separate questions under one system prompt."""
    before, after = writer.text(size // 3), writer.text(size - size // 3)
    head = (len(before) + len(after)) // 4 + 200
    for number in range(sys.maxsize):
        line = f"\nNow: {START + timedelta(seconds=number):%F %T}\n" if clock else "\n"
        question = f"{writer.text(writer.random.randint(60, 400))} ({number})"
        total, read = head + len(question) // 4, head if number and not clock else 0
        yield Call(before + line + after, [], question, [], writer.text(200), writer.id(), total, read)


KINDS: dict[str, tuple[Callable[[Writer], Iterator[Call]], Callable[[Call], tuple[str, dict, object]]]] = {
    "healthy": (agents, anthropic),
    "clock": (partial(agents, clock=True), anthropic),
    "big-block": (partial(single_turn, size=600_000, clock=True), anthropic),
    "short": (partial(single_turn, size=4500, clock=False), anthropic),
    "chat": (agents, chat),
    "responses": (agents, responses),
    "gemini": (agents, gemini),
    "converse": (agents, converse),
    "images": (partial(agents, images=True), anthropic),
}


def write(kind: str, path: Path, *, megabytes: float = float("inf"), requests: int = sys.maxsize, seed: int = 1) -> int:
    """Writes a log of one kind up to either limit, and returns how many requests it holds."""
    calls, shape = KINDS[kind]
    with path.open("wb") as log:
        for number, call in enumerate(calls(Writer(seed))):
            if number >= requests or log.tell() >= megabytes * 1e6:
                break
            url, body, response = shape(call)
            moments = (START + timedelta(seconds=2 * number + delay) for delay in (0, 0.8, 1.6))
            line = dict(zip(("started_at", "first_byte_at", "ended_at"), map(datetime.isoformat, moments), strict=True))
            line["request"] = {
                "method": "POST",
                "url": url,
                "headers": {"x-api-key": "redacted:0a1b2c3d"},
                "body": body,
            }
            line["response"] = {"status": 200, "headers": {"request-id": f"req_{call.id}"}, "body": response}
            log.write(dumps(line).encode() + b"\n")
    return number


if __name__ == "__main__":
    kind, megabytes, out, *seed = sys.argv[1:]
    print(write(kind, Path(out), megabytes=float(megabytes), seed=int(seed[0]) if seed else 1), "requests")

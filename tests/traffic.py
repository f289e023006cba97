"""Made-up traffic in every API shape. Its usage comes from a toy cache that shares no code with the engine."""

import json
import random
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from rapidfuzz.distance import Prefix

from cachescope.engine.config import Config
from cachescope.engine.timeline import analyze_records
from cachescope.logs import native

START = datetime(2026, 12, 16, 14, tzinfo=UTC)
_WORDS = "order refund parcel invoice the a to check status late courier address warehouse stock policy customer when"
MARKER = {"cache_control": {"type": "ephemeral"}}


@dataclass
class Block:
    role: str
    text: str
    kind: str = "text"
    id: str = ""
    marked: bool = False


@dataclass(frozen=True)
class Provider:
    url: str
    model: str
    shape: str
    markers: bool
    minimum: int = 1024
    step: int = 1


_BEDROCK = "https://bedrock-runtime.us-east-1.amazonaws.com/model/{model}/converse"
_GEMINI = "https://generativelanguage.googleapis.com/v1beta/models/{model}:generateContent"
PROVIDERS = {
    "anthropic": Provider("https://api.anthropic.com/v1/messages", "claude-sonnet-4-6", "anthropic", True),
    "bedrock": Provider(_BEDROCK, "global.anthropic.claude-sonnet-4-6", "converse", True),
    "openrouter": Provider(
        "https://openrouter.ai/api/v1/chat/completions", "anthropic/claude-sonnet-4.6", "chat", True
    ),
    "gpt-5.6": Provider("https://api.openai.com/v1/responses", "gpt-5.6-terra", "responses", True),
    "gpt-5": Provider("https://api.openai.com/v1/responses", "gpt-5-mini", "responses", False, step=128),
    "gpt-4o": Provider("https://api.openai.com/v1/chat/completions", "gpt-4o", "chat", False, step=128),
    "gemini": Provider(_GEMINI, "gemini-3.5-flash", "gemini", False, 4096),
    "deepseek": Provider("https://api.deepseek.com/chat/completions", "deepseek-v4-pro", "chat", False, 128, 128),
    "vllm": Provider("http://localhost:8000/v1/chat/completions", "house-7b", "chat", False, 16, 16),
}
MARKED = ["anthropic", "bedrock", "openrouter"]


def tokens(text):
    """Not in proportion to characters, so that the engine's estimates are a little off, as they are in life."""
    return len(text.split()) + len(text) // 12


@dataclass
class Agent:
    """What an application would keep. Change any of it between calls."""

    system: str
    tools: list
    history: list = field(default_factory=list)
    model: str | None = None
    key: str = "redacted:aaaa"
    extra: dict = field(default_factory=dict)
    mark_system: bool = True
    mark_newest: bool = True


class Traffic:
    def __init__(self, provider="anthropic", seed=0):
        self.name, self.provider = provider, PROVIDERS[provider]
        self.random = random.Random(seed)
        self.lines = []
        self.now = 0.0
        self._stored = []

    def text(self, words):
        lines = (" ".join(self.random.choices(_WORDS.split(), k=10)).capitalize() + "." for _ in range(words // 10))
        return "\n".join(lines)

    def tool(self, name):
        properties = {"order": {"type": "string"}, "reason": {"type": "string"}}
        return {"name": name, "description": self.text(60), "parameters": {"type": "object", "properties": properties}}

    def agent(self, **changes):
        tools = [self.tool(name) for name in ("look_up", "refund", "escalate", "notify")]
        return Agent(**{"system": self.text(3200 if self.name == "gemini" else 1400), "tools": tools} | changes)

    def ask(self, agent, text=None, **options):
        """A user's turn, and the answer to it."""
        agent.history.append(Block("user", text or self.text(350)))
        self.send(agent, **options)
        agent.history.append(Block("assistant", self.text(60)))

    def use_tool(self, agent, **options):
        """A tool call in the last answer, its result, and the next answer."""
        call = f"call_{self.random.getrandbits(64):x}"
        agent.history.append(Block("assistant", '{"order":"A1","reason":"late"}', "call", call))
        agent.history.append(Block("user", self.text(400), "result", call))
        self.send(agent, **options)
        agent.history.append(Block("assistant", self.text(60)))

    def send(self, agent, after=20, miss=False, status=200):
        self.now += after
        blocks = [Block(**vars(block)) for block in agent.history]
        blocks[-1].marked |= agent.mark_newest
        model = agent.model or self.provider.model
        body, response = getattr(self, f"_{self.provider.shape}")(agent, blocks, model)
        usage = self._usage(agent, blocks, model, miss) if status == 200 else None
        moments = (START + timedelta(seconds=self.now + delay) for delay in (0, 2, 4))
        line = dict(zip(("started_at", "first_byte_at", "ended_at"), map(datetime.isoformat, moments), strict=True))
        url = self.provider.url.format(model=model)
        line["request"] = {"url": url, "headers": {"x-api-key": agent.key}, "body": body | agent.extra}
        line["response"] = {"status": status, "body": response(*usage) if usage else {"error": {"message": "busy"}}}
        self.lines.append(line)

    def analyze(self):
        return analyze_lines(self.lines)

    def causes(self):
        return [verdict.cause for verdict in self.analyze().requests]

    def _usage(self, agent, blocks, model, miss):
        """(uncached, read, written)"""
        head = [(json.dumps(tool) + " ", False) for tool in agent.tools]
        head.insert(0 if self.name == "deepseek" else len(head), (agent.system + " ", agent.mark_system))
        prefixes, prompt = [], ""
        for text, marked in head + [(f"{b.role} {b.id} {b.text} ", b.marked) for b in blocks]:
            prompt += text
            prefixes.append((prompt, marked))
        scope, lifetime = (model, agent.key, json.dumps(agent.extra)), 1800 if self.name.startswith("gpt-5") else 300
        live = [
            text for key, text, at in self._stored if key == scope and at + 2 <= self.now <= at + lifetime and not miss
        ]
        total, minimum = tokens(prompt) + 3, self.provider.minimum
        if not self.provider.markers:
            read = max((tokens(prompt[: Prefix.similarity(prompt, text)]) for text in live), default=0)
            read = read // self.provider.step * self.provider.step if read >= minimum else 0
            read = int(read * 0.96) if self.name == "gemini" else read
            self._stored.append((scope, prompt, self.now))
            return total - read, read, 0
        marks = [index for index, (text, marked) in enumerate(prefixes) if marked and tokens(text) >= minimum]
        reachable = [prefixes[index][0] for mark in marks for index in range(max(mark - 19, 0), mark + 1)]
        hit = max((text for text in reachable if text in live), key=len, default="")
        self._stored += [(scope, text, self.now) for text in [hit, *(prefixes[mark][0] for mark in marks)]]
        cached = tokens(prefixes[marks[-1]][0]) if marks else 0
        return total - cached, tokens(hit), cached - tokens(hit)

    def _anthropic(self, agent, blocks, model):
        def content(block):
            return {
                "text": {"type": "text", "text": block.text},
                "thinking": {"type": "thinking", "thinking": block.text, "signature": "c2ln"},
                "call": {"type": "tool_use", "id": block.id, "name": "look_up", "input": _arguments(block)},
                "result": {"type": "tool_result", "tool_use_id": block.id, "content": block.text},
            }[block.kind] | (MARKER if block.marked else {})

        def response(uncached, read, written):
            counts = {"cache_read_input_tokens": read, "cache_creation_input_tokens": written, "output_tokens": 80}
            return {"type": "message", "content": [], "usage": {"input_tokens": uncached} | counts}

        return {
            "model": model,
            "system": [{"type": "text", "text": agent.system} | (MARKER if agent.mark_system else {})],
            "tools": [_renamed(tool, "input_schema") for tool in agent.tools],
            "messages": [{"role": role, "content": list(map(content, turn))} for role, turn in _turns(blocks)],
        }, response

    def _converse(self, agent, blocks, model):
        point = [{"cachePoint": {"type": "default"}}]

        def content(block):
            element = {
                "text": {"text": block.text},
                "thinking": {"reasoningContent": {"reasoningText": {"text": block.text, "signature": "c2ln"}}},
                "call": {"toolUse": {"toolUseId": block.id, "name": "look_up", "input": _arguments(block)}},
                "result": {"toolResult": {"toolUseId": block.id, "content": [{"text": block.text}]}},
            }[block.kind]
            return [element, *point * block.marked]

        def response(uncached, read, written):
            counts = {"cacheReadInputTokens": read, "cacheWriteInputTokens": written, "outputTokens": 80}
            return {"usage": {"inputTokens": uncached} | counts}

        turns = _turns(blocks)
        return {
            "system": [{"text": agent.system}, *point * agent.mark_system],
            "toolConfig": {"tools": [{"toolSpec": _renamed(tool, "inputSchema")} for tool in agent.tools]},
            "messages": [{"role": role, "content": [e for b in turn for e in content(b)]} for role, turn in turns],
        }, response

    def _chat(self, agent, blocks, model):
        def content(text, marked):
            return [{"type": "text", "text": text} | MARKER] if marked and self.provider.markers else text

        messages = [{"role": "system", "content": content(agent.system, agent.mark_system)}]
        for block in blocks:
            if block.kind == "call":
                call = {"id": block.id, "type": "function", "function": {"name": "look_up", "arguments": block.text}}
                messages[-1].setdefault("tool_calls", []).append(call)
            elif block.kind == "thinking":
                messages.append({"role": "assistant", "reasoning_content": block.text})
            else:
                role = {"role": "tool", "tool_call_id": block.id} if block.kind == "result" else {"role": block.role}
                messages.append(role | {"content": content(block.text, block.marked)})

        def response(uncached, read, written):
            details = {"prompt_tokens_details": {"cached_tokens": read, "cache_write_tokens": written}}
            return {
                "choices": [],
                "usage": {"prompt_tokens": uncached + read + written, "completion_tokens": 80} | details,
            }

        tools = [{"type": "function", "function": tool} for tool in agent.tools]
        return {"model": model, "messages": messages, "tools": tools}, response

    def _responses(self, agent, blocks, model):
        def item(block):
            return {
                "text": {"role": block.role, "content": [{"type": "input_text", "text": block.text}]},
                "thinking": {"type": "reasoning", "summary": [], "encrypted_content": block.text * 2},
                "call": {"type": "function_call", "call_id": block.id, "name": "look_up", "arguments": block.text},
                "result": {"type": "function_call_output", "call_id": block.id, "output": block.text},
            }[block.kind]

        def response(uncached, read, written):
            details = {"input_tokens_details": {"cached_tokens": read, "cache_write_tokens": written}}
            return {
                "object": "response",
                "usage": {"input_tokens": uncached + read + written, "output_tokens": 80} | details,
            }

        tools = [{"type": "function"} | tool for tool in agent.tools]
        return {
            "model": model,
            "instructions": agent.system,
            "tools": tools,
            "input": list(map(item, blocks)),
        }, response

    def _gemini(self, agent, blocks, model):
        def part(block):
            return {
                "text": {"text": block.text},
                "thinking": {"text": block.text, "thought": True},
                "call": {"functionCall": {"name": "look_up", "args": _arguments(block)}},
                "result": {"functionResponse": {"name": "look_up", "response": {"output": block.text}}},
            }[block.kind]

        def response(uncached, read, written):
            counts = {"promptTokenCount": uncached + read, "candidatesTokenCount": 80}
            return {"usageMetadata": counts | ({"cachedContentTokenCount": read} if read else {})}

        roles = {"user": "user", "assistant": "model"}
        return {
            "systemInstruction": {"parts": [{"text": agent.system}]},
            "tools": [{"functionDeclarations": list(agent.tools)}] if agent.tools else [],
            "contents": [{"role": roles[role], "parts": list(map(part, turn))} for role, turn in _turns(blocks)],
        }, response


def _arguments(block):
    return json.loads(block.text) if block.kind == "call" else None


def _renamed(tool, schema):
    return {"name": tool["name"], "description": tool["description"], schema: tool["parameters"]}


def _turns(blocks):
    turns = []
    for block in blocks:
        if not turns or turns[-1][0] != block.role:
            turns.append((block.role, []))
        turns[-1][1].append(block)
    return turns


def records(lines, dumps=json.dumps):
    return [native.record(dumps(line).encode(), "log.jsonl", number) for number, line in enumerate(lines, 1)]


def analyze_lines(lines, config=None, dumps=json.dumps):
    return analyze_records(records(lines, dumps), config or Config())


def exchange(url, body, response=None, at=None, **request):
    """One native line. `at` is seconds after START, or an ISO time."""
    started = at if isinstance(at, str | None) else (START + timedelta(seconds=at)).isoformat()
    answer = None if response is None else {"status": 200, "body": response}
    return {"started_at": started, "request": {"url": url, "body": body} | request, "response": answer}

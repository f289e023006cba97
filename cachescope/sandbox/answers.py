"""The sandbox's one answer, as each API spells it."""

from collections.abc import Callable
from dataclasses import dataclass

from cachescope.model.body import Json
from cachescope.model.display import moment, ttl_name
from cachescope.model.usage import Usage

TEXT = "This reply is simulated by the cachescope sandbox."
TOKENS = 12


@dataclass(frozen=True)
class Answer:
    id: str
    model: str
    time: float
    usage: Usage
    expires: float | None = None
    """For an explicit cache."""

    def written(self, ttl: int) -> int:
        return dict(self.usage.writes).get(ttl, 0)


def _anthropic(answer: Answer) -> Json:
    usage = answer.usage
    return {
        "id": f"msg_{answer.id}",
        "type": "message",
        "role": "assistant",
        "model": answer.model,
        "content": [{"type": "text", "text": TEXT}] if usage.output else [],
        "stop_reason": "end_turn" if usage.output else "max_tokens",
        "stop_sequence": None,
        "usage": {
            "input_tokens": usage.uncached,
            "cache_creation_input_tokens": usage.cache_write,
            "cache_read_input_tokens": usage.cache_read,
            "cache_creation": _by_lifetime(answer),
            "output_tokens": usage.output,
        },
    }


def _by_lifetime(answer: Answer) -> Json:
    hour = answer.written(3600)
    return {"ephemeral_5m_input_tokens": answer.usage.cache_write - hour, "ephemeral_1h_input_tokens": hour}


def _chat(answer: Answer) -> Json:
    usage = answer.usage
    counts: Json = {
        "prompt_tokens": usage.input,
        "completion_tokens": usage.output,
        "total_tokens": usage.input + usage.output,
        "prompt_tokens_details": {"cached_tokens": usage.cache_read, "cache_write_tokens": usage.cache_write},
    }
    if answer.written(3600):
        counts["prompt_tokens_details"]["cache_creation_token_details"] = _by_lifetime(answer)
    if answer.model.startswith("deepseek"):
        counts |= {"prompt_cache_hit_tokens": usage.cache_read, "prompt_cache_miss_tokens": usage.uncached}
    return {
        "id": f"chatcmpl-{answer.id}",
        "object": "chat.completion",
        "created": int(answer.time),
        "model": answer.model,
        "choices": [{"index": 0, "message": {"role": "assistant", "content": TEXT}, "finish_reason": "stop"}],
        "usage": counts,
    }


def _responses(answer: Answer) -> Json:
    usage = answer.usage
    details: Json = {"cached_tokens": usage.cache_read, "cache_write_tokens": usage.cache_write}
    if long := answer.written(43200):
        details["cache_write_tokens_details"] = {"ttl_30m_tokens": usage.cache_write - long, "ttl_12h_tokens": long}
    content = [{"type": "output_text", "text": TEXT, "annotations": []}]
    message = {"id": f"msg_{answer.id}", "type": "message", "role": "assistant", "status": "completed"}
    return {
        "id": f"resp_{answer.id}",
        "object": "response",
        "created_at": int(answer.time),
        "status": "completed",
        "model": answer.model,
        "output": [message | {"content": content}] if usage.output else [],
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "usage": {
            "input_tokens": usage.input,
            "input_tokens_details": details,
            "output_tokens": usage.output,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": usage.input + usage.output,
        },
    }


def _converse(answer: Answer) -> Json:
    usage = answer.usage
    return {
        "output": {"message": {"role": "assistant", "content": [{"text": TEXT}]}},
        "stopReason": "end_turn",
        "usage": {
            "inputTokens": usage.uncached,
            "cacheReadInputTokens": usage.cache_read,
            "cacheWriteInputTokens": usage.cache_write,
            "cacheDetails": [{"ttl": ttl_name(ttl), "inputTokens": tokens} for ttl, tokens in usage.writes],
            "outputTokens": usage.output,
            "totalTokens": usage.input + usage.output,
        },
        "metrics": {"latencyMs": 0},
    }


def _gemini(answer: Answer) -> Json:
    usage = answer.usage
    return {
        "responseId": answer.id,
        "modelVersion": answer.model,
        "candidates": [{"content": {"role": "model", "parts": [{"text": TEXT}]}, "finishReason": "STOP", "index": 0}],
        "usageMetadata": {
            "promptTokenCount": usage.input,
            "cachedContentTokenCount": usage.cache_read,
            "candidatesTokenCount": usage.output,
            "totalTokenCount": usage.input + usage.output,
        },
    }


def _gemini_cache(answer: Answer) -> Json:
    created, expires = (time and time.isoformat() for time in map(moment, (answer.time, answer.expires)))
    return {
        "name": f"cachedContents/{answer.id}",
        "model": answer.model,
        "createTime": created,
        "expireTime": expires,
        "usageMetadata": {"totalTokenCount": answer.usage.input},
    }


def _interactions(answer: Answer) -> Json:
    usage = answer.usage
    return {
        "id": answer.id,
        "model": answer.model,
        "status": "completed",
        "steps": [{"type": "model_output", "content": [{"type": "text", "text": TEXT}]}],
        "usage": {
            "total_input_tokens": usage.input,
            "total_cached_tokens": usage.cache_read,
            "total_output_tokens": usage.output,
            "total_tokens": usage.input + usage.output,
        },
    }


SPELLINGS: dict[str, Callable[[Answer], Json]] = {
    "anthropic": _anthropic,
    "chat": _chat,
    "responses": _responses,
    "converse": _converse,
    "gemini": _gemini,
    "gemini-cache": _gemini_cache,
    "interactions": _interactions,
}


def refusal(api: str | None, status: int, message: str) -> Json:
    kind = "not_found_error" if status == 404 else "invalid_request_error"
    if api in ("chat", "responses"):
        return {"error": {"message": message, "type": kind, "param": None, "code": None}}
    if api in ("gemini", "gemini-cache", "interactions"):
        return {"error": {"code": status, "message": message, "status": "INVALID_ARGUMENT"}}
    error = {"type": "error", "error": {"type": kind, "message": message}}
    return error | {"message": message} if api == "converse" else error

"""LiteLLM's standard logging payloads, and the rows of its spend logs.

They hold the request as LiteLLM received it, before translation, and the usage always in Chat Completions' words.
"""

import re
from base64 import b64decode
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from msgspec import Raw

from cachescope.logs.call import NOT_A_CALL, NULL, Call, Row, body_of, opening, value_of
from cachescope.logs.times import moment
from cachescope.model.body import Body, Json, encode, parse, split, whole

_PATHS = {"completion": "/chat/completions", "anthropic_messages": "/messages", "responses": "/responses"}
_CUT = re.compile(rb"litellm_truncated|base64_data truncated|truncated by litellm")
_NOT_SENT = ("metadata", "litellm_metadata", "secret_fields", "proxy_server_request", "extra_headers", "api_key")


def recognises(row: Row) -> bool:
    return "call_type" in row and "startTime" in row


def calls(data: bytes, row: Row, path: Path) -> Iterator[Call]:
    if str(value_of(row, "cache_hit")).lower() == "true":
        raise ValueError("answered from LiteLLM's response cache, so no model was called")
    kind = str(value_of(row, "call_type") or "completion")
    api = _PATHS.get(kind) or _PATHS.get(kind.removeprefix("a"))
    if api is None:
        raise ValueError(NOT_A_CALL)
    metadata, response = _object(row, "metadata"), _object(row, "response")
    request = _request(row, api)
    counts = response.get("usage") or metadata.get("usage_object") or _columns(row, metadata)
    response |= {"model": response.get("model") or value_of(row, "model"), "usage": counts}
    if value_of(row, "status") == "failure":
        # The message may quote a key, so only the class is kept.
        known = _object(row, "error_information") or _dict(metadata.get("error_information"))
        response = {"model": response["model"], "choices": [], "error": known.get("error_class") or "failed"}
    elif request is None and "prompt_tokens" in _dict(counts):
        api = _PATHS["completion"]
        response = {"id": response.get("id"), "model": response["model"], "usage": counts}
    elif "prompt_tokens" in _dict(counts):
        response = _translated(response, api)
    base = urlsplit(str(value_of(row, "api_base") or ""))
    labels = {name: metadata.get(f"user_api_key_{name}") for name in ("alias", "team_alias", "user_id")}
    labels |= {name: value_of(row, name) for name in ("end_user", "model_group", "model_id")}
    started, ended = moment(value_of(row, "startTime")), moment(value_of(row, "endTime"))
    first_byte = moment(value_of(row, "completionStartTime"))
    yield Call(
        request=request,
        response=encode(response),
        url=f"{base.scheme}://{base.netloc}{api}" if base.netloc else api,
        started_at=started,
        first_byte_at=None if first_byte == ended else first_byte,
        ended_at=ended,
        tags={name: str(value) for name, value in labels.items() if value},
        session=str(value_of(row, "session_id") or "") or None,
        # Spend logs pass through Postgres, which sorts keys.
        damage="cut" if request and _CUT.search(encode(request)) else "sorted" if "spend" in row else None,
    )


def _request(row: Row, api: str) -> Body | None:
    body = body_of(row.get("proxy_server_request", NULL)) or {}
    if isinstance(body.get("body"), dict):
        body = split(encode(body["body"]))
    if not body and opening(messages := row.get("messages", NULL)) in b'["':
        history = split(b'{"list":%b}' % bytes(messages))["list"]
        body = (body_of(row.get("model_parameters", NULL)) or {}) | {
            "input" if api == "/responses" else "messages": history
        }
        if (
            api == "/messages"
            and isinstance(history, list)
            and history
            and _dict(first := parse(history[0])).get("role") == "system"
        ):
            body |= split(encode({"system": first.get("content"), "messages": history[1:]}))
    history = body.get("messages") or body.get("input")
    if not history or (
        len(history if isinstance(history, list) else "") < 2 and b'"redacted-by-litellm"' in encode(history)
    ):
        return None
    if isinstance(previous := body.get("previous_response_id"), str):
        body["previous_response_id"] = _provider_id(previous)
    kept = {name: value for name, value in body.items() if name not in _NOT_SENT}
    return kept | {"model": value_of(row, "model") or body.get("model")}


def _translated(response: Json, api: str) -> Json:
    """The response in the shape of the API that was called."""
    counts = response["usage"]
    details, total = _dict(counts.get("prompt_tokens_details")), counts["prompt_tokens"]
    read = details.get("cached_tokens") or counts.get("cache_read_input_tokens") or 0
    write = details.get("cache_creation_tokens") or counts.get("cache_creation_input_tokens") or 0
    usage = {"output_tokens": counts.get("completion_tokens")}
    if api == "/responses":
        usage |= {"input_tokens": total, "input_tokens_details": details}
        return response | {"id": _provider_id(str(response.get("id") or "")), "usage": usage}
    if api == "/messages" and all(isinstance(count, int) for count in (total, read, write)):
        usage |= {
            "input_tokens": max(total - read - write, 0),
            "cache_read_input_tokens": read,
            "cache_creation_input_tokens": write,
            "cache_creation": details.get("cache_creation_token_details"),
        }
        content = []
        match response.get("choices"):
            case [{"message": {"content": str(text)}}, *_]:
                content = [{"type": "text", "text": text}]
        return {
            "type": "message",
            "id": response.get("id"),
            "model": response["model"],
            "content": content,
            "usage": usage,
        }
    return response


def _columns(row: Row, metadata: Json) -> Json | None:
    counts = {name: value_of(row, name) for name in ("prompt_tokens", "completion_tokens")}
    return _dict(metadata.get("additional_usage_values")) | counts if counts["prompt_tokens"] else None


def _provider_id(name: str) -> str:
    """LiteLLM wraps a response's id with its route, in base64."""
    with suppress(ValueError):
        route, _, own = b64decode(name.removeprefix("resp_") + "==").decode().partition(";response_id:")
        if route.startswith("litellm:") and own:
            return own
    return name


def _object(row: Row, name: str) -> Json:
    return whole(body_of(row.get(name, Raw(b"{}"))) or {})


def _dict(value: Any) -> Json:
    return value if isinstance(value, dict) else {}

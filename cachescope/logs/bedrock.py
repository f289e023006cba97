"""Bedrock's model invocation logs, from S3 or CloudWatch."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote

import msgspec
from msgspec import Raw, Struct, field
from msgspec.structs import replace

from cachescope.logs.call import NOT_A_CALL, NULL, Call, Row, body_of, failure, usage_only
from cachescope.logs.headers import flatten
from cachescope.logs.storage import whole
from cachescope.logs.times import moment
from cachescope.model.body import Json, decode, encode, parse

ATTACHMENT = re.compile(r"[\w-]+_(input|output)\.json(\.gz)?")
"""The name of a large body, which S3 delivery puts in `data/` beside the log."""

_COUNTS = {
    "input_tokens": "inputTokenCount",
    "cache_read_input_tokens": "cacheReadInputTokenCount",
    "cache_creation_input_tokens": "cacheWriteInputTokenCount",
    "output_tokens": "outputTokenCount",
}


class _Input(Struct, rename="camel"):
    input_body_json: Raw = NULL
    input_body_s3_path: str | None = None
    input_token_count: int | None = None
    cache_read_input_token_count: int | None = None
    cache_write_input_token_count: int | None = None


class _Output(Struct, rename="camel"):
    output_body_json: Raw = NULL
    output_body_s3_path: str | None = None
    output_token_count: int | None = None


class _Invocation(Struct, rename="camel"):
    model_id: str
    timestamp: str | float | None = None
    region: str = "us-east-1"
    inference_region: str | None = None
    operation: str = ""
    error_code: str | None = None
    identity: dict[str, Any] | None = None
    request_metadata: dict[str, str] | None = None
    input: _Input = field(default_factory=_Input)
    output: _Output = field(default_factory=_Output)


_decoder = msgspec.json.Decoder(_Invocation, strict=False)


def recognises(row: Row) -> bool:
    return row.get("schemaType") == Raw(b'"ModelInvocationLog"')


def calls(data: bytes, row: Row, path: Path) -> Iterator[Call]:
    logged = decode(data, _decoder)
    if "embed" in logged.model_id or not logged.operation.startswith(("Invoke", "Converse")):
        raise ValueError(NOT_A_CALL)
    sent, answer = logged.input, logged.output
    request = body_of(_attached(path, sent.input_body_s3_path) or sent.input_body_json)
    response = _attached(path, answer.output_body_s3_path) or answer.output_body_json
    counts = msgspec.to_builtins(replace(sent, input_body_json=None)) | {"outputTokenCount": answer.output_token_count}
    has_usage = b'"usage"' in bytes(response)
    # Amazon's own models speak Converse whichever operation calls them.
    converse = logged.operation.startswith("Converse") or "nova" in logged.model_id
    if logged.error_code:
        response = failure(logged.error_code) if request else usage_only({}, error=logged.error_code)
    elif not has_usage:
        response = _converse_usage(counts) if converse else usage_only(_usage(counts))
    if request and "messages" not in request:
        request = None
    url = f"https://bedrock-runtime.{logged.region}.amazonaws.com/model/{quote(logged.model_id, safe='')}"
    tags = {"inference_region": logged.inference_region, "identity": (logged.identity or {}).get("arn")}
    yield Call(
        request=request,
        response=response,
        url=f"{url}/{'converse' if converse else 'invoke'}",
        started_at=moment(logged.timestamp),
        tags={name: str(value) for name, value in tags.items() if value} | (logged.request_metadata or {}),
    )


def _attached(log: Path, address: str | None) -> bytes | None:
    name = (address or "").rpartition("/")[2]
    for file in (log.parent / "data" / name, log.parent / "data" / name.removesuffix(".gz")):
        if ATTACHMENT.fullmatch(name) and file.is_file():
            return whole(file)
    return None


def _usage(counts: Json) -> Json:
    return {ours: counts.get(theirs) for ours, theirs in _COUNTS.items()}


def _converse_usage(counts: Json) -> bytes:
    return encode({"usage": {name.replace("TokenCount", "Tokens"): counts.get(name) for name in _COUNTS.values()}})


def text_completion(call: Call) -> Call:
    """Of a call to one of Bedrock's older `prompt` APIs, only the counts are kept. Any other call is left as it is."""
    if not call.request or "prompt" not in call.request or not re.search(r"/model/.+/invoke", call.url):
        return call
    headers = flatten(call.response_headers)
    stated = {f"{side}TokenCount": headers.get(f"x-amzn-bedrock-{side}-token-count") for side in ("input", "output")}
    counts: Any = {name: int(value) for name, value in stated.items() if value}
    match parse(call.response or NULL):
        case [*_, {"amazon-bedrock-invocationMetrics": dict(metrics)}]:
            counts = metrics
    return replace(call, request=None, response=usage_only(_usage(counts))) if counts else call

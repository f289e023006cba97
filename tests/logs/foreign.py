"""Native lines of Anthropic traffic, saved again as other tools would have saved them."""

import base64
import gzip
import hashlib
import json
import sqlite3
import struct
import zlib
from contextlib import closing
from datetime import UTC, datetime

import yaml
import zstandard

from cachescope.apis import anthropic
from cachescope.apis.stream import read_response


def epoch(line):
    return datetime.fromisoformat(line["started_at"]).timestamp()


def iso(seconds):
    return datetime.fromtimestamp(seconds, UTC).isoformat()


def text(body):
    return body if isinstance(body, str) else json.dumps(body)


def message(line):
    return read_response(anthropic, json.dumps(line["response"]["body"]).encode())


def jsonl(path, rows):
    with path.open("w") as file:
        file.writelines(json.dumps(row) + "\n" for row in rows)
    return path


def document(path, opening, rows, closing, indent=None):
    with path.open("w") as file:
        file.write(opening)
        for index, row in enumerate(rows):
            file.write(("," if index else "") + ("\n" if indent else "") + json.dumps(row, indent=indent))
        file.write(closing)
    return path


def frame(kind, payload, header=b":event-type"):
    """One frame of Bedrock's event stream."""
    headers = bytes([len(header)]) + header + b"\x07" + struct.pack(">H", len(kind)) + kind.encode()
    body = json.dumps(payload).encode()
    prelude = struct.pack(">II", len(headers) + len(body) + 16, len(headers))
    data = prelude + struct.pack(">I", zlib.crc32(prelude)) + headers + body
    return data + struct.pack(">I", zlib.crc32(data))


def chunk(event):
    return frame("chunk", {"bytes": base64.b64encode(json.dumps(event).encode()).decode()})


def gzipped(lines, path):
    path.write_bytes(gzip.compress(jsonl(path, lines).read_bytes(), 1))
    return path


def zstd(lines, path):
    path.write_bytes(zstandard.compress(jsonl(path, lines).read_bytes()))
    return path


def homemade(lines, path):
    rows = ({"ts": epoch(x), "request": x["request"]["body"], "response": x["response"]["body"]} for x in lines)
    return jsonl(path, rows)


def har_entry(line):
    request, response = line["request"], line["response"]
    return {
        "startedDateTime": line["started_at"],
        "time": 900,
        "request": {
            "method": "POST",
            "url": request["url"],
            "headers": [{"name": name, "value": value} for name, value in request.get("headers", {}).items()],
            "postData": {"mimeType": "application/json", "text": text(request["body"])},
        },
        "response": {"status": response["status"], "headers": [], "content": {"text": text(response["body"])}},
        "timings": {"blocked": -1, "send": 10, "wait": 490, "receive": 400},
    }


def har(lines, path, entry=har_entry):
    return document(path, '{"log": {"version": "1.2", "pages": [], "entries": [', map(entry, lines), "]}}", 2)


def interaction(line):
    request, response = line["request"], line["response"]
    date = f"{datetime.fromisoformat(line['started_at']):%a, %d %b %Y %H:%M:%S} GMT"
    return {
        "request": {"body": text(request["body"]), "headers": {}, "method": "POST", "uri": request["url"]},
        "response": {
            "body": {"string": gzip.compress(text(response["body"]).encode())},
            "headers": {"Content-Encoding": ["gzip"], "Date": [date]},
            "status": {"code": response["status"], "message": "OK"},
        },
    }


def cassette(lines, path, each=interaction):
    with path.open("w") as file:
        file.write("interactions:\n")
        file.writelines(yaml.dump([each(line)], Dumper=yaml.CSafeDumper) for line in lines)
        file.write("version: 1\n")
    return path


def claude_trace(lines, path):
    def pair(line):
        body = line["response"]["body"]
        response = {"timestamp": epoch(line) + 0.5, "status_code": 200, "headers": {}}
        return {
            "request": line["request"] | {"timestamp": epoch(line)},
            "response": response | {"body_raw" if isinstance(body, str) else "body": body},
            "logged_at": iso(epoch(line) + 1),
        }

    return jsonl(path, map(pair, lines))


def tap_record(line):
    request = line["request"]
    return {
        "timestamp": iso(epoch(line) + 2),
        "turn": 1,
        "duration_ms": 2000,
        "request": {
            "method": "POST",
            "path": "/v1/messages",
            "headers": request.get("headers"),
            "body": request["body"],
        },
        "response": {"status": 200, "headers": {}, "body": message(line)},
        "upstream_base_url": "https://api.anthropic.com",
    }


def claude_tap(lines, path):
    return jsonl(path, map(tap_record, lines))


def _compact(line, blobs):
    def reference(value):
        name = "sha256:" + hashlib.sha256(json.dumps(value).encode()).hexdigest()
        blobs.setdefault(name, value)
        return {"__claude_tap_blob_ref__": {"version": 1, "kind": "json", "hash": name, "bytes": 1}}

    record = tap_record(line)
    body = record["request"]["body"]
    messages = [reference(each) if len(json.dumps(each)) >= 512 else each for each in body["messages"]]
    record["request"]["body"] = body | {"tools": reference(body["tools"]), "messages": messages}
    return {"__claude_tap_compact_record__": {"version": 1, "refs": []}, "record": record}


def tap_export(lines, path):
    blobs = {}
    document(
        path, '{"__claude_tap_compact_trace__":{"version":1},"records":[', (_compact(x, blobs) for x in lines), "]"
    )
    with path.open("a") as file:
        file.write(f',"blobs":{json.dumps({name: {"kind": "json", "payload": x} for name, x in blobs.items()})}}}')
    return path


def tap_database(lines, path):
    blobs = {}
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript("""PRAGMA journal_mode = WAL;
            CREATE TABLE records (session_id, record_index, payload_json, PRIMARY KEY (session_id, record_index));
            CREATE TABLE record_blobs (session_id, hash, payload_json, PRIMARY KEY (session_id, hash))""")
        rows = ((index, json.dumps(_compact(line, blobs))) for index, line in enumerate(lines))
        database.executemany("INSERT INTO records VALUES ('s', ?, ?)", rows)
        database.executemany(
            "INSERT INTO record_blobs VALUES ('s', ?, ?)", ((k, json.dumps(v)) for k, v in blobs.items())
        )
    return path


def litellm_payload(line):
    body, answer = line["request"]["body"], message(line)
    usage = answer["usage"]
    read, written = usage["cache_read_input_tokens"], usage["cache_creation_input_tokens"]
    counts = {
        "prompt_tokens": usage["input_tokens"] + read + written,
        "completion_tokens": usage["output_tokens"],
        "prompt_tokens_details": {"cached_tokens": read, "cache_creation_tokens": written},
    }
    return {
        "call_type": "anthropic_messages",
        "cache_hit": None,
        "status": "success",
        "startTime": epoch(line),
        "endTime": epoch(line) + 1,
        "model": body["model"],
        "metadata": {"user_api_key_alias": "support"},
        "api_base": line["request"]["url"],
        "messages": [{"role": "system", "content": body["system"]}, *body["messages"]],
        "response": {"id": answer.get("id"), "choices": [{"message": {"content": "ok"}}], "usage": counts},
        "model_parameters": {"tools": body["tools"]},
    }


def litellm(lines, path):
    return jsonl(path, map(litellm_payload, lines))


def invocation(line):
    body, answer = dict(line["request"]["body"]), message(line)
    usage = answer["usage"]
    return {
        "schemaType": "ModelInvocationLog",
        "timestamp": line["started_at"],
        "region": "us-east-1",
        "operation": "InvokeModel",
        "modelId": f"arn:aws:bedrock:us-east-1:111111111111:inference-profile/global.anthropic.{body.pop('model')}",
        "input": {
            "inputBodyJson": body | {"anthropic_version": "bedrock-2023-05-31"},
            "inputTokenCount": usage["input_tokens"],
            "cacheReadInputTokenCount": usage["cache_read_input_tokens"],
            "cacheWriteInputTokenCount": usage["cache_creation_input_tokens"],
        },
        "output": {"outputBodyJson": answer, "outputTokenCount": usage["output_tokens"]},
    }


def bedrock(lines, path):
    return jsonl(path, map(invocation, lines))


def raw_bodies(lines, path):
    def save(number, line):
        names = (
            f"{hashlib.sha256(bytes(str(number), 'ascii')).hexdigest()[:8]}.request.json",
            f"req_{number}.response.json",
        )
        for name, body in zip(names, (line["request"]["body"], message(line)), strict=True):
            (path / name).write_text(json.dumps(body))
        return {"timestamp": line["started_at"], "request_file": names[0], "response_file": names[1]}

    path.mkdir()
    jsonl(path / "index.jsonl", (save(*each) for each in enumerate(lines)))
    return path


WRITERS = {
    "native": lambda lines, path: jsonl(path, lines),
    "gzip": gzipped,
    "zstd": zstd,
    "array": lambda lines, path: document(path, "[", lines, "]"),
    "homemade": homemade,
    "har": har,
    "cassette": cassette,
    "claude-trace": claude_trace,
    "claude-tap": claude_tap,
    "claude-tap-export": tap_export,
    "claude-tap-sqlite": tap_database,
    "litellm": litellm,
    "bedrock": bedrock,
    "raw-bodies": raw_bodies,
}
"""Each takes native lines and a path, and returns the path."""

START = datetime(2026, 12, 16, 9, tzinfo=UTC).timestamp()


def claude_row(kind, at, session="session-1", **fields):
    common = {"parentUuid": None, "isSidechain": False, "cwd": "/app", "sessionId": session, "version": "2.1.200"}
    return common | {"type": kind, "uuid": f"{kind}-{at}", "timestamp": iso(START + at)} | fields


def claude_answer(name, at, read, written, *, output=50, ttl="5m", model="claude-sonnet-4-6", reason=None, **fields):
    usage = {
        "input_tokens": 3,
        "cache_creation_input_tokens": written,
        "cache_read_input_tokens": read,
        "output_tokens": output,
        "cache_creation": {f"ephemeral_{ttl}_input_tokens": written},
    }
    answer = {"id": f"msg_{name:0>24}", "type": "message", "role": "assistant", "model": model, "usage": usage}
    answer["content"] = fields.pop("content", [{"type": "text", "text": "ok"}])
    answer["diagnostics"] = reason and {"cache_miss_reason": {"type": reason}}
    return claude_row("assistant", at, message=answer, **fields)


def codex_row(kind, at, **payload):
    return {"timestamp": iso(START + at), "type": kind, "payload": payload}


def codex_count(at, total, prompt, cached):
    last = {"input_tokens": prompt, "cached_input_tokens": cached, "output_tokens": 40}
    info = {"total_token_usage": {"input_tokens": total}, "last_token_usage": last}
    return codex_row("event_msg", at, type="token_count", info=info)

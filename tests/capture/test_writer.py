import json
import os
import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cachescope.engine.timeline import analyze_records
from cachescope.logs import native
from cachescope.logs.secrets import user_salt
from cachescope.logs.writer import Call, LogWriter, line
from tests.capture.rig import BODY, PROMPT

SECRET = "PLANTED"  # too short to be found by its echo, so each place must be known for itself
MCP = {"type": "mcp", "authorization": SECRET, "headers": {"X-Own": SECRET}, "server_url": f"https://m/?k={SECRET}"}


def logged(body=PROMPT, url="https://api.anthropic.com/v1/messages", salt=b"salt", **fields):
    return line(Call(url=url, body=json.dumps(body).encode(), **fields), salt).decode()


@pytest.mark.parametrize(
    "fields",
    [
        {
            "mcp_servers": [
                {"type": "url", "url": f"https://me:{SECRET}@m/sse?t={SECRET}", "authorization_token": SECRET}
            ]
        },
        {"fallback_credit_token": SECRET},
        {"fallback_credit_token": {"token": SECRET, "mode": "strict"}},
        {"resumption": {"type": "enabled", "token": SECRET}},
        {"cache_salt": SECRET},
        {"api_key": SECRET, "extra_headers": {"x": SECRET}},
        {"tools": [MCP]},
        {"input": [{"type": "additional_tools", "tools": [MCP]}]},
        {"tools": [{"type": "mcp_server", "url": f"https://m/?k={SECRET}"}]},
        {"tools": [{"mcpServers": [{"streamableHttpTransport": {"headers": {"Authorization": SECRET}}}]}]},
        {"data_sources": [{"parameters": {"authentication": {"type": "api_key", "key": SECRET}}}]},
    ],
)
def test_secrets_in_requests(fields):
    text = logged(PROMPT | fields)
    assert SECRET not in text
    body = json.loads(text)["request"]["body"]
    assert (list(body), body["messages"]) == (list(PROMPT | fields), PROMPT["messages"])


@pytest.mark.parametrize("form", ["{}", "[{}]", "event: x\r\ndata: {}\r\n\r\ndata: [DONE]\n\n"])
def test_secrets_in_responses_wherever_they_are_cut(form):
    event = {"response": {"tools": [MCP]}, "stop_details": {"resumption": {"token": SECRET}}, "usage": 5}
    whole = form.format(json.dumps(event)).encode()
    for end in range(len(whole) + 1):
        text = logged(status=200, response_body=whole[:end])
        assert SECRET not in text
    assert "usage" in text


def test_headers_and_urls():
    secret = dict.fromkeys(["X-Api-Key", "Authorization", "Cookie", "X-Never-Heard-Of", "x-codex-turn-state"], SECRET)
    readable = dict.fromkeys(
        ["content-type", "anthropic-version", "anthropic-beta", "request-id", "x-claude-code-session-id"], "plain"
    )
    url = f"https://me:{SECRET}@host/v1/messages?alt=sse&key={SECRET}&{SECRET}"
    text = logged(url=url, headers=secret | readable, status=200, response_headers=secret | readable)
    assert SECRET not in text
    request, response = (json.loads(text)[side] for side in ("request", "response"))
    assert request["headers"].items() >= readable.items() <= response["headers"].items()
    assert f"@host/v1/messages?alt=sse&key={request['headers']['x-api-key']}&" in request["url"]


def test_a_key_that_is_quoted_in_a_prompt_or_an_error():
    key = "sk-proj-0123456789abcdef"
    error = json.dumps({"error": f"Incorrect API key: {key}"}).encode()
    text = logged(
        PROMPT | {"system": f"KEY={key}"}, headers={"Authorization": f"Bearer {key}"}, status=401, response_body=error
    )
    assert key not in text
    assert json.loads(logged(headers={"x-api-key": "Hello"}))["request"]["body"] == PROMPT


def test_a_cookie_s_domain_is_no_key():
    cookie = {"set-cookie": "bm=0123456789abcdef; Domain=api.anthropic.com"}
    assert "https://api.anthropic.com/v1/messages" in logged(status=200, response_headers=cookie)


def test_prompts_that_only_mention_secrets_stay_as_they_were():
    schema = {"type": "object", "properties": {"headers": {"type": "object", "description": "HTTP"}, "api_key": {}}}
    use = {"type": "tool_use", "input": {"headers": {"Accept": "*/*"}, "authorization": "manager"}}
    body = PROMPT | {
        "tools": [{"input_schema": schema}, {"function": {"parameters": schema}}],
        "messages": [{"role": "assistant", "content": [use, {"type": "text", "text": '{"api_key": "yours"}'}]}],
        "metadata": {"user_id": "u1"},
    }
    assert json.dumps(json.loads(logged(body))["request"]["body"]) == json.dumps(body)


def scope(credential, salt=b"salt", url="https://api.anthropic.com/v1/messages"):
    text = logged(url=url, headers={"Authorization": credential}, salt=salt)
    return analyze_records([native.record(text.encode(), "log", 1)]).requests[0].digest.scope


def test_equal_keys_stay_equal_under_one_salt():
    assert scope("Bearer one") == scope("Bearer one") != scope("Bearer two")
    assert scope("Bearer one") != scope("Bearer one", b"another")


@pytest.mark.parametrize("start", ["AWS4-HMAC-SHA256 Signature=", "Bearer eyJ", "Bearer ya29.", "Bearer sk-ant-oat01-"])
def test_signatures_and_rotating_tokens_are_no_scope(start):
    assert scope(f"{start}one") == scope(f"{start}two")


def test_the_salt_lasts_is_private_and_can_be_set(monkeypatch):
    assert user_salt() == user_salt() != b""
    (file,) = (path for path in Path.home().rglob("*") if path.is_file())
    assert file.stat().st_mode & 0o777 == 0o600
    monkeypatch.setenv("CACHESCOPE_SALT", "replicas")
    assert user_salt() == b"replicas"


JSON = st.recursive(
    st.none() | st.integers() | st.text(st.characters()),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(["a", "url", "token", "input", "\n"]), inner),
)


@given(JSON, st.binary() | JSON.map(lambda value: json.dumps(value, indent=1).encode()))
def test_any_exchange_is_one_line_with_its_body_intact(value, response):
    body = json.dumps({"z": value, "a": 1}, indent="\r\n").encode()
    written = line(Call(url="", body=body, headers={"user-agent": "\udcff"}, status=200, response_body=response), b"s")
    assert written.splitlines(keepends=True) == [written]
    assert json.dumps(json.loads(written)["request"]["body"]) == json.dumps(json.loads(body))
    native.record(written, "log", 1)


@pytest.mark.parametrize("existing", [False, True])
def test_logs_are_private_and_git_ignores_them_alone(tmp_path, existing):
    subprocess.run(["git", "init", "--quiet"], cwd=tmp_path, check=True)
    if existing:
        (tmp_path / "logs").mkdir()
        (tmp_path / "logs" / "mine.txt").touch()
    mask = os.umask(0)
    try:
        writer = LogWriter(tmp_path / "logs")
        writer.write(BODY + b"\n")
    finally:
        os.umask(mask)
    assert writer.path.stat().st_mode & 0o777 == 0o600
    seen = subprocess.check_output(["git", "ls-files", "--others", "--exclude-standard"], cwd=tmp_path, text=True)
    assert seen.split() == ["logs/mine.txt"] * existing


def test_a_torn_line_costs_only_itself(tmp_path):
    (file := tmp_path / "a.jsonl").write_bytes(b'{"whole":1}\n{"to')
    LogWriter(file).write(b"{}\n")
    assert file.read_bytes() == b'{"whole":1}\n{"to\n{}\n'


def test_files_roll_and_the_allowance_stops_writing_until_there_is_room(tmp_path):
    (older := tmp_path / "older.jsonl").write_bytes(b"x" * 50)
    writer = LogWriter(tmp_path, max_bytes=100, roll_bytes=20)
    for _ in range(5):
        writer.write(b"123456789\n")
    with pytest.raises(OSError, match="limit of 100 bytes"):
        writer.write(b"123456789\n")
    assert [file.stat().st_size for file in (older, *writer.files)] == [50, 20, 20, 10]
    older.unlink()
    writer.write(b"123456789\n")
    assert writer.files[-1].stat().st_size == 20


def test_a_folder_that_is_deleted_comes_back(tmp_path):
    writer = LogWriter(tmp_path / "logs")
    writer.write(b"1\n")
    (tmp_path / "logs").rename(tmp_path / "gone")
    writer.write(b"2\n")
    assert (writer.path.read_text(), (tmp_path / "logs" / ".gitignore").exists()) == ("2\n", True)

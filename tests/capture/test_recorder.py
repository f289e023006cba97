import asyncio
import base64
import gzip
import json
import struct
import sys
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import anthropic
import httpx2
import openai
import pytest
from google import genai

from cachescope import LogError, analyze
from cachescope.capture.recorder import record
from tests.capture.rig import ANSWER, PROMPT, lines

KEY = "sk-planted-0123456789abcdef"
RULES = "Answer politely and briefly. " * 400
AWS = {"aws_access_key": "AKIADUMMYDUMMYDUMMY0", "aws_secret_key": KEY, "aws_region": "us-east-1"}
CLIENTS = {
    "anthropic": lambda flavour, url: getattr(anthropic, f"{flavour}Anthropic")(base_url=url, api_key=KEY),
    "vertex": lambda flavour, url: getattr(anthropic, f"{flavour}AnthropicVertex")(
        base_url=f"{url}/v1", access_token=KEY, project_id="shop", region="global"
    ),
    "openai": lambda flavour, url: getattr(openai, f"{flavour}OpenAI")(base_url=f"{url}/v1", api_key=KEY),
    "azure": lambda flavour, url: getattr(openai, f"{flavour}AzureOpenAI")(
        azure_endpoint=url, api_key=KEY, api_version="2026-01-01"
    ),
    "openai-bedrock": lambda flavour, url: getattr(openai, f"{flavour}BedrockOpenAI")(
        base_url=f"{url}/v1", api_key=KEY, aws_region="us-east-1"
    ),
}


def here(offset=0):
    return f"{Path(__file__).name}:{sys._getframe(1).f_lineno + offset}"


def endpoint(client):
    if hasattr(client, "messages"):
        return client.messages.create, PROMPT
    return client.responses.create, {"model": "gpt-5-mini", "input": "Hello"}


@pytest.fixture
def log(tmp_path):
    return tmp_path / "calls.jsonl"


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("name", CLIENTS)
def test_sync_clients(log, sandbox, name, stream):
    create, arguments = endpoint(CLIENTS[name]("", sandbox))
    create(**arguments)
    with record(log, tags={"build": 7}):
        reply, place = create(**arguments, stream=stream), here()
        assert list(reply)
    create(**arguments)
    (verdict,) = analyze([log]).requests
    assert verdict.usage.input > 0 < verdict.usage.output
    assert verdict.exchange.caller.endswith(place)
    assert verdict.exchange.tags == {"build": "7"}
    assert KEY not in log.read_text()


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("name", CLIENTS)
async def test_async_clients(log, sandbox, name, stream):
    async with CLIENTS[name]("Async", sandbox) as client:
        create, arguments = endpoint(client)
        with record(log):
            reply, place = await create(**arguments, stream=stream), here()
            assert [event async for event in reply] if stream else reply
    (verdict,) = analyze([log]).requests
    assert verdict.usage.input > 0 < verdict.usage.output
    assert verdict.exchange.caller.endswith(place)


def frame(event):
    pairs = {b":message-type": b"event", b":event-type": b"chunk"}.items()
    headers = b"".join(bytes([len(name)]) + name + b"\x07" + len(value).to_bytes(2) + value for name, value in pairs)
    payload = json.dumps({"bytes": base64.b64encode(json.dumps(event).encode()).decode()}).encode()
    data = struct.pack(">II", 16 + len(headers) + len(payload), len(headers))
    data += zlib.crc32(data).to_bytes(4) + headers + payload
    return data + zlib.crc32(data).to_bytes(4)


async def test_bedrock_streams_are_decoded_and_signatures_are_no_scope(log, upstream):
    events = [{"type": "message_start", "message": ANSWER}, {"type": "message_stop"}]
    binary = [("Content-Type", "application/vnd.amazon.eventstream")]
    upstream.script = lambda call: call.reply(b"".join(map(frame, events)), headers=binary)
    options = AWS | {"aws_session_token": "session-token-0123456789", "base_url": upstream.url}
    with record(log):
        assert len(list(anthropic.AnthropicBedrock(**options).messages.create(**PROMPT, stream=True))) == 2
        async with anthropic.AsyncAnthropicBedrock(**options) as client:
            assert len([event async for event in await client.messages.create(**PROMPT, stream=True)]) == 2
    for line in lines(log):
        assert line["response"]["body"] == events
        assert line["request"]["headers"]["authorization"].startswith("redacted:rotating:")
    assert upstream.seen[0].headers["Authorization"].startswith("AWS4-")
    assert "AKIA" not in log.read_text()
    assert "session-token" not in log.read_text()
    verdicts = analyze([log]).requests
    assert [(verdict.usage.input, "credential" in verdict.digest.scope) for verdict in verdicts] == [(9, False)] * 2


def test_gemini(log, sandbox):
    with record(log), genai.Client(api_key=KEY, http_options={"base_url": sandbox}) as client:
        place, _ = here(), client.models.generate_content(model="gemini-3.5-flash", contents="Hello")
    assert analyze([log]).requests[0].exchange.caller.endswith(place)


def test_findings_show_the_line_that_made_the_calls(cachescope, log, sandbox):
    client = anthropic.Anthropic(base_url=sandbox, api_key=KEY)
    with record(log):
        for second in range(3):
            system = [
                {"type": "text", "text": f"It is 14:00:0{second}. {RULES}", "cache_control": {"type": "ephemeral"}}
            ]
            with client.messages.stream(**PROMPT, system=system) as events:
                place, _ = here(-1), events.get_final_message()
    report = cachescope("report", log).stdout
    assert "volatile-value" in report
    assert place in report


def test_retries_errors_and_compressed_answers(log, upstream):
    packed = [("Content-Encoding", "gzip"), ("Content-Type", "application/json")]
    answers = [(b"{}", 529, [("retry-after-ms", "1")]), (gzip.compress(json.dumps(ANSWER).encode()), 200, packed)]
    upstream.script = lambda call: call.reply(*answers.pop(0)) if answers else setattr(call, "close_connection", True)
    client = anthropic.Anthropic(base_url=upstream.url, api_key=KEY)
    with record(log):
        assert client.messages.create(**PROMPT).usage.input_tokens == 9
        with pytest.raises(anthropic.APIConnectionError):
            client.with_options(max_retries=0).messages.create(**PROMPT)
    busy, answered, dropped = lines(log)
    assert (busy["response"]["status"], answered["response"]["body"], dropped["response"]) == (529, ANSWER, None)


def test_a_mock_transport_and_calls_that_are_not_the_sdks(log):
    mock = httpx2.Client(transport=httpx2.MockTransport(lambda _: httpx2.Response(200, json=ANSWER)))
    send = httpx2.Client._send_single_request
    with record(log):
        anthropic.Anthropic(base_url="http://mock.invalid", api_key=KEY, http_client=mock).messages.create(**PROMPT)
        mock.post("http://mock.invalid/chat/messages", json=PROMPT)
    assert [line["response"]["body"] for line in lines(log)] == [ANSWER]
    assert httpx2.Client._send_single_request is send


def test_a_stream_that_is_left_open_is_logged_and_still_works(log, sandbox):
    with record(log):
        events = anthropic.Anthropic(base_url=sandbox, api_key=KEY).messages.create(**PROMPT, stream=True)
        next(events)
    assert "message_start" in lines(log)[0]["response"]["body"]
    assert list(events)[-1].type == "message_stop"
    assert len(lines(log)) == 1


def test_threads_are_recorded(log, upstream):
    client = anthropic.Anthropic(base_url=upstream.url, api_key=KEY)
    with record(log), ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: client.messages.create(**PROMPT), range(40)))
    assert len(lines(log)) == 40


async def test_tasks_keep_their_own_recordings_within_an_outer_one(tmp_path, log, upstream):
    together = asyncio.Barrier(2)

    async def task(client, name):
        with record(tmp_path / f"{name}.jsonl"):
            await together.wait()
            await client.messages.create(**PROMPT, system=name)
            await together.wait()

    with record(log):
        async with anthropic.AsyncAnthropic(base_url=upstream.url, api_key=KEY) as client:
            await asyncio.gather(task(client, "a"), task(client, "b"))
    systems = [
        sorted(line["request"]["body"]["system"] for line in lines(file)) for file in sorted(tmp_path.glob("*.jsonl"))
    ]
    assert systems == [["a"], ["b"], ["a", "b"]]


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk_fails_no_call(capsys, upstream):
    with record("/dev/full"):
        assert anthropic.Anthropic(base_url=upstream.url, api_key=KEY).messages.create(**PROMPT).role == "assistant"
    assert "No space left" in capsys.readouterr().err


def test_a_place_that_cannot_be_written_is_an_error_at_once(log):
    log.touch()
    with pytest.raises(LogError, match=r"calls\.jsonl"), record(log / "below" / "a.jsonl"):
        pass

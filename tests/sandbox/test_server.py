"""The sandbox as the official SDKs see it."""

import json
import signal
import subprocess
import sys
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import anthropic
import openai
import pytest
from google import genai
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from cachescope.sandbox import SIMULATED
from cachescope.sandbox.answers import TEXT
from cachescope.sandbox.provider import Sandbox
from cachescope.sandbox.server import serving

MANUAL = "Answer from the manual, and cite the page. " * 600
SYSTEM = [{"type": "text", "text": MANUAL, "cache_control": {"type": "ephemeral"}}]
ASK = [{"role": "user", "content": "Hello"}]
CLAUDE = {"model": "claude-sonnet-4-6", "max_tokens": 50, "system": SYSTEM, "messages": ASK}


@pytest.fixture
def sandbox():
    return Sandbox()


@pytest.fixture
def url(sandbox):
    with serving(sandbox) as url:
        yield url


@pytest.fixture
def claude(url):
    with anthropic.Anthropic(base_url=url, api_key="dummy", max_retries=0) as client:
        yield client


@pytest.fixture
def gpt(url):
    with openai.OpenAI(base_url=f"{url}/v1", api_key="dummy", max_retries=0) as client:
        yield client


def test_messages_write_then_read_then_expire(claude, sandbox):
    raw = claude.messages.with_raw_response.create(**CLAUDE)
    written = raw.parse().usage.cache_creation_input_tokens
    assert raw.headers[SIMULATED] and written > 5000
    with claude.messages.stream(**CLAUDE) as stream:
        message = stream.get_final_message()
    assert message.content[0].text == TEXT
    assert (message.usage.cache_read_input_tokens, message.usage.cache_creation_input_tokens) == (written, 0)
    sandbox.skip(301)
    assert claude.messages.create(**CLAUDE).usage.cache_read_input_tokens == 0


def test_counting_tokens_leaves_the_cache_cold(claude):
    counted = claude.messages.count_tokens(model=CLAUDE["model"], system=SYSTEM, messages=ASK).input_tokens
    usage = claude.messages.create(**CLAUDE).usage
    assert counted == usage.input_tokens + usage.cache_creation_input_tokens


def test_an_invalid_marker_is_the_sdks_bad_request(claude):
    with pytest.raises(anthropic.BadRequestError, match="maximum of 4 blocks with cache_control"):
        claude.messages.create(**CLAUDE | {"system": SYSTEM * 5})


def test_chat_reports_usage_in_a_stream_only_when_asked(gpt):
    request = {"model": "gpt-4o", "messages": [{"role": "system", "content": MANUAL}, *ASK]}
    assert gpt.chat.completions.create(**request).usage.prompt_tokens_details.cached_tokens == 0
    assert not any(chunk.usage for chunk in gpt.chat.completions.create(**request, stream=True))
    with gpt.chat.completions.stream(**request, stream_options={"include_usage": True}) as stream:
        completion = stream.get_final_completion()
    read = completion.usage.prompt_tokens_details.cached_tokens
    assert completion.choices[0].message.content == TEXT
    assert read > 5000 and read % 128 == 0


def test_responses_continue_a_stored_response(gpt):
    first = gpt.responses.create(model="gpt-5.6-sol", input=MANUAL)
    with gpt.responses.stream(model="gpt-5.6-sol", input="Go on", previous_response_id=first.id) as stream:
        second = stream.get_final_response()
    assert second.output_text == TEXT
    assert second.usage.input_tokens_details.cached_tokens == first.usage.input_tokens


def test_gemini_implicit_and_explicit_caches(url):
    client = genai.Client(api_key="dummy", http_options={"base_url": url})
    model = "gemini-3.5-flash"
    assert client.models.generate_content(model=model, contents=MANUAL).text == TEXT
    *_, last = client.models.generate_content_stream(model=model, contents=MANUAL)
    assert last.usage_metadata.cached_content_token_count > 5000
    cache = client.caches.create(model=model, config={"contents": "Another book. " * 2000, "ttl": "600s"})
    answer = client.models.generate_content(model=model, contents="Hi", config={"cached_content": cache.name})
    assert answer.usage_metadata.cached_content_token_count == cache.usage_metadata.total_token_count


def test_calls_that_start_before_the_first_token_all_write(claude, sandbox):
    sandbox.clock, sandbox.latency = lambda: 1e9, 0.01
    with ThreadPoolExecutor(3) as pool:
        answers = list(pool.map(lambda _: claude.messages.create(**CLAUDE), range(3)))
    assert [answer.usage.cache_read_input_tokens for answer in answers] == [0, 0, 0]


@pytest.mark.parametrize("body", [b"", b"{", b"[]", b'{"messages": 3}', b'{"model": 1, "messages": [4]}', b"\xff"])
@pytest.mark.parametrize("path", ["/v1/messages", "/v1/chat/completions", "/v1/messages/count_tokens"])
def test_a_broken_body_is_a_400(url, path, body):
    with pytest.raises(urllib.error.HTTPError) as caught:
        urllib.request.urlopen(url + path, body)
    with caught.value as response:
        assert response.status == 400 and json.load(response)["error"]["message"]


def test_a_websocket_is_declined_with_the_status_that_makes_codex_fall_back(url):
    with pytest.raises(InvalidStatus, match="426"):
        connect(f"{url.replace('http', 'ws')}/v1/responses")


def test_the_command_serves_until_interrupted(cachescope):
    command = [sys.executable, "-m", "cachescope", "sandbox", "--port", "0", "--latency", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = server.stdout.readline().split()[1].partition("=")[2]
            urllib.request.urlopen(f"{url}/v1/messages", json.dumps(CLAUDE).encode()).close()
            taken = cachescope("sandbox", "--port", url.rpartition(":")[2])
        finally:
            server.send_signal(signal.SIGINT)
        told = server.communicate(timeout=60)[1]
    assert server.returncode == 0 and "/v1/messages  read       0" in told and "Traceback" not in told
    assert taken.returncode == 2 and "already in use" in taken.stderr

"""The real SDKs through the proxy, with every byte kept on both sides of it."""

import json
import socket
import threading
from contextlib import contextmanager, suppress

import anthropic
import openai
import pytest
import websockets
import websockets.sync.client
import websockets.sync.server
from google import genai

from cachescope import analyze
from tests.capture.rig import PATIENCE, Tap, until

KEY = "sk-planted-0123456789abcdef"
TEXT = "Grüße, 日本語 and \U0001f600. " * 400
MESSAGES = [{"role": "user", "content": TEXT}]


def claude(url, stream):
    with anthropic.Anthropic(base_url=url, api_key=KEY) as client:
        if not stream:
            return client.messages.create(model="claude-sonnet-4-6", max_tokens=9, messages=MESSAGES).usage.input_tokens
        with client.messages.stream(model="claude-sonnet-4-6", max_tokens=9, messages=MESSAGES) as events:
            return events.get_final_message().usage.input_tokens


def chat(url, stream):
    with openai.OpenAI(base_url=f"{url}/v1", api_key=KEY) as client:
        options = {"stream": True, "stream_options": {"include_usage": True}} if stream else {}
        reply = client.chat.completions.create(model="gpt-4o", messages=MESSAGES, **options)
        return (list(reply)[-1] if stream else reply).usage.prompt_tokens


def responses(url, stream):
    with openai.OpenAI(base_url=f"{url}/v1", api_key=KEY) as client:
        reply = client.responses.create(model="gpt-5-mini", input=TEXT, stream=stream)
        return (list(reply)[-1].response if stream else reply).usage.input_tokens


def gemini(url, stream):
    with genai.Client(api_key=KEY, http_options={"base_url": url}) as client:
        call = client.models.generate_content_stream if stream else client.models.generate_content
        reply = call(model="gemini-3.5-flash", contents=TEXT)
        return (list(reply)[-1] if stream else reply).usage_metadata.prompt_token_count


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("call", [claude, chat, responses, gemini])
def test_both_sides_see_the_same_bytes(start, sandbox, call, stream):
    behind = Tap(sandbox)
    proxy = start(behind.url)
    before = Tap(proxy.url)
    tokens = call(before.url, stream)
    (line,) = proxy.logged()
    until(lambda: before.messages() == behind.messages())
    request, response = before.messages()
    assert json.dumps(line["request"]["body"]) == json.dumps(json.loads(request[2]))
    assert line["response"]["body"] == (response[2].decode() if stream else json.loads(response[2]))
    assert KEY.encode() in before.connections[0][0]
    assert KEY not in json.dumps(line)
    assert line["simulated"]
    assert analyze(proxy.folder.glob("*.jsonl")).requests[0].usage.input == tokens


@contextmanager
def socket_server(handler, **options):
    with websockets.sync.server.serve(handler, "127.0.0.1", 0, max_size=None, **options) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.socket.getsockname()[1]}"


def event(kind, request, cached=0):
    usage = {"input_tokens": 3000, "input_tokens_details": {"cached_tokens": cached}, "output_tokens": 1}
    response = {"id": f"resp_{request['input']}", "object": "response", "output": [], "usage": usage}
    return json.dumps({"type": f"response.{kind}", "stream_id": request.get("stream_id"), "response": response})


def test_responses_over_websocket_are_one_exchange_a_turn(start):
    def answer(connection):
        assert connection.request.headers["Authorization"] == f"Bearer {KEY}"
        for turn, request in enumerate(map(json.loads, connection)):
            connection.send(event("created", request))
            connection.send(event("completed", request, cached=2048 * turn))

    with socket_server(answer) as url:
        proxy = start(url)
        with openai.OpenAI(base_url=f"{proxy.url}/v1", api_key=KEY).responses.connect() as connection:
            for text, earlier in (("one", {}), ("two", {"previous_response_id": "resp_one"})):
                connection.response.create(model="gpt-5-mini", input=text, **earlier)
                assert [connection.recv().type for _ in range(2)] == ["response.created", "response.completed"]
        assert KEY not in str(proxy.logged(2))
    first, second = analyze(proxy.folder.glob("*.jsonl")).requests
    assert (first.usage.cache_read, second.usage.cache_read, second.digest.chain_broken) == (0, 2048, False)


def test_lanes_interleave_and_an_unfinished_turn_is_kept(start):
    def answer(connection):
        a, b, c = (json.loads(connection.recv()) for _ in range(3))
        for kind, request in (("created", a), ("created", b), ("completed", b), ("completed", a), ("created", c)):
            connection.send(event(kind, request))
        connection.close(4008, "time is up")

    with socket_server(answer) as url:
        proxy = start(url)
        with websockets.sync.client.connect(proxy.url.replace("http", "ws") + "/v1/responses") as connection:
            for text, lane in ("a1", "b2", "c1"):
                connection.send(json.dumps({"type": "response.create", "input": text, "stream_id": lane}))
            with pytest.raises(websockets.ConnectionClosedError, match=r"4008.*time is up"):
                list(connection)
        turns = proxy.logged(3)
    for turn, (text, events) in zip(turns, (("b", 2), ("a", 2), ("c", 1)), strict=True):
        assert turn["request"]["body"]["input"] == text
        assert turn["response"]["body"].count(f'"resp_{text}"') == turn["response"]["body"].count("data:") == events
    assert turns[2]["note"] == "the WebSocket closed first"


@pytest.mark.parametrize("dropped_by", ["client", "upstream"])
def test_a_websocket_that_is_dropped_ends_on_the_other_side_too(start, dropped_by):
    ended = threading.Event()

    def finish(connection, side):
        if side == dropped_by:
            connection.socket.shutdown(socket.SHUT_RDWR)
        else:
            with suppress(websockets.ConnectionClosed):
                connection.recv(timeout=PATIENCE)
            ended.set()

    def answer(connection):
        connection.send(event("created", json.loads(connection.recv())))
        finish(connection, "upstream")

    with socket_server(answer) as url:
        proxy = start(url)
        with websockets.sync.client.connect(proxy.url.replace("http", "ws") + "/v1/responses") as connection:
            connection.send(json.dumps({"type": "response.create", "input": "a"}))
            connection.recv()
            finish(connection, "client")
        assert "response.created" in proxy.logged()[0]["response"]["body"]
        assert ended.wait(PATIENCE)


def test_any_websocket_passes_whole(start):
    closed = []

    def echo(connection):
        for message in connection:
            connection.send(message)
        closed.append((connection.close_code, connection.close_reason))

    def greet(connection, request, response):
        response.headers["x-codex-turn-state"] = "sticky"

    with socket_server(echo, subprotocols=["second"], process_response=greet) as url:
        address = start(url).url.replace("http", "ws") + "/v1/realtime"
        with websockets.sync.client.connect(address, subprotocols=["first", "second"], max_size=None) as connection:
            assert (connection.subprotocol, connection.response.headers["x-codex-turn-state"]) == ("second", "sticky")
            for message in ("é" * 5_000_000, b"\xff\x00", "", "[1"):
                connection.send(message)
                assert connection.recv() == message
            assert connection.ping().wait(30)
            connection.close(1001, "bye")
        assert until(lambda: closed) == [(1001, "bye")]

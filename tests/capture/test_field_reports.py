"""Each way in which some other proxy has broken its clients."""

import asyncio
import gzip
import json
import os
import threading
import time
import zlib
from concurrent.futures import ThreadPoolExecutor

import brotli
import pytest
import websockets.sync.client
import zstandard

from cachescope.capture.routes import routes
from tests.capture.rig import ANSWER, BODY, PATIENCE, PROMPT, connect, send, until

CODINGS = {
    "gzip": lambda data: gzip.compress(data[:9]) + gzip.compress(data[9:]),
    "br": brotli.compress,
    "zstd": lambda data: zstandard.compress(data[:9]) + zstandard.compress(data[9:]),
    "deflate": zlib.compress,
    "gzip, br": lambda data: brotli.compress(gzip.compress(data)),
}


@pytest.fixture
def skip_ahead(monkeypatch):
    """Moves the proxy's clock, and lets every timer that this makes due go off."""
    ahead = [0]
    monkeypatch.setattr(asyncio.BaseEventLoop, "time", lambda _: time.monotonic() + ahead[0])

    def skip(proxy, seconds):
        ahead[0] += seconds
        for _ in range(2):
            assert send(proxy.url, headers={"Origin": "null"}).status == 403

    return skip


@pytest.mark.parametrize("coding", CODINGS)
def test_a_compressed_error_keeps_its_header_and_its_bytes(proxy, upstream, coding):
    packed = CODINGS[coding](b'{"error": {"message": "no such model"}}')
    upstream.script = lambda call: call.reply(packed, 404, [("Content-Encoding", coding)])
    response = send(proxy.url)
    assert (response.status, response.headers["Content-Encoding"], response.read()) == (404, coding, packed)
    assert proxy.logged()[0]["response"]["body"] == {"error": {"message": "no such model"}}


@pytest.mark.parametrize("coding", CODINGS)
def test_a_compressed_request_goes_on_as_it_came(proxy, upstream, coding):
    packed = CODINGS[coding](BODY)
    assert send(proxy.url, packed, headers={"Content-Encoding": coding}).status == 200
    assert (upstream.seen[0].body, upstream.seen[0].headers["Content-Encoding"]) == (packed, coding)
    assert proxy.logged()[0]["request"]["body"] == PROMPT


def test_each_event_arrives_before_the_next_is_sent(proxy, upstream):
    events, heard = [b"data: %d\n\n" % number for number in range(3)], threading.Semaphore(0)

    def script(call):
        call.stream()
        for event in [*events, b""]:
            assert heard.acquire(timeout=PATIENCE)
            call.chunk(event)

    upstream.script = script
    response = send(proxy.url)  # the headers too come before any event
    for event in events:
        heard.release()
        assert response.read1() == event
    heard.release()
    assert response.read() == b""
    (line,) = proxy.logged()
    assert line["response"]["body"] == b"".join(events).decode()
    assert line["started_at"] < line["first_byte_at"] < line["ended_at"]


def test_a_websocket_that_the_upstream_declines_gets_its_answer_at_once(proxy, upstream):
    upstream.script = lambda call: call.reply(b"use HTTP", 426)
    with pytest.raises(websockets.InvalidStatus) as refused:
        websockets.sync.client.connect(proxy.url.replace("http", "ws") + "/v1/responses").close()
    assert (refused.value.response.status_code, refused.value.response.body) == (426, b"use HTTP")


def test_an_hour_of_silence_before_the_headers_and_another_after_them(skip_ahead, proxy, upstream):
    go = threading.Semaphore(0)

    def script(call):
        call.take()
        go.acquire(timeout=PATIENCE)
        call.head(200, [("Content-Length", "2")])
        go.acquire(timeout=PATIENCE)
        call.wfile.write(b"{}")

    upstream.script = script
    with ThreadPoolExecutor() as pool:
        call = pool.submit(send, proxy.url)
        until(lambda: upstream.seen)
        skip_ahead(proxy, 3600)
        go.release()
        response = call.result()
    skip_ahead(proxy, 3600)
    go.release()
    assert (response.status, response.read()) == (200, b"{}")


def test_an_idle_connection_outlasts_any_client_pool(skip_ahead, proxy):
    connection = connect(proxy.url)
    for _ in range(2):
        connection.request("POST", "/v1/messages", BODY)
        assert json.load(connection.getresponse()) == ANSWER
        skip_ahead(proxy, 7200)


def test_a_character_that_is_split_between_chunks(proxy, upstream):
    event, heard = 'data: {"text": "日本語"}\n\n'.encode(), threading.Event()

    def script(call):
        call.stream()
        call.chunk(event[:17])
        heard.wait(PATIENCE)
        call.chunk(event[17:])
        call.chunk(b"")

    upstream.script = script
    response = send(proxy.url)
    assert response.read1() == event[:17]
    heard.set()
    assert response.read() == event[17:]
    assert proxy.logged()[0]["response"]["body"] == event.decode()


@pytest.mark.parametrize(
    ("already", "search"),
    [
        ({}, "true"),
        ({"ANTHROPIC_BASE_URL": "https://api.anthropic.com/"}, "true"),
        ({"ENABLE_TOOL_SEARCH": "false"}, "false"),
        ({"ANTHROPIC_BASE_URL": "https://gateway.example"}, None),  # it was off, and another model may refuse it
        ({"CLAUDE_CODE_USE_VERTEX": "1"}, None),
    ],
)
def test_claude_code_defers_its_tools_exactly_when_it_did(monkeypatch, already, search):
    monkeypatch.delenv("ENABLE_TOOL_SEARCH", raising=False)
    environ = os.environ | already
    assert (environ | routes([], environ, 1).variables("http://127.0.0.1:1", environ)).get(
        "ENABLE_TOOL_SEARCH"
    ) == search

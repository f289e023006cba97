import gzip
import json
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from http.client import IncompleteRead
from pathlib import Path

import pytest

from cachescope import analyze
from cachescope.capture.guard import refusal
from cachescope.logs.writer import LogWriter
from tests.capture.rig import ANSWER, BODY, PATIENCE, PROMPT, connect, send, until

START = b'data: {"type":"message_start","message":{"usage":{"input_tokens":7,"cache_read_input_tokens":2000}}}\n\n'


def test_nothing_is_added_to_either_side_or_tidied(proxy, upstream):
    headers = [("Set-Cookie", "a=1"), ("Set-Cookie", "b=2"), ("Location", "/elsewhere")]
    upstream.script = lambda call: call.reply(b"moved", 307, headers)
    target, body = "/v1//messages/%7e%2F..%0A?b=%20+&a&b=2", b'{ "messages" :\r\n[ ] }'
    for _ in range(2):  # the second would carry the cookies, if they were kept
        connection = connect(proxy.url)
        connection.putrequest("POST", target, skip_accept_encoding=True)
        sent = [("x-twice", "1"), ("x-twice", "2"), ("x-long", "x" * 20_000), ("Content-Length", str(len(body)))]
        for header in sent:
            connection.putheader(*header)
        connection.endheaders(body)
        response = connection.getresponse()
        assert (response.status, response.read()) == (307, b"moved")
        assert response.getheaders() == [*headers, ("Content-Length", "5")]
        seen = upstream.seen[-1]
        assert (seen.path, seen.body) == (target, body)
        assert seen.headers.items() == [("Host", upstream.url.removeprefix("http://")), *sent]


def test_a_request_reaches_the_upstream_while_it_is_still_being_sent(proxy, upstream):
    begun = threading.Event()
    upstream.script = lambda call: (call.rfile.peek(1), begun.set(), call.reply())

    def pieces():
        yield BODY[:20]
        assert begun.wait(PATIENCE)
        yield BODY[20:]

    assert send(proxy.url, pieces()).status == 200
    assert upstream.seen[0].body == BODY
    assert proxy.logged()[0]["request"]["body"] == PROMPT


def test_a_request_of_64_mb(proxy, upstream):
    body = BODY.replace(b"Hello", b"x" * (64 << 20))
    assert send(proxy.url, body, headers={"Expect": "100-continue"}).status == 200
    assert upstream.seen[0].body == body
    assert len(proxy.logged()[0]["request"]["body"]["messages"][0]["content"]) == 64 << 20


@pytest.mark.parametrize("answered", [False, True])
def test_hanging_up_cancels_the_call_and_keeps_what_came(proxy, upstream, answered):
    cancelled = threading.Event()

    def script(call):
        (call.stream(), call.chunk(START)) if answered else call.take()
        if call.rfile.read(1) == b"":
            cancelled.set()

    upstream.script = script
    connection = connect(proxy.url)
    connection.request("POST", "/v1/messages", BODY)
    until(lambda: upstream.seen)
    if answered:
        assert connection.getresponse().read1() == START
    connection.close()
    assert cancelled.wait(PATIENCE)
    (line,) = proxy.logged()
    assert (line["note"], line["request"]["body"]) == ("the client hung up", PROMPT)
    usage = analyze(proxy.folder.glob("*.jsonl")).requests[0].usage
    assert usage.cache_read == 2000 if answered else line["response"] is None


def test_a_stream_that_breaks_upstream_breaks_for_the_client(proxy, upstream):
    packed = gzip.compress(START)[:-8]

    def script(call):
        call.take()
        call.head(200, [("Content-Encoding", "gzip"), ("Transfer-Encoding", "chunked")])
        call.chunk(packed)
        call.close_connection = True

    upstream.script = script
    with pytest.raises(IncompleteRead) as broken:
        send(proxy.url).read()
    assert broken.value.partial == packed
    (line,) = proxy.logged()
    assert line["response"]["body"] == START.decode()
    assert "failed" in line["note"]


def test_an_upstream_that_is_down_is_a_502_with_the_whole_prompt_logged(start):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        proxy = start(f"http://127.0.0.1:{unused.getsockname()[1]}")
        response = send(proxy.url, BODY.replace(b"Hello", b"x" * 5_000_000), "/v1/messages?key=short")
        message = json.load(response)["error"]["message"]
    assert response.status == 502
    assert "connection refused" in message
    (line,) = proxy.logged()
    assert len(line["request"]["body"]["messages"][0]["content"]) == 5_000_000
    assert "short" not in json.dumps(line)


def test_an_answer_that_comes_before_the_request_has_ended(proxy, upstream):
    def script(call):
        call.head(413, [("Content-Length", "0")])
        call.rfile.read()
        call.close_connection = True

    upstream.script = script
    assert send(proxy.url, BODY.replace(b"Hello", b"x" * 20_000_000)).status == 413
    assert len(proxy.logged()[0]["request"]["body"]["messages"][0]["content"]) == 20_000_000


def test_stopping_logs_the_calls_under_way(proxy, upstream):
    upstream.script = lambda call: (call.stream(), call.chunk(START), call.rfile.read(1))
    response = send(proxy.url)
    assert response.read1() == START
    (line,) = proxy.stop()
    assert (line["note"], line["response"]["body"]) == ("the proxy was stopped", START.decode())


@pytest.mark.parametrize(
    ("body", "headers"),
    [
        (b'{"api_key": "hunter2", "messages": [', {}),
        (b"[1]", {}),
        (b'{"messages": ["\xff"]}', {}),
        (b'{"messages":' + b"[" * 100_000, {}),
        (BODY, {"Content-Encoding": "zstd"}),
        (BODY, {"Content-Encoding": "snappy"}),
    ],
    ids=["cut", "array", "not utf-8", "deep", "not zstd", "unknown coding"],
)
def test_an_unreadable_request_goes_through_and_is_reported(proxy, upstream, body, headers):
    assert json.load(send(proxy.url, body, headers=headers)) == ANSWER
    assert upstream.seen[0].body == body
    (line,) = proxy.logged()
    assert (line["request"]["body"], line["response"]["body"]) == ({}, ANSWER)
    assert "request body cannot be read" in proxy.told[0]


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk_is_told_once_and_calls_go_on(start, upstream):
    proxy = start(upstream.url, log="/dev/full")
    assert [json.load(send(proxy.url)) for _ in range(3)] == [ANSWER] * 3
    proxy.stop()
    assert proxy.told == [
        "NOT RECORDING. /dev/full: No space left on device. Calls still go through.",
        "3 calls could not be recorded.",
    ]


def test_a_stuck_disk_holds_up_no_call(monkeypatch, proxy):
    freed, write = threading.Event(), LogWriter.write
    monkeypatch.setattr(LogWriter, "write", lambda *arguments: (freed.wait(PATIENCE), write(*arguments)))
    assert [json.load(send(proxy.url)) for _ in range(5)] == [ANSWER] * 5
    assert not list(proxy.folder.glob("*.jsonl"))
    freed.set()
    assert len(proxy.stop()) == 5


def test_only_calls_to_a_model_are_logged(proxy, upstream):
    send(proxy.url, None, "/v1/models", "GET").read()
    send(proxy.url, None, "/", "HEAD").read()
    send(proxy.url, BODY, "/v1/messages/count_tokens").read()
    send(proxy.url, b'{"refresh_token": "secret"}', "/v1/oauth/token").read()
    send(proxy.url, BODY, "/a/gateway/with/its/own/paths").read()
    send(proxy.url, None, "/v1beta/cachedContents/abc", "DELETE").read()
    assert len(upstream.seen) == 6
    paths = [line["request"]["url"].removeprefix(upstream.url) for line in proxy.stop()]
    assert paths == ["/a/gateway/with/its/own/paths", "/v1beta/cachedContents/abc"]


def test_200_streams_at_once(proxy, upstream):
    together = threading.Barrier(200, timeout=PATIENCE)
    upstream.script = lambda call: (call.stream(), together.wait(), call.chunk(call.path.encode()), call.chunk(b""))
    paths = [f"/{number}/messages" for number in range(200)]
    with ThreadPoolExecutor(200) as pool:
        assert list(pool.map(lambda path: send(proxy.url, path=path).read().decode(), paths)) == paths
    pairs = {line["request"]["url"]: line["response"]["body"] for line in proxy.stop()}
    assert pairs == {upstream.url + path: path for path in paths}


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "rebound.example:8383"},
        {"Host": "127.0.0.1.rebound.example"},
        {"Origin": "https://page.example"},
        {"Origin": "http://localhost:3000"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Origin": "https://page.example", "Upgrade": "websocket", "Connection": "Upgrade"},
    ],
)
def test_web_pages_are_refused(proxy, upstream, headers):
    assert send(proxy.url, None, method="GET", headers=headers).status == 403
    assert not upstream.seen


@pytest.mark.parametrize(
    ("host", "allowed"),
    [
        ("host.docker.internal:1", True),
        ("proxy:1", True),
        ("10.0.0.7", True),
        ("[fd00::1]:1", True),
        ("a.example", False),
    ],
)
def test_another_interface_admits_the_names_that_containers_use(host, allowed):
    assert (refusal({"Host": host}, "0.0.0.0") is None) == allowed
    assert refusal({"Host": host}, "127.0.0.1")


def test_what_is_not_http_is_told_without_quoting_it(proxy, capfd):
    with socket.create_connection(("127.0.0.1", connect(proxy.url).port)) as client:
        client.sendall(b"POST / HTTP/1.1\r\nx-api-key hunter2\r\n\r\n")
        assert b" 400 " in client.recv(100)
    assert "hunter2" not in until(lambda: proxy.told)[0] + capfd.readouterr().err


def test_no_request_chooses_its_own_host(start, upstream):
    with type(upstream)() as other:
        proxy, place = start(upstream.url), other.url.removeprefix("http://")
        host = {"Host": proxy.url.removeprefix("http://")}
        assert send(proxy.url, path=f"{other.url}/v1/messages", headers=host).status == 404
        assert send(proxy.url, None, place, "CONNECT", host).status >= 400
        for path in (f"//{place}/v1/messages", f"/@{place}/v1/messages"):
            send(proxy.url, path=path, headers={"Host": place}).read()
        assert (len(upstream.seen), other.seen) == (2, [])

"""What the proxy adds to a call, beside claude-tap; a soak of many streams at once; and how soon `tail` shows a call.

    python benchmarks/proxy.py latency [--calls 200] [--tap PATH/TO/claude-tap]
    python benchmarks/proxy.py soak [--calls 10000] [--streams 200]
    python benchmarks/proxy.py tail [--calls 100] [--backlog 1000]

Everything runs on loopback, in a scratch folder that is also HOME. Without --tap, claude-tap is installed there.
The soak reads memory from /proc, so it needs Linux.
"""

import argparse
import asyncio
import json
import os
import re
import signal
import socket
import subprocess
import sys
import time
import venv
from contextlib import ExitStack, contextmanager
from http.client import HTTPConnection
from itertools import count, islice
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from aiohttp import ClientSession, TCPConnector, web

SECRET = "planted-secret-0123456789"
HEADERS = {"content-type": "application/json", "x-api-key": f"sk-ant-{SECRET}", "anthropic-version": "2023-06-01"}
MESSAGE = {"id": "msg_1", "type": "message", "role": "assistant", "content": [], "usage": {"input_tokens": 9}}
EVENTS = [
    {"type": "message_start", "message": MESSAGE},
    {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
    *[{"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": "some words "}}] * 40,
    {"type": "content_block_stop", "index": 0},
    {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 80}},
    {"type": "message_stop"},
]
STREAM = [f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode() for event in EVENTS]


def prompt(size, **fields):
    """A conversation in turns of 1 KB."""
    text = 'def check(order):\n    return order["status"] == "late"  # see the policy\n' * 13
    turns = [
        {"role": ("user", "assistant")[turn % 2], "content": [{"type": "text", "text": f"{turn} {text}"}]}
        for turn in range(size // 1050)
    ]
    return json.dumps(fields | {"model": "claude-sonnet-4-6", "max_tokens": 100, "messages": turns}).encode()


def serve_upstream(options):
    open_streams = most = 0

    async def answer(request):
        nonlocal open_streams, most
        if request.method == "GET":
            return web.json_response(most)
        if not (await request.read()).startswith(b'{"stream": true'):
            return web.json_response(MESSAGE | {"content": [{"type": "text", "text": "some words " * 40}]})
        response = web.StreamResponse(headers={"content-type": "text/event-stream", "set-cookie": SECRET})
        await response.prepare(request)
        open_streams += 1
        most = max(most, open_streams)
        for number, event in enumerate(STREAM):
            await response.write(event)
            if options.pause and number % 10 == 0:
                await asyncio.sleep(options.pause)
        open_streams -= 1
        return response

    app = web.Application(client_max_size=1 << 30)
    app.router.add_route("*", "/{path:.*}", answer)
    web.run_app(app, host="127.0.0.1", port=options.port, access_log=None, print=None, backlog=1024)


@contextmanager
def server(scratch, *command):
    """Runs a command with a free port in place of PORT and no inherited keys, and gives (process, port)."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    line = [str(port if word == "PORT" else word) for word in command]
    environ = {"HOME": str(scratch), "PATH": os.environ["PATH"]}
    with subprocess.Popen(
        line, cwd=scratch, env=environ, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as process:
        try:
            while not listening(port):
                if process.poll() is not None:
                    sys.exit(f"{line} did not start")
                time.sleep(0.1)
            yield process, port
        finally:
            process.send_signal(signal.SIGINT)


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def upstream(scratch, pause=0):
    return server(scratch, sys.executable, Path(__file__).resolve(), "upstream", "--port", "PORT", "--pause", pause)


def cachescope(scratch, target):
    return server(scratch, sys.executable, "-m", "cachescope", "proxy", "--port", "PORT", "--upstream", target)


def claude_tap(scratch, target, program):
    if not program:
        venv.create(scratch / "tap", with_pip=True)
        subprocess.run([scratch / "tap/bin/pip", "install", "--quiet", "claude-tap"], check=True)
    flags = "--tap-no-launch --tap-proxy-mode reverse --tap-host 127.0.0.1 --tap-port PORT --tap-no-live --tap-no-open"
    return server(
        scratch, Path(program or scratch / "tap/bin/claude-tap").resolve(), *flags.split(), "--tap-target", target
    )


def timed(connection, body):
    began = time.perf_counter()
    connection.request("POST", "/v1/messages", body, HEADERS)
    response = connection.getresponse()
    text = response.read()
    assert response.status == 200 and b"some words" in text
    return (time.perf_counter() - began) * 1000


def latency(options, scratch):
    with ExitStack() as stack:
        _, direct = stack.enter_context(upstream(scratch))
        target = f"http://127.0.0.1:{direct}"
        ports = [direct, stack.enter_context(cachescope(scratch, target))[1]]
        ports.append(stack.enter_context(claude_tap(scratch, target, options.tap))[1])
        connections = [HTTPConnection("127.0.0.1", port) for port in ports]
        print("Median milliseconds to the last byte. Calls go back to back, in turns of ten.")
        print(f"{'request':18} {'direct':>8} {'cachescope adds':>16} {'claude-tap adds':>16} {'ratio':>6}")
        ratios = []
        for size in (50_000, 500_000):
            for stream in (False, True):
                body, times = prompt(size, stream=stream), [[], [], []]
                for _ in range(max(options.calls // 10, 1)):
                    for connection, taken in zip(connections, times, strict=True):
                        timed(connection, body)
                        taken += [timed(connection, body) for _ in range(10)]
                        time.sleep(0.05)  # for it to finish writing
                plain, ours, theirs = map(median, times)
                ratios.append((ours - plain) / (theirs - plain))
                label = f"{size // 1000} KB{', streamed' * stream}"
                print(f"{label:18} {plain:8.2f} {ours - plain:16.2f} {theirs - plain:16.2f} {ratios[-1]:6.2f}")
    return max(ratios) <= 0.5


def resident_mb(process):
    return int(re.search(r"VmRSS:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) / 1024


async def flood(options, proxy, port):
    """Gives the proxy's memory after each tenth of the calls."""
    numbers, memory = iter(range(1, options.calls + 1)), []
    body = prompt(options.size, stream=True, system="NUMBER", mcp_servers=[{"authorization_token": f"mcp-{SECRET}"}])
    headers = HEADERS | {"authorization": f"Bearer {SECRET}", "x-unheard-of": SECRET}

    async def caller(session):
        for number in numbers:
            data = body.replace(b"NUMBER", b"%d" % number)
            async with session.post(f"/v1/messages?key=url-{SECRET}", data=data, headers=headers) as response:
                assert await response.read() == b"".join(STREAM)
            if number % max(options.calls // 10, 1) == 0:
                memory.append(resident_mb(proxy))

    async with ClientSession(f"http://127.0.0.1:{port}", connector=TCPConnector(limit=0)) as session:
        await asyncio.gather(*(caller(session) for _ in range(options.streams)))
        async with session.get("/most") as response:
            return memory, await response.json()


def soak(options, scratch):
    began = time.perf_counter()
    with upstream(scratch, 0.1) as (_, direct), cachescope(scratch, f"http://127.0.0.1:{direct}") as (proxy, port):
        memory, most = asyncio.run(flood(options, proxy, port))
    seconds, whole, leaks, stream = time.perf_counter() - began, [], 0, b"".join(STREAM).decode()
    for file in filter(Path.is_file, scratch.rglob("*")):
        with file.open("rb") as lines:
            for line in lines:
                leaks += SECRET.encode() in line
                if file.suffix == ".jsonl" and (entry := json.loads(line))["response"]["body"] == stream:
                    whole.append(int(entry["request"]["body"]["system"]))
    print(f"{options.calls:,} calls of {options.size // 1000} KB in {seconds:.0f} s, at most {most} streams at once")
    print(
        f"{len(whole):,} whole records in {len(list(scratch.glob('logs/*.jsonl')))} files; {leaks} lines with a secret"
    )
    print("MB resident after each tenth:", *(f"{size:.0f}" for size in memory))
    flat = memory[-1] <= 1.25 * median(memory[:5])
    return sorted(whole) == list(range(1, options.calls + 1)) and not leaks and flat


def tail(options, scratch):
    body, delays = prompt(options.size, stream=True, system="NUMBER"), []
    command = [sys.executable, "-m", "cachescope", "tail"]
    with upstream(scratch) as (_, direct), cachescope(scratch, f"http://127.0.0.1:{direct}") as (_, port):
        connection = HTTPConnection("127.0.0.1", port)
        calls = (timed(connection, body.replace(b"NUMBER", b"It is %d." % number)) for number in count())
        list(islice(calls, options.backlog))
        with subprocess.Popen(command, cwd=scratch, env={"HOME": str(scratch)}, stdout=subprocess.PIPE) as watcher:
            list(islice(watcher.stdout, options.backlog))
            for number, _ in enumerate(islice(calls, options.calls)):
                answered = time.perf_counter()
                watcher.stdout.readline()
                delays.append((time.perf_counter() - answered) * 1000)
                time.sleep(number % 10 / 200)  # so as not to fall into step with the polling
            watcher.terminate()
    print(f"From a call's last byte to its verdict, after {options.backlog:,} calls of {options.size // 1000} KB:")
    print(f"median {median(delays):.0f} ms, slowest {max(delays):.0f} ms")
    return max(delays) <= 200


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(required=True)
    for name, work, defaults in (
        ("latency", latency, {"calls": 200, "tap": ""}),
        ("soak", soak, {"calls": 10_000, "streams": 200, "size": 50_000}),
        ("tail", tail, {"calls": 100, "backlog": 1000, "size": 50_000}),
        ("upstream", lambda options, _: serve_upstream(options), {"port": 0, "pause": 0.0}),
    ):
        command = commands.add_parser(name)
        command.set_defaults(work=work)
        for option, default in defaults.items():
            command.add_argument(f"--{option}", type=type(default), default=default)
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        if options.work(options, Path(scratch)) is False:
            sys.exit("The target was missed.")


if __name__ == "__main__":
    main()

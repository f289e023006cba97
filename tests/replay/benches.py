"""Logs with a miss, and a server that remembers what it was sent."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from cachescope.engine.config import Config
from cachescope.replay.bench import Bench
from cachescope.sandbox.provider import Sandbox
from tests.traffic import Traffic, analyze_lines


def clock_traffic(provider="anthropic", text="", **changes):
    """Two turns of a conversation whose system prompt opens with the time."""
    traffic = Traffic(provider)
    agent = traffic.agent(**changes)
    manual = text + agent.system
    for minute in (10, 11):
        agent.system = f"Current time: 14:{minute}:00\n{manual}"
        traffic.ask(agent)
    return traffic


def bench_of(lines):
    """The last request, on the bench."""
    return Bench(analyze_lines(lines).requests[-1], Config())


def write_log(folder, lines):
    path = folder / "log.jsonl"
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return path


class Upstream(ThreadingHTTPServer):
    """Stands in for a real provider: it answers from a sandbox without saying so. `answer` can be replaced."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.received = []
        self.sandbox = Sandbox(Config())
        self.closing = threading.Event()

    def answer(self, path, headers, data):
        reply = self.sandbox.call(path, data, headers)
        return reply.status, {}, "".join(reply.events) if reply.events else json.dumps(reply.body)

    def hang(self, *_):
        self.closing.wait()

    @property
    def bodies(self):
        return [json.loads(data) for _, _, data in self.received]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = (self.path, headers, self.rfile.read(int(headers.get("content-length", 0))))
        self.server.received.append(request)
        if answer := self.server.answer(*request):
            status, extra, text = answer
            self.send_response(status)
            kind = "text/event-stream" if text.startswith(("event:", "data:")) else "application/json"
            for name, value in ({"content-type": kind} | extra).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(text.encode())

    do_GET = do_POST

    def log_message(self, *_):
        pass


@contextmanager
def serving_upstream():
    with Upstream() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.closing.set()
            server.shutdown()

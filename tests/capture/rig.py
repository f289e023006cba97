"""Servers and clients on loopback that share no code with the proxy."""

import json
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlsplit

import h11

PATIENCE = 30
PROMPT = {"model": "claude-sonnet-4-6", "max_tokens": 10, "messages": [{"role": "user", "content": "Hello"}]}
BODY = json.dumps(PROMPT).encode()
ANSWER = {"type": "message", "role": "assistant", "content": [], "usage": {"input_tokens": 9, "output_tokens": 1}}


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)
    return value


def lines(place):
    files = sorted(Path(place).glob("*.jsonl")) if Path(place).is_dir() else [Path(place)]
    return [json.loads(line) for file in files if file.exists() for line in file.read_bytes().split(b"\n")[:-1]]


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle_any(self):
        self.server.script(self)

    do_GET = do_POST = do_HEAD = do_DELETE = do_PATCH = do_CONNECT = handle_any

    def take(self):
        """Reads the request's body, and notes the request."""
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        while self.headers.get("Transfer-Encoding") and (size := int(self.rfile.readline(), 16)) + 1:
            body += self.rfile.read(size + 2)[:-2]
            if not size:
                break
        self.server.seen.append(SimpleNamespace(method=self.command, path=self.path, headers=self.headers, body=body))
        return body

    def head(self, status, headers):
        self.send_response_only(status)
        for name, value in headers:
            self.send_header(name, value)
        self.end_headers()

    def reply(self, body=None, status=200, headers=(("Content-Type", "application/json"),)):
        body = json.dumps(ANSWER).encode() if body is None else body
        self.take()
        self.head(status, [*headers, ("Content-Length", str(len(body)))])
        self.wfile.write(body)

    def stream(self):
        self.take()
        self.head(200, [("Content-Type", "text/event-stream"), ("Transfer-Encoding", "chunked")])

    def chunk(self, data):
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def log_message(self, *_):
        pass


class Upstream(ThreadingHTTPServer):
    """Set `script` to a function that takes a Handler."""

    request_queue_size = 512

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), Handler)
        self.script, self.seen = Handler.reply, []
        self.url = f"http{'s' if tls else ''}://127.0.0.1:{self.server_port}"
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


def connect(url):
    return HTTPConnection(urlsplit(url).netloc, timeout=PATIENCE)


def send(url, body=BODY, path="/v1/messages", method="POST", headers=None):
    connection = connect(url)
    connection.request(method, path, body, {"Content-Type": "application/json"} | (headers or {}))
    return connection.getresponse()


def pipe(source, sink, copy):
    with suppress(OSError):
        while data := source.recv(1 << 16):
            copy += data
            sink.sendall(data)
        sink.shutdown(socket.SHUT_WR)


class Tap:
    """Keeps every byte that crosses it on the way to `target`."""

    def __init__(self, target):
        self.target, self.connections = urlsplit(target), []
        self.listening = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self.listening.getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        while True:
            near, _ = self.listening.accept()
            far = socket.create_connection((self.target.hostname, self.target.port))
            self.connections.append(copies := (bytearray(), bytearray()))
            for ends in ((near, far, copies[0]), (far, near, copies[1])):
                threading.Thread(target=pipe, args=ends, daemon=True).start()

    def messages(self):
        """Each request and response as (first line, headers but Host, body)."""
        found = []
        for sent, received in self.connections:
            server, client = h11.Connection(h11.SERVER), h11.Connection(h11.CLIENT)
            server.receive_data(bytes(sent))
            client.receive_data(bytes(received))
            request, *_ = events = _events(server)
            for event in events:
                client.send(event)
            response, *_ = replies = _events(client)
            for first, (head, *rest) in (((request.method, request.target), events), (response.status_code, replies)):
                headers = [pair for pair in head.headers if pair[0] not in (b"host", b"connection")]
                found.append((first, sorted(headers), b"".join(getattr(event, "data", b"") for event in rest)))
        return found


def _events(connection):
    events = []
    while (event := connection.next_event()) not in (h11.NEED_DATA, h11.PAUSED):
        events.append(event)
    return events


@contextmanager
def command(folder, *arguments, **options):
    """The real command, left running."""
    line = [sys.executable, "-m", "cachescope", *map(str, arguments)]
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(line, cwd=folder, **pipes | options) as process:
        watchdog = threading.Timer(2 * PATIENCE, process.kill)
        watchdog.start()
        try:
            yield process
        finally:
            watchdog.cancel()
            process.kill()

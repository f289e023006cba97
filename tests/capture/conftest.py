import os
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from cachescope.capture.outbound import next_proxy
from cachescope.capture.proxy import Proxy, listen
from cachescope.capture.routes import routes
from cachescope.logs.writer import LogWriter
from cachescope.sandbox.server import serving
from tests.capture.rig import Upstream, lines, until


@pytest.fixture
def upstream():
    with Upstream() as server:
        yield server


@pytest.fixture
def sandbox():
    with serving() as url:
        yield url


@pytest.fixture
def start(tmp_path):
    """Starts a proxy in this process. `logged(n)` waits for n lines, and `stop()` gives all of them."""
    folder = tmp_path / "logs"
    with ExitStack() as running:

        def start(*upstreams, log=folder, max_bytes=None, **options):
            next_proxy.cache_clear()
            listening, told = listen("127.0.0.1", 0), []
            found = routes(upstreams, os.environ, listening.getsockname()[1])
            proxy = Proxy(listening, found, LogWriter(log, max_bytes=max_bytes), **options)
            recording = running.enter_context(proxy.serving(told.append))
            return SimpleNamespace(
                url=proxy.url,
                told=told,
                folder=folder,
                logged=lambda count=1: until(lambda: recording.recorded >= count) and lines(folder),
                stop=lambda: running.close() or lines(folder),
            )

        yield start


@pytest.fixture
def proxy(start, upstream):
    return start(upstream.url)

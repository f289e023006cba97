"""Recording inside a program, for code that cannot use a proxy.

Every client of the anthropic and openai SDKs sends through httpx, so that is where the copy is taken: after a request
has been signed, and before its response is decoded.
"""

import sys
import sysconfig
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from functools import wraps
from importlib import import_module
from importlib.util import find_spec
from os import PathLike
from pathlib import Path
from threading import RLock
from types import FrameType
from typing import Any

from multidict import CIMultiDict

from cachescope.capture.flight import Flight
from cachescope.capture.recording import Recording
from cachescope.logs.writer import DEFAULT_FOLDER, LogWriter

_SDK_HEADERS = ("x-stainless-lang", "x-goog-api-client")
_PLUMBING = {"cachescope.capture", "anthropic", "openai", "google", "httpx", "httpx2", "tenacity"}

_lock = RLock()
_hooks = ExitStack()
_active: list[Recording] = []
_enclosing: ContextVar[tuple[Recording, ...]] = ContextVar("recordings", default=())
_under_way: dict[Flight, list[Recording]] = {}


@contextmanager
def record(path: str | PathLike[str] = DEFAULT_FOLDER, *, tags: Mapping[str, str] | None = None) -> Iterator[Path]:
    """Logs the SDKs' calls to `path`, a file or a folder, each with the file and line that made it. Gives the file.

    Clients that were made earlier are recorded too, and so are other threads. Raises LogError if `path` cannot be
    written to. After that, trouble with the log is told on standard error and never fails a call.
    """
    recording = Recording(LogWriter(path), tags)
    with _lock:
        if not _active:
            for library in filter(find_spec, ("httpx2", "httpx")):
                _hook(import_module(library))
        _active.append(recording)
    _enclosing.set((*_enclosing.get(), recording))
    try:
        yield recording.writer.path
    finally:
        _enclosing.set(tuple(other for other in _enclosing.get() if other is not recording))
        with _lock:
            _active.remove(recording)
            for flight, recordings in list(_under_way.items()):
                if recording in recordings and not any(other in _active for other in recordings):
                    _finish(flight, "the recording ended first")
            if not _active:
                _hooks.close()
        recording.close()


def _hook(httpx: Any) -> None:
    send, send_async = httpx.Client._send_single_request, httpx.AsyncClient._send_single_request

    class Copied(_Copied, httpx.SyncByteStream, httpx.AsyncByteStream):  # type: ignore[misc]
        pass

    @wraps(send)
    def recorded(client: Any, request: Any) -> Any:
        with _watching(request) as flight:
            return _copy(send(client, request), flight, Copied)

    @wraps(send_async)
    async def recorded_async(client: Any, request: Any) -> Any:
        with _watching(request) as flight:
            return _copy(await send_async(client, request), flight, Copied)

    for client, old, new in ((httpx.Client, send, recorded), (httpx.AsyncClient, send_async, recorded_async)):
        client._send_single_request = new
        _hooks.callback(setattr, client, "_send_single_request", old)


@contextmanager
def _watching(request: Any) -> Iterator[Flight | None]:
    flight = Flight(request.method, str(request.url), request.headers)
    if not (any(name in request.headers for name in _SDK_HEADERS) and flight.is_to_a_model()):
        yield None
        return
    with suppress(RuntimeError):  # a body that is streamed can be read only once
        flight.sent.append(request.content)
    flight.caller = _caller(sys._getframe())
    with _lock:
        # Tasks inherit the blocks that they began in. Threads do not, so their calls go to every recording.
        _under_way[flight] = [recording for recording in _enclosing.get() if recording in _active] or _active.copy()
    try:
        yield flight
    except BaseException as error:
        _finish(flight, f"the call failed ({type(error).__name__})")
        raise


def _copy(response: Any, flight: Flight | None, copied: type["_Copied"]) -> Any:
    if flight:
        headers = CIMultiDict(response.headers.multi_items())
        flight.answer(response.status_code, headers)
        if response.is_closed:  # a mock or a cassette gives its response whole, and decoded
            headers.popall("content-encoding", None)
            with suppress(RuntimeError):
                flight.receive(response.content)
            _finish(flight)
        else:
            response.stream = copied(response.stream, flight)
    return response


def _finish(flight: Flight, note: str | None = None) -> None:
    flight.end(note)
    with _lock:
        recordings = _under_way.pop(flight, ())
    for recording in recordings:
        recording.add(flight)


class _Copied:
    """A response's stream, with a copy kept of whatever the program reads from it."""

    def __init__(self, stream: Any, flight: Flight) -> None:
        self._stream, self._flight = stream, flight

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def __iter__(self) -> Iterator[bytes]:
        for chunk in self._stream:
            self._flight.receive(chunk)
            yield chunk

    async def __aiter__(self) -> AsyncIterator[bytes]:
        async for chunk in self._stream:
            self._flight.receive(chunk)
            yield chunk

    def close(self) -> None:
        _finish(self._flight)
        self._stream.close()

    async def aclose(self) -> None:
        _finish(self._flight)
        await self._stream.aclose()


def _caller(frame: FrameType | None) -> str | None:
    """The innermost line of the user's own code, or failing that of a package that is not the SDK."""
    packaged = None
    while frame and (module := frame.f_globals.get("__name__", "")) != "asyncio.events":  # beyond lies the loop
        file, top = Path(frame.f_code.co_filename), module.partition(".")[0]
        if not (
            {top, module.rpartition(".")[0]} & _PLUMBING or (top in sys.stdlib_module_names and _is_standard(file))
        ):
            with suppress(ValueError, OSError):
                file = file.relative_to(Path.cwd())
            if {"site-packages", "dist-packages"}.isdisjoint(file.parts):
                return f"{file}:{frame.f_lineno}"
            packaged = packaged or f"{file}:{frame.f_lineno}"
        frame = frame.f_back
    return packaged


def _is_standard(file: Path) -> bool:
    return file.name.startswith("<") or file.is_relative_to(sysconfig.get_path("stdlib"))

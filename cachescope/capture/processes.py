"""Signals and other processes: the command that is recorded, and a proxy that runs beside the screen."""

import multiprocessing
import os
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from shutil import which
from threading import Thread

from cachescope.capture.proxy import Proxy
from cachescope.capture.recording import Tell
from cachescope.model.exchange import LogError

_DESCRIPTORS = 10_240
_FROM_KEYS = ("SIGINT", "SIGQUIT")
STOPPING = ("SIGINT", "SIGTERM", "SIGHUP")


@contextmanager
def catching(names: Sequence[str], handle: Callable[[signal.Signals], object]) -> Iterator[None]:
    """A signal that this system lacks is left out, and one that `nohup` has turned off stays off."""
    known = [signal.Signals[name] for name in names if name in signal.Signals.__members__]
    before = {
        each: signal.signal(each, lambda number, _: handle(signal.Signals(number)))
        for each in known
        if each.name != "SIGHUP" or signal.getsignal(each) != signal.SIG_IGN
    }
    try:
        yield
    finally:
        for each, handler in before.items():
            signal.signal(each, handler)


def allow_many_connections() -> None:
    """Each call takes two descriptors, and macOS starts a process with 256."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 < soft < _DESCRIPTORS:
            resource.setrlimit(resource.RLIMIT_NOFILE, (hard if 0 < hard < _DESCRIPTORS else _DESCRIPTORS, hard))


def run_command(command: Sequence[str], environ: Mapping[str, str]) -> int:
    """Runs it on this terminal, and gives its exit code as a shell would. Raises OSError if it cannot start."""
    children: list[subprocess.Popen[bytes]] = []
    early: list[signal.Signals] = []

    def pass_on(received: signal.Signals) -> None:
        if not children:
            early.append(received)
        elif not (received.name in _FROM_KEYS and _in_foreground()):  # the terminal has sent those to both of us
            children[0].send_signal(received)

    with catching((*STOPPING, "SIGQUIT", "SIGUSR1", "SIGUSR2"), pass_on):
        children.append(subprocess.Popen(command, executable=which(command[0]), env=environ, close_fds=False))
        for received in early:
            children[0].send_signal(received)
        code = children[0].wait()
    return code if code >= 0 else 128 - code


def _in_foreground() -> bool:
    if os.name == "nt":
        return True
    try:
        with open("/dev/tty", "rb", buffering=0) as terminal:  # noqa: PTH123
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False


@contextmanager
def serving_apart(proxy: Proxy, tell: Tell) -> Iterator[None]:
    """The proxy in a process of its own, where drawing a screen cannot slow it. It ends when this one does."""
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=_serve, args=(proxy, theirs))
    process.start()
    theirs.close()
    proxy.listening.close()

    def pass_on_news() -> None:
        with suppress(EOFError, OSError):
            while message := ours.recv():
                tell(message)
            return
        tell("THE PROXY HAS STOPPED. Calls no longer go through.")

    while isinstance(first := ours.recv(), str):
        tell(first)
    if isinstance(first, LogError):
        raise first
    listener = Thread(target=pass_on_news, daemon=True)
    listener.start()
    try:
        yield
    finally:
        with suppress(OSError):
            ours.send(None)
        process.join()
        listener.join()


def _serve(proxy: Proxy, parent: Connection) -> None:
    """Sends None once it is serving and again once it has stopped, warnings as text, and a failure to start."""

    def tell(message: str | LogError | None) -> None:
        with suppress(OSError):
            parent.send(message)

    try:
        with catching(STOPPING, lambda _: None), proxy.serving(tell), suppress(EOFError, OSError):
            tell(None)
            parent.recv()
        tell(None)
    except LogError as error:
        tell(error)

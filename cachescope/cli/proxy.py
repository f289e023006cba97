"""`cachescope proxy`, and the options that it shares with `run`."""

import os
import re
import shlex
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cachescope.cli.reading import ConfigFile

if TYPE_CHECKING:
    from cachescope.capture.flight import Flight
    from cachescope.capture.proxy import Proxy

LOOPBACK, LOGS, MAX_DISK = "127.0.0.1", Path("logs"), "10GB"

Upstreams = Annotated[
    list[str] | None,
    typer.Option(
        "--upstream",
        metavar="[NAME=]URL",
        help="Send everything here, or with a name only that route. Can be repeated.",
    ),
]
Log = Annotated[Path, typer.Option(metavar="PATH", help="The folder, or the file, to record to.")]
MaxDisk = Annotated[str, typer.Option(metavar="SIZE", help="Stop recording when the logs there are this large.")]
CaFile = Annotated[Path | None, typer.Option("--ca", metavar="FILE", help="Also trust these PEM certificates.")]
Tags = Annotated[
    list[str] | None, typer.Option("--tag", metavar="KEY=VALUE", help="Label each call, for --by and --where.")
]


def proxy(
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="0 takes any free port.")] = 8383,
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="Listen here instead, for containers.")] = LOOPBACK,
    upstreams: Upstreams = None,
    log: Log = LOGS,
    max_disk: MaxDisk = MAX_DISK,
    ca_file: CaFile = None,
    tags: Tags = None,
    ui: Annotated[bool, typer.Option("--ui", help="Watch the calls on the live screen.")] = False,
    config_file: ConfigFile = None,
) -> None:
    """Record calls to the providers as they pass through."""
    from cachescope.capture.processes import STOPPING, catching
    from cachescope.capture.recording import tell_stderr
    from cachescope.model.display import plural

    if ui and not sys.stdout.isatty():
        raise typer.BadParameter("--ui needs a terminal. In a pipe, run `cachescope tail` beside the proxy.")
    server = make_proxy(upstreams, log, max_disk, ca_file, tags, host, port)
    if ui:
        _with_screen(server, config_file)
        return
    signals: list[object] = []
    with catching(STOPPING, signals.append), server.serving(watch=_show if sys.stderr.isatty() else None) as recording:
        print(_introduction(server), file=sys.stderr)
        print(_exports(server), flush=True)
        print(f"\nWatch with `{_tail_command(log)}`. Ctrl-C stops the proxy.", file=sys.stderr)
        while not signals:
            time.sleep(0.05)
    files = ", ".join(map(str, server.writer.files))
    tell_stderr(f"Recorded {plural(recording.recorded, 'call')}{files and f' in {files}'}.")


def make_proxy(
    upstreams: list[str] | None,
    log: Path,
    max_disk: str,
    ca_file: Path | None,
    tags: list[str] | None,
    host: str = LOOPBACK,
    port: int = 0,
) -> "Proxy":
    from cachescope.capture.processes import allow_many_connections
    from cachescope.capture.proxy import Proxy, listen
    from cachescope.capture.routes import routes
    from cachescope.logs.writer import LogWriter

    pairs = [tag.partition("=") for tag in tags or ()]
    if not all(key and equals for key, equals, _ in pairs):
        raise typer.BadParameter("--tag takes KEY=VALUE")
    if not (size := re.fullmatch(r"(\d+(?:\.\d+)?) *([kmgt]?)(i?)b?", max_disk.lower())):
        raise typer.BadParameter("--max-disk takes a size such as 500MB or 20GB")
    max_bytes = int(float(size[1]) * (1024 if size[3] else 1000) ** " kmgt".index(size[2] or " "))
    allow_many_connections()
    listening = listen(host, port)
    found = routes(upstreams or (), os.environ, listening.getsockname()[1])
    labels = {key: value for key, _, value in pairs}
    return Proxy(listening, found, LogWriter(log, max_bytes=max_bytes), host, ca_file, labels)


def _introduction(server: "Proxy") -> str:
    from cachescope.capture.guard import is_loopback

    rows = {f"{server.url}/{name}": upstream for name, upstream in server.routes.named.items()}
    rows |= {server.url: server.routes.rest} if server.routes.rest else {}
    lines = [f"Recording to {server.writer.path}", ""]
    lines += [f"  {base:{max(map(len, rows))}}  → {upstream.address}" for base, upstream in rows.items()]
    if not is_loopback(server.host):
        lines += ["", f"Whoever can reach {server.host} can use this proxy, and the traffic to it is not encrypted."]
    return "\n".join([*lines, "", "Set these where your app runs:", ""])


def _exports(server: "Proxy") -> str:
    variables = server.routes.variables(server.url, os.environ)
    return "\n".join(f"export {name}={shlex.quote(value)}" for name, value in variables.items())


def _tail_command(log: Path) -> str:
    return "cachescope tail" if log == LOGS else f"cachescope tail {shlex.quote(str(log))}"


def _show(flight: "Flight") -> None:
    from cachescope.capture.recording import tell_stderr
    from cachescope.model.display import duration

    took = duration((flight.ended_at or flight.started_at) - flight.started_at)
    tell_stderr(f"{flight.status or '---'} {flight.method} {flight.place}  {took}  {flight.note or ''}".rstrip())


def _with_screen(server: "Proxy", config_file: Path | None) -> None:
    from queue import SimpleQueue

    from cachescope.capture.processes import serving_apart
    from cachescope.capture.recording import tell_stderr
    from cachescope.engine.config import load_config
    from cachescope.tui.app import run_app

    config, waiting = load_config(config_file), f"{_introduction(server)}\n{_exports(server)}"
    notices: SimpleQueue[str] = SimpleQueue()
    with serving_apart(server, notices.put):
        run_app([server.writer.pattern], config=config, follow=True, waiting=waiting, notices=notices)
    while not notices.empty():
        tell_stderr(notices.get())
    if server.writer.path.exists():
        tell_stderr(f"The recording is in {server.writer.path}.")

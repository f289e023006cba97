"""`cachescope run`."""

import os
import shlex
import sys
import time
from contextlib import ExitStack
from typing import TYPE_CHECKING, Annotated

import typer

from cachescope.cli.proxy import LOGS, MAX_DISK, CaFile, Log, MaxDisk, Tags, Upstreams, make_proxy
from cachescope.cli.reading import ConfigFile

if TYPE_CHECKING:
    from cachescope.capture.recording import Recording
    from cachescope.engine.config import Config

_NO_CALLS = """\
cachescope: No calls to a model were seen{others}. The likely reasons:
  · The command failed or ended before it made one.
  · Its code or settings give a base URL, which wins over the variables. Pass
    that URL as --upstream, and let the client read ANTHROPIC_BASE_URL,
    OPENAI_BASE_URL or GOOGLE_GEMINI_BASE_URL.
  · It calls Bedrock or Vertex. In Python, use `with cachescope.record():`.
  · It is Codex, which needs `-c openai_base_url="$OPENAI_BASE_URL"`.
  · It runs in a container, or under sudo or tox, which drop the variables.
    Start `cachescope proxy`, and set them there."""


def run(
    command: Annotated[list[str], typer.Argument(metavar="-- COMMAND", help="The program, and its arguments.")],
    sandbox: Annotated[
        bool, typer.Option("--sandbox", help="Answer from a simulated provider: no key, and nothing to pay.")
    ] = False,
    upstreams: Upstreams = None,
    log: Log = LOGS,
    max_disk: MaxDisk = MAX_DISK,
    ca_file: CaFile = None,
    tags: Tags = None,
    config_file: ConfigFile = None,
) -> None:
    """Run a program, record its calls, and print the findings."""
    from cachescope.capture.processes import run_command
    from cachescope.capture.recording import tell_stderr
    from cachescope.capture.routes import sandbox_variables
    from cachescope.engine.config import load_config

    if sandbox and upstreams:
        raise typer.BadParameter("--sandbox and --upstream cannot both answer")
    config, began = load_config(config_file), time.time()
    with ExitStack() as servers:
        if sandbox:
            from cachescope.sandbox.provider import Sandbox
            from cachescope.sandbox.server import serving

            upstreams = [servers.enter_context(serving(Sandbox(config)))]
        proxy = make_proxy(upstreams, log, max_disk, ca_file, tags)
        recording = servers.enter_context(proxy.serving())
        variables = (sandbox_variables(proxy.url) if sandbox else {}) | proxy.routes.variables(proxy.url, os.environ)
        try:
            code = run_command(command, os.environ | variables)
        except OSError as error:
            missing = isinstance(error, FileNotFoundError)
            tell_stderr(f"{command[0]}: {'command not found' if missing else str(error.strerror).lower()}.")
            raise typer.Exit(127 if missing else 126) from None
    _conclude(recording, config, began)
    raise typer.Exit(code)


def _conclude(recording: "Recording", config: "Config", began: float) -> None:
    """On standard error, as standard output is the command's. Nothing here changes the exit code."""
    from rich.console import Console

    from cachescope.capture.recording import tell_stderr
    from cachescope.engine.selection import Selection
    from cachescope.engine.timeline import analyze
    from cachescope.model.display import plural
    from cachescope.model.exchange import LogError
    from cachescope.report.terminal import print_report

    if not (recording.recorded or recording.lost):
        others = f", only {plural(recording.passed, 'other request')}" if recording.passed else ""
        print(_NO_CALLS.format(others=others), file=sys.stderr)
    elif files := recording.writer.files:
        try:
            analysis = analyze(files, config=config).select(Selection(since=began))  # the file may hold earlier runs
        except LogError as error:
            tell_stderr(str(error))
            return
        print(file=sys.stderr)
        print_report(analysis, console=Console(stderr=True))
        print(f"\nTo see the prompts: cachescope {shlex.join(map(str, files))}", file=sys.stderr)

"""`cachescope open`, which is also the bare command, and `cachescope demo`."""

import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from cachescope.cli.reading import Reading, reads_logs

_NO_LOG = """\
There is no recording in ./{folder} yet. To get a log:

  cachescope run -- python app.py    record one run of your program
  cachescope proxy                   record whatever you point at the proxy
  cachescope FILES...                open logs you have: HAR, Claude Code, Codex,
                                     LiteLLM, vcrpy, your own JSON Lines
  cachescope demo                    look around in the samples

`cachescope --help` lists every command."""


@reads_logs
def open_logs(
    reading: Reading,
    paths: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="FILES", help="Logs, folders or globs; - for standard input. [default: the newest recording]"
        ),
    ] = None,
) -> None:
    """Open logs on the screen. In a pipe, print the findings."""
    if paths:
        _show(reading, paths)
        return
    from cachescope.logs.writer import DEFAULT_FOLDER

    if newest := _newest_recording(DEFAULT_FOLDER):
        _show(reading, newest)
    else:
        print(_NO_LOG.format(folder=DEFAULT_FOLDER))


@reads_logs
def demo(reading: Reading) -> None:
    """Open the sample logs. Their usage is simulated."""
    from tempfile import TemporaryDirectory

    from cachescope import samples

    with TemporaryDirectory(prefix="cachescope-") as folder:
        _show(reading, [str(path) for path in samples.write(Path(folder))])


def _show(reading: Reading, paths: Sequence[str]) -> None:
    if sys.stdout.isatty() and os.environ.get("TERM") != "dumb":
        from cachescope.tui.app import run_app

        run_app(paths, config=reading.config(), selection=reading.selection(), by=reading.by)
    else:
        from cachescope.report.terminal import print_report

        print_report(reading.analyze(paths), by=reading.by)


def _newest_recording(folder: Path) -> list[str]:
    """With the earlier parts that it rolled over from: NAME.jsonl, NAME.2.jsonl and so on."""
    files = [(file.stat(), file) for file in folder.glob("*.jsonl") if file.is_file()]
    logs = [file for _, file in sorted((status.st_mtime, file) for status, file in files if status.st_size)]
    return [str(file) for file in logs if _recording(file) == _recording(logs[-1])]


def _recording(file: Path) -> str:
    return re.sub(r"\.\d+$", "", file.stem)

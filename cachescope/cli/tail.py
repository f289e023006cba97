"""`cachescope tail`."""

import sys
from contextlib import suppress
from typing import Annotated

import typer

from cachescope.cli.proxy import LOGS
from cachescope.cli.reading import Reading, reads_logs


@reads_logs
def tail(
    reading: Reading,
    paths: Annotated[
        list[str] | None, typer.Argument(metavar="FILES", help="Logs or folders to follow [default: logs].")
    ] = None,
    json: Annotated[bool, typer.Option("--json", help="Print each request as a line of JSON.")] = False,
) -> None:
    """Watch calls as they are recorded. In a pipe, print one line for each."""
    paths = paths or [str(LOGS)]
    if "-" in paths:
        raise typer.BadParameter("standard input cannot be followed; name a file or a folder")
    config, selection = reading.config(), reading.selection()
    waiting = f"Waiting for calls in {', '.join(paths)}. `cachescope proxy` and `cachescope run` record them."
    if sys.stdout.isatty() and not json:
        from cachescope.tui.app import run_app

        run_app(paths, config=config, selection=selection, by=reading.by, follow=True, waiting=waiting)
        return
    from cachescope.logs.paths import expand
    from cachescope.report.live import print_live

    if not any(file.exists() for file in expand(paths)[0]):
        print(waiting, file=sys.stderr)
    with suppress(KeyboardInterrupt):
        print_live(paths, config, selection, json=json)

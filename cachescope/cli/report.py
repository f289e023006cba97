"""`cachescope report`."""

import sys
from typing import Annotated

import typer

from cachescope.cli.reading import Files, Reading, reads_logs


@reads_logs
def report(reading: Reading, paths: Files, json: Annotated[bool, typer.Option("--json")] = False) -> None:
    """Print the findings."""
    if json:
        from cachescope.report import data

        sys.stdout.buffer.writelines(data.report(reading.analyze(paths)))
    else:
        from cachescope.report.terminal import print_report

        print_report(reading.analyze(paths), by=reading.by)


COMMANDS = {"report": report}

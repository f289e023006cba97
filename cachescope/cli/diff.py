"""`cachescope diff`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cachescope.cli.reading import ConfigFile, Reading

if TYPE_CHECKING:
    from cachescope.diagnosis.verdict import Verdict
    from cachescope.engine.analysis import Analysis

_REQUEST = "FILE:LINE in a log, or a file that holds one request body."


def diff(
    before: Annotated[str, typer.Argument(metavar="A", help=_REQUEST)],
    after: Annotated[str, typer.Argument(metavar="B", help="The later request, named in the same way.")],
    full: Annotated[bool, typer.Option("--full", help="Print identical and long stretches too.")] = False,
    exit_code: Annotated[
        bool, typer.Option("--exit-code", help="Exit with 1 unless B begins with the whole of A's prompt.")
    ] = False,
    config_file: ConfigFile = None,
) -> None:
    """Compare two requests, token by token."""
    from cachescope.report.diff.printed import print_diff

    places = [_place(before), _place(after)]
    analysis = Reading(config_file=config_file).analyze(list(dict.fromkeys(file for file, _ in places)))
    comparison = print_diff(*(_request(analysis, *place) for place in places), unfolded=full)
    if exit_code and (comparison.first or not comparison.two_sided):
        raise typer.Exit(1)


def _place(name: str) -> tuple[str, int | None]:
    file, _, line = name.rpartition(":")
    return (file, int(line)) if file and line.isdecimal() and not Path(name).exists() else (name, None)


def _request(analysis: "Analysis", file: str, line: int | None) -> "Verdict":
    from cachescope.model.exchange import LogError

    def named(source: str, number: int | None) -> bool:
        return source in sources and (line is None or number in (line, None))

    known = {verdict.exchange.source for verdict in analysis.requests} | {each.source for each in analysis.skipped}
    sources = {source for source in known if Path(source).resolve() == Path(file).resolve()}
    found = [verdict for verdict in analysis.requests if named(verdict.exchange.source, verdict.exchange.line)]
    if len(found) == 1:
        return found[0]
    if found:
        raise LogError(f"{file} holds {len(found):,} requests. Name one, as in {file}:{found[0].exchange.line}.")
    skipped = next((each for each in analysis.skipped if named(each.source, each.line)), None)
    raise LogError(f"{skipped}." if skipped else f"{file} has no request{f' on line {line}' if line else ''}.")

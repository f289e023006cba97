"""`cachescope diff`."""

from typing import TYPE_CHECKING, Annotated

import typer

from cachescope.cli.places import Place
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

    places = [Place.parse(before), Place.parse(after)]
    analysis = Reading(config_file=config_file).analyze(list(dict.fromkeys(file for file, _ in places)))
    comparison = print_diff(*(_request(analysis, place) for place in places), unfolded=full)
    if exit_code and (comparison.first or not comparison.two_sided):
        raise typer.Exit(1)


def _request(analysis: "Analysis", place: Place) -> "Verdict":
    from cachescope.model.exchange import LogError

    first, *others = place.requests(analysis)
    if others and place.line is None:
        raise LogError(f"{place.file} holds {len(others) + 1:,} requests. Name one, as in {first.exchange.place}.")
    return first

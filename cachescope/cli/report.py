"""`cachescope report`."""

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from cachescope.cli.reading import Files, Reading, reads_logs

if TYPE_CHECKING:
    from cachescope.model.exchange import Skipped

Format = Literal["text", "json", "markdown", "html", "csv"]


@reads_logs
def report(
    reading: Reading,
    paths: Files,
    form: Annotated[Format | None, typer.Option("--format", help="What to print [default: text].")] = None,
    json: Annotated[bool, typer.Option("--json", help="Short for --format json.")] = False,
    no_text: Annotated[bool, typer.Option("--no-text", help="Quote nothing from any prompt.")] = False,
    everything: Annotated[bool, typer.Option("--all", help="List every finding, group and skipped line.")] = False,
) -> None:
    """Print the findings, dearest first, as text or for sharing."""
    if json and form not in (None, "json"):
        raise typer.BadParameter(f"--json cannot go with --format {form}")
    analysis, by, text = reading.analyze(paths), reading.by, not no_text
    match "json" if json else form:
        case "json":
            from cachescope.report import data

            sys.stdout.buffer.writelines(data.report(analysis, by=by, text=text, everything=everything))
        case "csv":
            from cachescope.report import sheet

            sys.stdout.buffer.writelines(sheet.lines(analysis, by=by, text=text))
            warn_of_skipped(analysis.skipped)  # a table has no place for them
        case "markdown" | "html":
            from cachescope.report import markdown, page
            from cachescope.report.outline import outline
            from cachescope.report.spending import Spending

            said = outline(analysis, by=by, text=text, everything=everything)
            document = page.render(said, Spending(analysis)) if form == "html" else markdown.render(said)
            sys.stdout.buffer.write(document.encode())
        case _:
            from cachescope.report.terminal import print_report

            print_report(analysis, by=by, text=text, everything=everything)


def warn_of_skipped(skipped: "Sequence[Skipped]") -> None:
    from cachescope.model.display import visible

    for each in skipped[:10]:
        print(f"cachescope: skipped {visible(str(each))}", file=sys.stderr)
    if skipped[10:]:
        print(f"cachescope: skipped {len(skipped) - 10:,} more", file=sys.stderr)

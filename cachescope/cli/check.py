"""`cachescope check`."""

from pathlib import Path
from typing import Annotated

import typer

from cachescope.cli.estimate import share
from cachescope.cli.reading import Files, Reading, reads_logs
from cachescope.cli.results import AsJson, groups, print_json


@reads_logs
def check(
    reading: Reading,
    paths: Files,
    strict: Annotated[bool | None, typer.Option(help="Count trade-offs, such as expiry, as well as defects.")] = None,
    min_hit_rate: Annotated[
        float | None, typer.Option(metavar="RATE", parser=share, help="Also fail under this hit rate: 0.8 or 80%.")
    ] = None,
    max_waste: Annotated[
        float | None, typer.Option(metavar="USD", min=0, help="Allow findings that waste up to this much in all.")
    ] = None,
    ignore: Annotated[
        list[str] | None, typer.Option(metavar="CAUSE", help="Never fail for this cause. Can be repeated.")
    ] = None,
    text: Annotated[bool, typer.Option(help="Quote the text that changed.")] = True,
    json: AsJson = False,
) -> None:
    """Exit 1 if the logs hold a defect, or break a budget.

    The same settings can stand under [tool.cachescope.check] in pyproject.toml. With --by, each group has to pass.
    """
    import msgspec
    from rich.console import Console

    from cachescope.plan import budget as budgets
    from cachescope.report import check as report

    settings = msgspec.to_builtins(budgets.load_budget(Path.cwd()))
    given = {"strict": strict, "min-hit-rate": min_hit_rate, "max-waste": max_waste}
    settings |= {name: value for name, value in given.items() if value is not None}
    settings["ignore"] += tuple(cause.strip() for causes in ignore or () for cause in causes.split(","))
    try:
        budget = msgspec.convert(settings, budgets.Budget)
    except ValueError as error:
        raise typer.BadParameter(str(error)) from None
    analysis = reading.analyze(paths)
    parts = {
        name: part for name, part in groups(analysis, reading.by).items() if not all(v.failed for v in part.requests)
    } or {None: analysis}
    results = {name: budgets.check(part, budget) for name, part in parts.items()}
    if json:
        print_json({name: report.data(result, parts[name], text=text) for name, result in results.items()})
    else:
        for name, result in results.items():
            report.print_check(result, parts[name], Console(), text=text, group=name)
    if not all(result.passed for result in results.values()):
        raise typer.Exit(1)

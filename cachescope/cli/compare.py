"""`cachescope compare`."""

from typing import Annotated

import typer

from cachescope.cli.reading import Reading, reads_logs
from cachescope.cli.results import AsJson, groups, print_json


@reads_logs
def compare(
    reading: Reading,
    before: Annotated[
        str, typer.Argument(metavar="BEFORE", help="A log, folder or quoted glob from before the change.")
    ],
    after: Annotated[str, typer.Argument(metavar="AFTER", help="The same from after it.")],
    json: AsJson = False,
) -> None:
    """What a change did to the hit rate, the cost per request and the findings.

    With --by, each group that is in both logs is compared by itself.
    """
    from rich.console import Console

    from cachescope.model.exchange import LogError
    from cachescope.plan import comparison
    from cachescope.report import compare as report

    old, new = (groups(reading.analyze([path]), reading.by) for path in (before, after))
    results = {name: comparison.compare(old[name], part) for name, part in new.items() if name in old}
    if not results:
        raise LogError(f"The two logs have no {reading.by} in common.")
    if json:
        print_json({name: report.data(result) for name, result in results.items()})
        return
    for number, (name, result) in enumerate(results.items()):
        if number:
            print()
        report.print_comparison(result, Console(), name)

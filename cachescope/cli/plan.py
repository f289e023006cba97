"""`cachescope plan`."""

from cachescope.cli.reading import Files, Reading, progress_bar, reads_logs
from cachescope.cli.results import AsJson, groups, print_json

_MOST_GROUPS = 10


@reads_logs
def plan(reading: Reading, paths: Files, json: AsJson = False) -> None:
    """Price the alternatives, and find the cheapest markers and lifetimes.

    With --by, each of the ten dearest groups is planned by itself, as if it shared no cache with the others.
    """
    from rich.console import Console

    from cachescope.plan.planner import make_plan
    from cachescope.report.plan import data
    from cachescope.report.plan.terminal import print_plan

    analysis = reading.analyze(paths)
    parts = [part for part in groups(analysis, reading.by).items() if any(each.rates for each in part[1].requests)]
    with progress_bar("Planning") as progress:
        plans = [(name, part, make_plan(part, progress)) for name, part in parts[:_MOST_GROUPS] or [(None, analysis)]]
    if json:
        print_json({name: data.plan(made) for name, _, made in plans})
        return
    for number, (name, part, made) in enumerate(plans):
        if number:
            print()
        print_plan(made, part, Console(), name)
    if len(parts) > _MOST_GROUPS:
        print(f"\n{len(parts) - _MOST_GROUPS:,} cheaper groups were not planned; --where picks one.")

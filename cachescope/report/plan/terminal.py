"""A plan in a terminal, or in a pipe."""

from collections.abc import Iterator

from rich import box
from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Column, Table
from rich.text import Text

from cachescope.engine.analysis import Analysis
from cachescope.model.display import percent, usd
from cachescope.plan.planner import Plan
from cachescope.plan.simulation import Cost
from cachescope.report.outline import subtitle, title
from cachescope.report.palette import PRINTED, Palette
from cachescope.report.plan import words
from cachescope.report.terminal import pairs, show


def print_plan(plan: Plan, analysis: Analysis, console: Console, group: str | None = None) -> None:
    heading = Text(f"Plan for {title(analysis)}{f', {group}' if group else ''}", "bold")
    verdict, figures = words.headline(plan)
    summary = Text.assemble((verdict, "bold green"), "  ", figures)
    show(console, [heading, Text(subtitle(analysis), "dim"), "", summary, "", _scenarios(plan), *_remarks(plan)])
    for step in words.steps(plan):
        lines = Text.assemble((step.title, "bold"), f"\n{step.detail}" if step.detail else "")
        show(console, ["", pairs([(step.label, lines)], 12)])
        if step.code:  # neither indented nor wrapped, so that it can be pasted
            console.print(Text(f"\n{step.code}", PRINTED.accent), soft_wrap=True)
    show(console, ["", Text("Notes", "bold"), pairs(("· ", Text(note)) for note in words.notes(plan))])


def change(before: Cost, after: Cost, colours: Palette = PRINTED) -> tuple[Text, Text]:
    """Green where it is cheaper, and red where it is dearer."""
    difference = round(after.usd - before.usd, 9)
    style = colours.read if difference < 0 else colours.divergent if difference else colours.muted
    amount, share = words.change(before.usd, after.usd)
    return Text(amount, style), Text(share, style)


def _scenarios(plan: Plan) -> Table:
    table = Table(
        Column("Simulated", overflow="fold"),
        *(Column(name, justify="right", no_wrap=True) for name in ("Cost", "Change", "", "Hit")),
        box=box.SIMPLE_HEAD,
        border_style="dim",
        show_edge=False,
        padding=(0, 0, 0, 1),
        pad_edge=False,
    )
    marks = _footnotes(plan)
    for scenario in plan.scenarios:
        if cost := scenario.cost:
            name = Text.assemble(
                words.name(scenario), (f" [{marks[scenario.note]}]", "dim") if scenario.note in marks else ""
            )
            difference = change(plan.as_is, cost) if scenario.kind != "as-is" else ("", "")
            style = "bold" if scenario is plan.chosen else "dim" if scenario.kind == "floor" else None
            table.add_row(name, usd(cost.usd), *difference, percent(cost.hit_rate), style=style)
    return table


def _footnotes(plan: Plan) -> dict[str, int]:
    """Notes on the rows whose names do not say enough."""
    notes = [each.note for each in plan.scenarios if each.cost and each.note and each.kind in ("mended", "keep-alive")]
    return {note: number for number, note in enumerate(dict.fromkeys(notes), 1)}


def _remarks(plan: Plan) -> Iterator[RenderableType]:
    rows = [(f"[{number}] ", note) for note, number in _footnotes(plan).items()]
    unpriced: dict[str, list[str]] = {}
    for scenario in plan.scenarios:
        if scenario.cost is None:
            unpriced.setdefault(scenario.note, []).append(words.name(scenario).removeprefix("Mend: "))
    rows += [("–", f"Not simulated: {'; '.join(dict.fromkeys(names))}. {why}") for why, names in unpriced.items()]
    if rows:
        yield Padding(pairs(((Text(mark), Text(note, "dim")) for mark, note in rows), 4), (1, 0, 0, 0))

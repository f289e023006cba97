"""The parts of the plan screen."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.padding import Padding
from rich.table import Column, Table
from rich.text import Text

from cachescope.model.display import percent, usd, visible
from cachescope.plan.planner import Plan, Scenario
from cachescope.plan.search import Choice
from cachescope.plan.simulation import Cost
from cachescope.report.palette import BAR, Palette
from cachescope.report.plan import words
from cachescope.report.plan.terminal import change
from cachescope.report.tables import tokens
from cachescope.report.terminal import pairs
from cachescope.tui.rows import Rows
from cachescope.tui.theme import palette

_GLYPHS = BAR | {"output": "·"}
_LABEL, _TRIALS = 12, 8
_KEYWORDS = re.compile(r"\b(def|import|from|return|if|with|for|in|else)\b")


def _dollars(cost: Cost) -> dict[str, float]:
    return {"read": cost.read_usd, "written": cost.write_usd, "uncached": cost.uncached_usd, "output": cost.other_usd}


def legend(colours: Palette) -> Text:
    return Text("  ").join(Text.assemble((glyph, colours.of(name)), f" {name}") for name, glyph in _GLYPHS.items())


def headline(plan: Plan, colours: Palette) -> Text:
    verdict, figures = words.headline(plan)
    return Text.assemble((verdict, f"bold {colours.read}"), "  ", figures)


class Scenarios(Rows):
    """Each on one line, with its bill as a bar on the scale of the dearest."""

    plan: Plan

    def show(self, plan: Plan) -> None:
        self.plan = plan
        self.set_count(len(plan.scenarios))
        self.styles.height = self.count + 2
        self.go_to(plan.scenarios.index(plan.chosen))

    def draw(self, index: int, width: int) -> Text:
        plan, colours = self.plan, palette(self)
        scenario = plan.scenarios[index]
        cost, chosen = scenario.cost, scenario is plan.chosen
        dearest = max(each.cost.usd for each in plan.scenarios if each.cost)
        figure = max(len(usd(dearest)), 7) + 2
        room = width - 2 * figure - 9
        name_width = max(min(max(len(words.name(each)) for each in plan.scenarios), room - room // 4), 4)
        name = Text(words.name(scenario), "bold" if chosen else "" if cost else colours.muted)
        name.truncate(name_width, overflow="ellipsis", pad=True)
        line = Text.assemble(("▸ " if chosen else "  ", colours.accent), name)
        if cost is None:
            return line.append("–".rjust(figure), colours.muted)
        line.append(usd(cost.usd).rjust(figure), "bold" if chosen else "")
        differences = change(plan.as_is, cost, colours) if scenario.kind != "as-is" else (Text(), Text())
        for part, cells in zip(differences, (figure + 1, 6), strict=True):
            line.append(part.plain.rjust(cells), part.style)
        line.append("  ")
        cells, spent, start = width - line.cell_len, 0.0, len(line)
        for kind, amount in _dollars(cost).items():
            spent += amount
            line.append(_GLYPHS[kind] * (round(cells * spent / (dearest or 1)) - len(line) + start), colours.of(kind))
        return line


@dataclass
class Detail:
    """What a scenario means and, where there is room, its bill beside the unchanged one."""

    scenario: Scenario
    plan: Plan
    colours: Palette
    brief: Callable[[], bool]

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        scenario, colours = self.scenario, self.colours
        fix = visible(scenario.finding.fix) if scenario.finding and scenario.cost else ""
        if self.brief():
            hits = f"Hit rate {percent(scenario.cost.hit_rate)}." if scenario.cost else ""
            yield Text(" ".join(filter(None, (hits, scenario.note or fix))), colours.muted)
            return
        if scenario.cost:
            yield from ("", _bill(scenario.cost, self.plan.as_is, colours))
        for sentence in filter(None, (scenario.note, fix)):
            yield from ("", Text(sentence))
        for advice in self.plan.advice if scenario.kind in ("best-markers", "recommended") else ():
            choice = (scenario.kind == "recommended" and advice.mended_choice) or advice.choice
            if choice and len(choice.tried) > 1:
                yield from ("", _trials(visible(advice.request.route.model), choice, colours))


def _table(first: str, figures: tuple[str, ...], colours: Palette) -> Table:
    columns = (Column(name, justify="right", no_wrap=True) for name in figures)
    return Table(Column(Text(first)), *columns, box=None, header_style=colours.muted, padding=(0, 0, 0, 2))


def _bill(cost: Cost, before: Cost, colours: Palette) -> Table:
    table = _table("", ("Tokens", "Cost", "As it was"), colours)
    counts, was = {"read": cost.read, "written": cost.write, "uncached": cost.uncached}, _dollars(before)
    for kind, amount in _dollars(cost).items():
        name = Text.assemble((_GLYPHS[kind] * 2, colours.of(kind)), f" {kind}")
        count = tokens(counts[kind]) if kind in counts else ""
        table.add_row(name, count, usd(amount), Text(usd(was[kind]), colours.muted))
    table.add_row("   total", "", Text(usd(cost.usd), "bold"), Text(usd(before.usd), colours.muted))
    table.add_row("   hit rate", "", percent(cost.hit_rate), Text(percent(before.hit_rate), colours.muted))
    return table


def _trials(model: str, choice: Choice, colours: Palette) -> Table:
    table = _table(f"Markers tried for {model}", ("Cost", "Against yours"), colours)
    for trial in sorted([choice.own, *choice.tried[:_TRIALS]], key=lambda trial: round(trial.cost.usd, 9)):
        name = Text(str(trial.policy) if trial.policy else "your markers", "bold" if trial is choice.best else "")
        table.add_row(
            name, usd(trial.cost.usd), change(choice.own.cost, trial.cost, colours)[0] if trial.policy else ""
        )
    return table


def advice(plan: Plan, colours: Palette) -> Group:
    return Group(*_advice(plan, colours))


def _advice(plan: Plan, colours: Palette) -> Iterator[RenderableType]:
    for step in words.steps(plan):
        lines = Text.assemble((step.title, "bold"), f"\n{step.detail}" if step.detail else "")
        yield from (pairs([(Text(step.label, f"not dim bold {colours.accent}"), lines)], _LABEL), "")
        if step.code:
            yield from (Padding(_highlighted(step.code, colours), (1, 2), style=colours.resting_cursor), "")
    yield pairs((Text("· ", f"not dim {colours.muted}"), Text(note, colours.muted)) for note in words.notes(plan))


def _highlighted(code: str, colours: Palette) -> Text:
    """In the theme's own colours. The code is ours, and has nothing but these in it."""
    text = Text(code)
    text.highlight_regex(_KEYWORDS, colours.accent)
    text.highlight_regex(r'"[^"\n]+"', colours.read)
    text.highlight_regex(r'#.*|""".*"""', colours.muted)
    return text

"""The report in a terminal, or in a pipe."""

from collections.abc import Iterable, Iterator

from rich import box
from rich.cells import cell_len
from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.segment import Segment, Segments
from rich.table import Column, Table
from rich.text import Text

from cachescope.engine.analysis import Analysis
from cachescope.model.usage import Usage
from cachescope.report import tables
from cachescope.report.cards import Card
from cachescope.report.outline import Outline, outline
from cachescope.report.palette import BAR, PRINTED
from cachescope.report.quoting import Quote

WIDEST, _LABEL = 100, 10
_TONES = {"defect": "red", "trade-off": "yellow", "provider": "blue", "warning": "yellow"}


def print_report(
    analysis: Analysis,
    *,
    by: str | None = None,
    console: Console | None = None,
    text: bool = True,
    everything: bool = False,
) -> None:
    console = console or Console()
    report = outline(analysis, by=by, text=text, everything=everything)
    show(
        console,
        _sections(report, analysis.totals.usage, min(console.width, WIDEST), plain=console.color_system is None),
    )


def show(console: Console, blocks: Iterable[RenderableType]) -> None:
    """Prints at a width that is easy to read, with no padding at the ends of lines."""
    options = console.options.update_width(min(console.width, WIDEST))
    for block in blocks:
        segments = []
        for line in console.render_lines(block, options, pad=False):
            while line and not line[-1].text.strip():
                line.pop()
            segments += [*line[:-1], *(Segment(last.text.rstrip(), last.style) for last in line[-1:]), Segment.line()]
        console.print(Segments(segments), end="")


def pairs(rows: Iterable[tuple[RenderableType, RenderableType]], label_width: int | None = None) -> Table:
    """Labels, with text that wraps beside them."""
    grid = Table.grid(Column(style="dim", width=label_width, no_wrap=True), Column(overflow="fold"))
    for row in rows:
        grid.add_row(*row)
    return grid


def figures(table: tables.Table, width: int) -> Table:
    """A table whose names give way, so that no figure is cut."""
    first, *rest = (Text(title) for title in table.columns)
    room = width - sum(max(map(len, column)) + 2 for column in list(zip(table.columns, *table.rows, strict=True))[1:])
    drawn = Table(
        Column(first, overflow="fold"),
        *(Column(title, justify="right", overflow="fold") for title in rest),
        box=box.SIMPLE_HEAD,
        border_style="dim",
        show_edge=False,
        padding=(0, 0, 0, 1),
        pad_edge=False,
    )
    for name, *cells in table.rows:
        drawn.add_row(Text(_abridged(name, max(room, 12))), *map(Text, cells))
    return drawn


def _abridged(name: str, width: int) -> str:
    """Names of models, files and users tend to differ at their ends."""
    return name if len(name) <= width else f"{name[: width // 2]}…{name[width // 2 + 1 - width :]}"


def _sections(report: Outline, usage: Usage, width: int, plain: bool) -> Iterator[RenderableType]:
    yield from (Text(report.title, "bold"), Text(report.subtitle, "dim"))
    if report.figures:
        yield from ("", _totals(report))
    if report.mix:
        yield from ("", PRINTED.bar(usage, min(width, 60)), _mix(report.mix))
    for card in report.findings:
        yield ""
        yield from draw_card(card, width, plain)
    if report.after_findings:
        yield from ("", Text(report.after_findings, "dim" if report.findings else "green"))
    if report.warnings:
        yield from ("", Text.assemble(("Warnings", "bold"), ("  no loss has been seen from these", "dim")))
    for card in report.warnings:
        yield ""
        yield from draw_card(card, width, plain)
    for table in report.tables:
        yield from ("", figures(table, width))
    if report.legend:
        yield Text(report.legend, "dim")
    for title, lines in (("Notes", report.notes), (report.skipped_title, report.skipped)):
        if lines:
            yield from ("", Text(title, "bold"), pairs(("· ", Text(line)) for line in lines))


def _totals(report: Outline) -> Table:
    grid = Table.grid(Column(no_wrap=True), Column(justify="right", no_wrap=True), Column(style="dim"), padding=(0, 2))
    for figure in report.figures:
        grid.add_row(figure.label, Text(figure.value, f"bold {_TONES.get(figure.tone, '')}"), Text(figure.note))
    return grid


def _mix(mix: dict[str, int]) -> Text:
    return Text("  ").join(
        Text.assemble((BAR[name] * 2, PRINTED.of(name)), f" {name} {tables.tokens(count)}")
        for name, count in mix.items()
        if count
    )


def draw_card(card: Card, width: int, plain: bool) -> Iterator[RenderableType]:
    colour, indent = _TONES.get(card.tone, "dim"), max(len(card.mark) + 1, 3)
    head = Table.grid(Column(width=indent), Column(ratio=1, overflow="fold"), Column(no_wrap=True), expand=True)
    price = Text.assemble("  ", (card.amount, "bold"), " ", card.amount_note, style=colour)
    head.add_row(Text(card.mark, f"bold {colour}"), Text(card.title, "bold"), price)
    rows = list(_quotes(card.quotes, width - indent - _LABEL, plain)) if card.quotes else []
    rows += [(label, Text(value)) for label, value in card.facts]
    rows.append((card.fix_label, Text(card.fix, "green")))
    yield head
    yield Padding(Text(card.tagline, "dim"), (0, 0, 0, indent))
    yield Padding(pairs(rows, _LABEL), (0, 0, 0, indent))


def _quotes(quotes: tuple[Quote, Quote], width: int, plain: bool) -> Iterator[tuple[str, Text]]:
    """Each side on one line, with the change at the same column and in view."""
    lead = quotes[0].lead
    room = max(width - max(cell_len(quote.changed) for quote in quotes) - 12, width // 4, 1)
    while cell_len(lead) > room:
        lead = "…" + lead[2:]
    for label, quote in zip(("Before", "After"), quotes, strict=True):
        line = Text.assemble(lead, (quote.changed, PRINTED.changed), quote.rest, no_wrap=True)
        line.truncate(width, overflow="ellipsis")
        yield label, line if line else Text("(nothing)", "dim")
    if plain:
        yield "", Text(" " * cell_len(lead) + "^" * min(cell_len(quotes[1].changed) or 1, width - cell_len(lead)))

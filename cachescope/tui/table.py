"""Rows in aligned columns. As the width shrinks, the least useful columns go."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from rich.text import Text
from textual import events
from textual.message import Message

from cachescope.report.diff.lines import fit, hanging
from cachescope.report.palette import Palette
from cachescope.tui.rows import Rows
from cachescope.tui.theme import palette

T = TypeVar("T")

_GAP = 2


@dataclass(frozen=True)
class Column(Generic[T]):
    title: str
    width: int
    """0 shares out what the others leave."""
    cell: Callable[[T, Palette], Text | str]
    """Never raw text from the log."""
    figures: bool = False
    needs: int = 0
    """The least width of the table at which it is shown."""
    muted: bool = False
    upto: int = 1 << 20
    """The width from which a fuller column takes its place."""


class Table(Rows, Generic[T]):
    @dataclass
    class HeadingClicked(Message):
        title: str

    def __init__(self, *, id: str) -> None:
        super().__init__(id=id)
        self.headed = True
        self.items: Sequence[T] = ()
        self.columns: Sequence[Column[T]] = ()
        self.nothing = ("quiet", "")
        """The tone and the words for an empty table."""

    @property
    def current(self) -> T | None:
        return self.items[self.cursor] if self.items else None

    def show(self, items: Sequence[T], columns: Sequence[Column[T]]) -> None:
        self.items, self.columns = items, columns
        self.set_count(len(items))

    def placed(self, width: int) -> list[tuple[Column[T], int]]:
        """The columns that fit, with their widths."""
        columns = [column for column in self.columns if column.needs <= width < column.upto]
        spare = width - sum(column.width + _GAP for column in columns)
        share = spare // max(sum(not column.width for column in columns), 1)
        return [(column, column.width or share) for column in columns]

    def on_click(self, event: events.Click) -> None:
        offset, edge = event.get_content_offset(self), _GAP
        if offset is not None and offset.y < self.headed:
            for column, size in self.placed(self.row_width):
                if edge <= offset.x < edge + size:
                    self.post_message(self.HeadingClicked(column.title))
                edge += size + _GAP

    def draw_instead(self, width: int) -> list[Text]:
        tone, words = self.nothing
        sign, colour = palette(self).tone(tone)
        return list(hanging(Text(f"{sign} ", colour), Text(words), width)) if words else []

    def draw_heading(self, width: int) -> Text:
        cells = (_aligned(Text(column.title), column, size) for column, size in self.placed(width))
        return Text.assemble("  ", Text(" " * _GAP).join(cells), style=palette(self).muted)

    def draw(self, index: int, width: int) -> Text:
        colours, item = palette(self), self.items[index]
        line = Text.assemble(("▸ " if index == self.cursor else "  ", colours.accent))
        for column, size in self.placed(width):
            cell = column.cell(item, colours)
            if isinstance(cell, str):
                cell = Text(cell, colours.muted if column.muted else "")
            line.append(" " * _GAP if len(line) > 2 else "").append(_aligned(cell, column, size))
        return line


def _aligned(cell: Text, column: Column[T], width: int) -> Text:
    return fit(Text.assemble(" " * (width - cell.cell_len), cell) if column.figures else cell, width)

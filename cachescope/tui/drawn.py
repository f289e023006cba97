"""A few lines of text that are drawn for the width and theme of the moment."""

from collections.abc import Callable

from rich.text import Text
from textual.geometry import Size
from textual.strip import Strip
from textual.widget import Widget

from cachescope.report.palette import Palette
from cachescope.tui.theme import palette

Draw = Callable[[int, Palette], list[Text]]


def strip(widget: Widget, line: Text, width: int) -> Strip:
    segments = Text.assemble(line).render(widget.app.console)
    return Strip(segments).adjust_cell_length(width).apply_style(widget.rich_style)


class Drawn(Widget):
    """As tall as its lines. Unlike Static, it asks for a new layout only when their number changes."""

    DEFAULT_CSS = "Drawn { height: auto; }"
    ALLOW_SELECT = False

    def __init__(self, draw: Draw | None = None, *, id: str | None = None) -> None:
        super().__init__(id=id)
        self.auto_links = False
        self._draw = draw
        self._drawn_for: tuple[int, Palette] | None = None
        self._lines: list[Text] = []

    def show(self, draw: Draw | None) -> None:
        self._draw = draw
        self.redraw()

    def redraw(self) -> None:
        height, self._drawn_for = len(self._lines), None
        width = self.size.width
        self.refresh(layout=not width or len(self.lines(width)) != height)

    def lines(self, width: int) -> list[Text]:
        if self._drawn_for != (key := (width, palette(self))):
            self._drawn_for, self._lines = key, self._draw(*key) if self._draw else []
        return self._lines

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return len(self.lines(width))

    def render_line(self, y: int) -> Strip:
        width = self.size.width
        lines = self.lines(width)
        return strip(self, lines[y] if y < len(lines) else Text(), width)

"""A few lines of text that are drawn for the width and theme of the moment."""

from collections.abc import Callable
from functools import lru_cache
from itertools import pairwise

from rich.segment import Segment
from rich.style import Style, StyleType
from rich.text import Text
from textual.geometry import Size
from textual.strip import Strip
from textual.widget import Widget

from cachescope.report.palette import Palette
from cachescope.tui.theme import palette

Draw = Callable[[int, Palette], list[Text]]


def strip(widget: Widget, line: Text, width: int) -> Strip:
    """Rich's own `Text.render` builds every style afresh, which took most of the time of a key press."""
    base, plain = widget.visual_style.rich_style, line.plain
    edges = sorted({0, len(plain), *(edge for start, stop, _ in line.spans for edge in (start, stop))})
    place = {edge: number for number, edge in enumerate(edges)}
    stacks: list[list[StyleType]] = [[base, line.style] for _ in edges]
    for start, stop, style in line.spans:
        for stack in stacks[place[start] : place[stop]]:
            stack.append(style)
    pieces = zip(pairwise(edges), stacks, strict=False)
    segments = [Segment(plain[start:stop], _combined(*stack)) for (start, stop), stack in pieces]
    return Strip(segments).adjust_cell_length(width, base)


@lru_cache(1024)
def _combined(*styles: StyleType) -> Style:
    return Style.combine(Style.parse(style) if isinstance(style, str) else style for style in styles)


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

"""A list with a cursor that draws only the rows in view."""

from dataclasses import dataclass
from typing import ClassVar

from rich.text import Text
from textual import events
from textual.binding import Binding, BindingType
from textual.cache import LRUCache
from textual.geometry import Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from cachescope.report.diff.lines import fit
from cachescope.tui.drawn import strip
from cachescope.tui.theme import palette


class Rows(ScrollView, can_focus=True, inherit_bindings=False):
    """A subclass gives `draw`, and calls `set_count` whenever its rows change."""

    DEFAULT_CSS = "Rows { overflow-x: hidden; }"
    ALLOW_SELECT = False
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,k", "move(-1)", show=False),
        Binding("down,j", "move(1)", show=False),
        Binding("pageup,ctrl+u", "page(-1)", show=False),
        Binding("pagedown,ctrl+d,space", "page(1)", show=False),
        Binding("home,g", "edge(-1)", show=False),
        Binding("end,G", "edge(1)", show=False),
        Binding("enter", "choose", show=False),
    ]

    @dataclass
    class Moved(Message):
        """The user moved the cursor."""

        rows: "Rows"

    @dataclass
    class Chosen(Message):
        """Enter, or a double click."""

        rows: "Rows"

    def __init__(self, *, id: str | None = None) -> None:
        super().__init__(id=id)
        self.auto_links = False
        self.count = self.cursor = 0
        self.headed = False
        """The first line stays in place, and is drawn by `draw_heading`."""
        self._strips: LRUCache[tuple[object, ...], Strip] = LRUCache(512)

    def draw(self, index: int, width: int) -> Text:
        raise NotImplementedError

    def draw_heading(self, width: int) -> Text:
        return Text()

    def draw_beyond(self) -> Text:
        return Text()

    def draw_instead(self, width: int) -> list[Text]:
        """What to show while there are no rows."""
        return []

    @property
    def page(self) -> int:
        return max(self.size.height - self.headed, 1)

    @property
    def row_width(self) -> int:
        return max(self.scrollable_content_region.width - self.show_vertical_scrollbar, 0)

    def set_count(self, count: int) -> None:
        self.count, self.cursor = count, max(min(self.cursor, count - 1), 0)
        self.virtual_size = Size(0, max(count, 1) + self.headed)
        self.redraw()

    def redraw(self) -> None:
        self._strips.clear()
        self.refresh()

    def go_to(self, index: int, *, top: int | None = None) -> None:
        """Moves the cursor, and scrolls as little as keeps it in view, from `top` if that is given."""
        before, self.cursor = self.cursor, max(min(index, self.count - 1), 0)
        top = self.scroll_offset.y if top is None else top
        top = min(max(top, self.cursor - self.page + 1), self.cursor, self.count - self.page)
        self.scroll_target_y = self.scroll_y = max(top, 0)
        self.refresh_line(before + self.headed)
        self.refresh_line(self.cursor + self.headed)

    def jump_to(self, index: int) -> None:
        """As `go_to`, but a row that is out of view comes to the middle."""
        in_view = -1 <= index - self.scroll_offset.y <= self.page
        self.go_to(index, top=None if in_view else index - self.page // 2)

    def validate_scroll_y(self, value: float) -> float:
        """By the rows that there are now. The scroll bar learns of them only at the next layout."""
        return max(min(value, self.count - self.page), 0)

    validate_scroll_target_y = validate_scroll_y

    def move_to(self, index: int, *, top: int | None = None) -> None:
        self.go_to(index, top=top)
        if self.count:
            self.post_message(self.Moved(self))

    def action_move(self, step: int) -> None:
        self.move_to(self.cursor + step)

    def action_page(self, pages: int) -> None:
        self.move_to(self.cursor + pages * self.page, top=self.scroll_offset.y + pages * self.page)

    def action_edge(self, direction: int) -> None:
        self.move_to(direction * self.count)

    def action_choose(self) -> None:
        if self.count:
            self.post_message(self.Chosen(self))

    def clicked_row(self, event: events.Click) -> int | None:
        offset = event.get_content_offset(self)
        if offset is None or offset.y < self.headed:
            return None
        index = offset.y - self.headed + self.scroll_offset.y
        return index if index < self.count else None

    def on_click(self, event: events.Click) -> None:
        if (index := self.clicked_row(event)) is not None:
            self.move_to(index)
            if event.chain == 2:
                self.action_choose()

    def on_resize(self) -> None:
        self.go_to(self.cursor)
        if self.show_vertical_scrollbar:  # it was not told of scrolling while it was hidden
            self.vertical_scrollbar.position = self.scroll_y

    def on_focus(self) -> None:
        self.refresh()

    def on_blur(self) -> None:
        self.refresh()

    def cursor_style(self) -> str:
        return palette(self).cursor if self.has_focus else palette(self).resting_cursor

    def render_line(self, y: int) -> Strip:
        return self.row_at(y).adjust_cell_length(self.size.width, self.visual_style.rich_style)

    def row_at(self, y: int) -> Strip:
        width = self.row_width
        if not self.count:
            lines = self.draw_instead(width)
            return strip(self, lines[y] if y < len(lines) else Text(), width)
        if self.headed and not y:
            return strip(self, self.draw_heading(width), width)
        index = self.scroll_offset.y + y - self.headed
        if index >= self.count:
            return strip(self, self.draw_beyond(), width)
        style = self.cursor_style() if index == self.cursor else ""
        key = (index, width, style, self.app.theme)
        if (drawn := self._strips.get(key)) is None:
            line = fit(self.draw(index, width), width)
            line.stylize_before(style)
            drawn = self._strips[key] = strip(self, line, width)
        return drawn

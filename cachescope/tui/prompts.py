"""The two token streams, which scroll as one."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import ClassVar

from rich.text import Text
from textual import events
from textual.binding import Binding, BindingType
from textual.message import Message
from textual.strip import Strip

from cachescope.model.display import plural
from cachescope.report.diff.comparison import NEW, OLD, Mark
from cachescope.report.diff.lines import SPLIT_FROM
from cachescope.report.diff.paint import Painter
from cachescope.report.diff.sheet import Sheet
from cachescope.tui import minimap
from cachescope.tui.drawn import Draw, strip
from cachescope.tui.rows import Rows
from cachescope.tui.theme import palette

_MOST_MATCHES = 5000


class Prompts(Rows):
    DEFAULT_CSS = "Prompts { height: 1fr; }"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("n", "next(1)", "next difference", show=False),
        Binding("N", "next(-1)", "previous difference", show=False),
        Binding("t", "tokens", "tokens", show=False),
        Binding("z", "fold", "fold", show=False),
        Binding("y", "copy", "copy", show=False),
    ]

    @dataclass
    class Status(Message):
        """Where the cursor is among the differences or matches."""

        words: str

    def __init__(self) -> None:
        super().__init__()
        self.styles.scrollbar_size_vertical = 0  # the minimap stands in for it
        self.painter: Painter | None = None
        self.search: re.Pattern[str] | None = None
        self.show_tokens = False
        self._instead: Draw | None = None
        self._matches: Sequence[Mark] = ()
        self._at: Mark | None = None
        """The difference or match that the cursor was last put on."""
        self._minimap: minimap.Minimap | None = None
        self._map: tuple[tuple[int, str], list[Text]] | None = None

    @property
    def row_width(self) -> int:
        return max(self.size.width - minimap.WIDTH, 1)

    @property
    def splits(self) -> bool:
        return self.size.width >= SPLIT_FROM

    def show(self, sheet: Sheet, start: Mark) -> None:
        self.painter = Painter(sheet, palette(self))
        self._minimap, self._map = minimap.Minimap(sheet.comparison), None
        self._fit()
        self._find_matches()
        self._jump(start)

    def show_instead(self, draw: Draw | None) -> None:
        self.painter, self._minimap, self._instead = None, None, draw
        self.set_count(0)
        self.post_message(self.Status(""))

    def draw_instead(self, width: int) -> list[Text]:
        return self._instead(width, palette(self)) if self._instead else []

    def draw(self, index: int, width: int) -> Text:
        painter = self.painter
        if painter is None:
            return Text()
        painter.palette, painter.show_tokens, painter.search = palette(self), self.show_tokens, self.search
        return painter.line(painter.sheet.rows[index])

    def draw_beyond(self) -> Text:
        return self.painter.blank() if self.painter else Text()

    def cursor_style(self) -> str:
        return palette(self).cursor if self.has_focus else ""

    def render_line(self, y: int) -> Strip:
        line, height = self.row_at(y), self.size.height
        if not (self.painter and self._minimap and y < height):
            return super().render_line(y)
        if not self._map or self._map[0] != (height, self.app.theme):
            self._map = (height, self.app.theme), self._minimap.cells(height, palette(self))
        sheet, top = self.painter.sheet, min(self.scroll_offset.y, self.count - 1)
        first = self._minimap.line_of(sheet.mark(top), height)
        last = self._minimap.line_of(sheet.mark(top + height), height) if top + height < self.count else height
        thumb = "▐" if first <= y <= last and self.count > height else " "
        edge = Text.assemble(" ", self._map[1][y], (thumb, palette(self).faint))
        return Strip.join([line, strip(self, edge, minimap.WIDTH)])

    def _fit(self) -> None:
        if self.painter:
            sheet = self.painter.sheet
            if (sheet.width, sheet.split) != (self.row_width, self.splits and sheet.comparison.two_sided):
                sheet.resize(self.row_width, split=self.splits)
            self.set_count(len(sheet.rows))

    def on_resize(self) -> None:
        if self.painter:
            mark = self._position(self.painter.sheet)
            self._fit()
            self._show_row(self.painter.sheet.find(mark))

    def _position(self, sheet: Sheet) -> Mark:
        return self._at if self._at and sheet.find(self._at) == self.cursor else sheet.mark(self.cursor)

    def _show_row(self, index: int) -> None:
        """With a little of what leads up to it."""
        self.go_to(index, top=0 if index < self.page * 3 // 4 else index - max(self.page // 3, 1) - (not self.splits))
        self.refresh()

    def _jump(self, mark: Mark) -> None:
        if self.painter:
            sheet = self.painter.sheet
            index = sheet.reveal(mark) if mark.offset >= 0 else sheet.find(mark)
            self._at = mark
            self.set_count(len(sheet.rows))
            self._show_row(index)
            self._report()

    def _stops(self) -> Sequence[Mark]:
        return self._matches if self.search else self.painter.sheet.comparison.differences if self.painter else ()

    def _report(self) -> None:
        stops, noun = self._stops(), "match" if self.search else "difference"
        more = "+" if self.search and len(stops) == _MOST_MATCHES else ""
        if self._at in stops:
            words = f"{noun} {stops.index(self._at) + 1:,} of {len(stops):,}{more}"
        elif self.search:
            words = f"{len(stops):,}{more} {'match' if len(stops) == 1 else 'matches'}"
        else:
            words = plural(len(stops), noun) if stops else ""
        self.post_message(self.Status(words))

    def find(self, text: str) -> None:
        """From then on `n` goes from match to match. Empty text ends the search."""
        self.search = re.compile(re.escape(text), 0 if text.lower() != text else re.IGNORECASE) if text else None
        self._find_matches()
        self.redraw()
        if self._matches:
            self.action_next(1)
        else:
            self._report()

    def _find_matches(self) -> None:
        found = self.painter.sheet.comparison.search(self.search) if self.painter and self.search else ()
        self._matches = list(islice(found, _MOST_MATCHES))

    def action_next(self, step: int) -> None:
        stops = self._stops()
        if not (self.painter and stops):
            self.notify("No match." if self.search else "The text has no difference to go to.", timeout=2)
            return
        sheet = self.painter.sheet
        here = self._position(sheet)
        if here in stops:
            index = stops.index(here) + step
        elif step > 0:
            index = bisect_left(stops, self.cursor, key=sheet.find)
        else:
            index = bisect_right(stops, self.cursor - 1, key=sheet.find) - 1
        self._jump(stops[index % len(stops)])

    def action_tokens(self) -> None:
        self.show_tokens = not self.show_tokens
        self.redraw()

    def action_fold(self) -> None:
        if self.painter:
            sheet = self.painter.sheet
            mark = self._position(sheet)
            sheet.toggle_all()
            self.set_count(len(sheet.rows))
            self._show_row(sheet.find(mark))

    def action_choose(self) -> None:
        if self.painter and (fold := (sheet := self.painter.sheet).rows[self.cursor].fold):
            mark, line = sheet.mark(self.cursor), self.cursor - self.scroll_offset.y
            stays = sheet.rows[self.cursor].kind == "run"
            sheet.toggle(fold)
            self.set_count(len(sheet.rows))
            index = self.cursor if stays else sheet.find(mark)
            self.go_to(index, top=index - line)

    def action_copy(self) -> None:
        """The block under the cursor, as it was sent."""
        if self.painter:
            comparison, row = self.painter.sheet.comparison, self.painter.sheet.rows[self.cursor]
            side = OLD if row.cells[NEW] is None else NEW
            text = comparison.texts(comparison.pairs[row.pair])[side]
            self.app.copy_to_clipboard(text)
            self.notify(f"Copied {plural(len(text), 'character')}.", timeout=2)

    def on_click(self, event: events.Click) -> None:
        event.prevent_default()
        offset, index = event.get_content_offset(self), self.clicked_row(event)
        if offset and self._minimap and offset.x >= self.row_width:
            self._jump(self._minimap.mark_at(offset.y, self.size.height))
        elif index is not None and self.painter:
            self.move_to(index)
            if self.painter.sheet.rows[index].kind in ("run", "more"):
                self.action_choose()

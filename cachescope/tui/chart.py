"""The cost timeline."""

from dataclasses import dataclass

from rich.text import Text
from textual import events
from textual.message import Message

from cachescope.diagnosis.verdict import Verdict
from cachescope.model.display import usd
from cachescope.report.diff.lines import clock
from cachescope.report.palette import Palette
from cachescope.report.spending import Bar, Spending
from cachescope.report.tables import tokens
from cachescope.tui.drawn import Drawn

_BLOCKS = " ▁▂▃▄▅▆▇█"


class Chart(Drawn):
    """Bars from zero, with the wasted part on top in the colour of its kind. A click picks a bar's dearest request."""

    @dataclass
    class Picked(Message):
        verdict: Verdict

    def __init__(self) -> None:
        super().__init__(self._draw_bars)
        self._spending: Spending | None = None
        self._selected: Verdict | None = None
        self._bars: list[Bar] = []

    def plot(self, spending: Spending) -> None:
        self._spending = spending
        self.redraw()

    def point_at(self, verdict: Verdict) -> None:
        self._selected = verdict
        self.redraw()

    def on_resize(self) -> None:
        self.redraw()

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if self._spending and offset and offset.x < len(self._bars) and (bar := self._bars[offset.x].requests):
            requests = self._spending.requests[bar.start : bar.stop]
            self.post_message(self.Picked(max(requests, key=lambda each: (each.wasted_usd or 0, each.cost_usd or 0))))

    def _draw_bars(self, width: int, palette: Palette) -> list[Text]:
        spending, self._bars = self._spending, []
        if not spending or width < 8:
            return []
        self._bars = spending.equal_bars(width)
        peak = max(bar.total for bar in self._bars)
        height = max(self.size.height - 1, 1)
        here = self._selected_bar(spending)
        lines = [Text() for _ in range(height)]
        for x, bar in enumerate(self._bars):
            spent, lost = bar.total, sum(bar.lost.values())
            tone = palette.tone(max(bar.lost, key=bar.lost.__getitem__, default=""))[1]
            eighths = max(round(8 * height * spent / peak), 1) if spent > 0 else 0
            for level, line in enumerate(reversed(lines)):
                filled = min(max(eighths - 8 * level, 0), 8)
                wasted = filled and (8 * level + filled / 2) / eighths > 1 - lost / spent
                colour = palette.accent if x == here and height == 1 else tone if wasted else palette.muted
                line.append(*((_BLOCKS[filled], colour) if filled or level else ("▁", palette.faint)))
        return lines if height == 1 else [*lines, _axis(spending, peak, here, width, palette)]

    def _selected_bar(self, spending: Spending) -> int | None:
        number, requests = self._selected.number if self._selected else 0, spending.requests
        held = (bar.requests for bar in self._bars)
        holds = (each and requests[each[0]].number <= number <= requests[each[-1]].number for each in held)
        return next((x for x, found in enumerate(holds) if found), None)


def _axis(spending: Spending, peak: float, here: int | None, width: int, palette: Palette) -> Text:
    first, last = spending.requests[0], spending.requests[-1]
    ends = [f"#{first.number}", f"#{last.number}"]
    if spending.timed:
        span = spending.places[-1] - spending.places[0]
        pattern = "%b %d" if span > 3 * 86_400 else "%b %d %H:%M" if span > 43_200 else "%H:%M" if span > 600 else "%T"
        ends = [clock(time, pattern) for time in (spending.places[0], spending.places[-1])]
    scale = f"cost, tallest {usd(peak)}" if spending.priced else f"input, tallest {tokens(round(peak))} tokens"
    labels = [(0, ends[0]), (width - len(ends[1]), ends[1])]
    if width > len(scale) + 2 * len(ends[0]) + 4:
        labels.append(((width - len(scale)) // 2, scale))
    cells = [" "] * width
    for start, label in labels:
        if here is not None and start - 1 <= here <= start + len(label):  # it steps aside for the pointer
            start = here + 2 if here < width // 2 else here - len(label) - 1
        if (
            start >= 0
            and start + len(label) <= width
            and not "".join(cells[max(start - 1, 0) : start + len(label) + 1]).strip()
        ):
            cells[start : start + len(label)] = label
    axis = Text("".join(cells), palette.muted)
    return axis if here is None else Text.assemble(axis[:here], ("▲", palette.accent), axis[here + 1 :])

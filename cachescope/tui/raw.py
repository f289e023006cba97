"""One call as the log holds it: the request, the reply, the response and the rest."""

from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar

import msgspec
from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.screen import Screen

from cachescope.diagnosis.verdict import Verdict
from cachescope.engine import texts
from cachescope.engine.selection import value_of
from cachescope.model.body import encode
from cachescope.model.display import visible
from cachescope.model.exchange import LogError
from cachescope.model.prompt import Part
from cachescope.report import data
from cachescope.report.diff.comparison import NEW, Comparison, Mark
from cachescope.report.diff.lines import hanging, spread
from cachescope.report.diff.sheet import Sheet
from cachescope.report.diff.side import Side
from cachescope.report.palette import Palette
from cachescope.tui.ask import Ask
from cachescope.tui.background import Background
from cachescope.tui.drawn import Drawn
from cachescope.tui.hints import KeyHints
from cachescope.tui.prompts import Prompts


def _json(name: str, value: Any) -> list[Part]:
    return [Part("user", "other", msgspec.json.format(encode(value)).decode(), name)] if value else []


def _details(verdict: Verdict) -> list[Part]:
    exchange = verdict.exchange
    call = {
        "url": exchange.url.partition("?")[0],  # a key may follow
        "status": exchange.status,
        "caller": exchange.caller,
        "tags": exchange.tags,
        "headers": {name: value_of(verdict, f"header.{name}") for name in exchange.headers},
    }
    return _json("verdict", data.request(verdict)) + _json("call", call)


_VIEWS: dict[str, Callable[[Verdict], list[Part]]] = {
    "Request": lambda verdict: _json("request body", texts.request_body(verdict.digest)),
    "Reply": lambda verdict: [
        msgspec.structs.replace(part, path=f"reply[{index}]")
        for index, part in enumerate(texts.reply_parts(verdict.digest))
    ],
    "Response": lambda verdict: _json("response body", texts.response_body(verdict.digest)),
    "Details": _details,
}
_HINTS = [("←→", "view"), ("/", "search"), ("n", "next match"), ("y", "copy"), ("t", "tokens"), ("esc", "back")]


class RawScreen(Screen[None]):
    DEFAULT_CSS = """
    RawScreen > #views { background: $surface; padding: 0 1; margin-bottom: 1; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape,q,v", "dismiss"),
        Binding("right,l,tab", "turn(1)"),
        Binding("left,h,shift+tab", "turn(-1)"),
        Binding("slash", "search"),
        *(Binding(str(number + 1), f"view({number})") for number in range(len(_VIEWS))),
    ]

    def __init__(self, verdict: Verdict, view: str = "Request") -> None:
        super().__init__()
        self._verdict, self._view, self._status = verdict, list(_VIEWS).index(view), ""
        self._prompts, self._tabs = Prompts(), Drawn(self._draw_tabs, id="views")
        self._reading = Background(self, self._show)

    def compose(self) -> ComposeResult:
        yield from (self._tabs, self._prompts, KeyHints(_HINTS))

    def on_mount(self) -> None:
        self.action_view(self._view)

    def action_turn(self, step: int) -> None:
        self.action_view((self._view + step) % len(_VIEWS))

    def action_view(self, number: int) -> None:
        self._view = number
        self._tabs.redraw()
        self._reading.run(partial(_read, self._verdict, list(_VIEWS)[number], self.app.size.width - 3))

    def action_search(self) -> None:
        self.app.push_screen(Ask("Search", "text in this view"), lambda text: self._prompts.find(text or ""))

    def on_click(self, event: events.Click) -> None:
        if (number := event.style.meta.get("view")) is not None:
            self.action_view(number)

    def on_prompts_status(self, status: Prompts.Status) -> None:
        self._status = status.words
        self._tabs.redraw()

    def _show(self, read: Sheet | str) -> None:
        if isinstance(read, Sheet):
            self._prompts.show(read, Mark(0, NEW, -1))
        else:
            self._prompts.show_instead(lambda width, _: list(hanging(Text("  "), Text(visible(read)), width)))

    def _draw_tabs(self, width: int, palette: Palette) -> list[Text]:
        tabs = Text(f"#{self._verdict.number}  ", "bold")
        for number, name in enumerate(_VIEWS):
            tab = Text(
                f" {name} ", f"reverse {palette.accent}" if number == self._view else f"not bold {palette.muted}"
            )
            tab.apply_meta({"view": number})
            tabs.append(tab)
        place = self._status or visible(self._verdict.exchange.place[-max(width - tabs.cell_len - 2, 1) :])
        return [spread(tabs, Text(place, palette.muted), width)]


def _read(verdict: Verdict, view: str, width: int) -> Sheet | str:
    try:
        parts = _VIEWS[view](verdict)
    except LogError as error:
        return str(error)
    if not parts:
        return f"The log holds no {view.lower()} for this call."
    return Sheet(Comparison(Side(), Side(parts)), width, split=False, unfolded=True)

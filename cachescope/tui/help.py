"""The keys, and what the signs mean."""

from itertools import zip_longest
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.screen import ModalScreen

from cachescope.report.diff.lines import fit
from cachescope.report.palette import BAR, GUTTER, Palette
from cachescope.tui.drawn import Drawn
from cachescope.tui.keys import KEYS

_COLUMN, _KEY = 50, 10
_CLASSES = {"read": "Read from the cache", "written": "Written to the cache", "uncached": "Uncached input"}


class HelpScreen(ModalScreen[None]):
    DEFAULT_CSS = """
    HelpScreen { align: center middle; background: $background 70%; }
    HelpScreen > VerticalScroll {
        width: 108; max-width: 100%; height: auto; max-height: 100%; padding: 1 2; background: $surface;
        border: round $accent; border-subtitle-color: $muted;
    }
    HelpScreen.-narrow > VerticalScroll { padding: 0 2; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape,q,question_mark", "dismiss"),
        Binding("ctrl+c", "app.quit"),
        Binding("j", "app.simulate_key('down')"),
        Binding("k", "app.simulate_key('up')"),
    ]

    def compose(self) -> ComposeResult:
        with VerticalScroll() as box:
            box.border_title, box.border_subtitle = "Help", "↑ ↓ scroll · esc back"
            yield Drawn(_draw)


def _draw(width: int, palette: Palette) -> list[Text]:
    def section(title: str, rows: list[tuple[Text, str]]) -> list[Text]:
        return [Text(title, "bold"), *(Text.assemble(fit(sign, _KEY), words) for sign, words in rows), Text()]

    move, lists, prompts, act = (
        section(title, [(Text(key.shown, f"bold {palette.accent}"), key.words) for key in keys])
        for title, keys in KEYS.items()
    )
    signs = [(Text(f"{BAR[name] * 3} {GUTTER[name]}", palette.of(name)), words) for name, words in _CLASSES.items()]
    signs += [
        (Text.assemble(("▶ ", palette.divergent), ("abc", palette.first_token)), "The first divergent token"),
        (Text("◆──", palette.muted), "A breakpoint: lifetime, position, fate"),
        (Text("~"), "An estimate or a prediction"),
        (Text(*palette.tone("defect")), "An avoidable miss"),
        (Text(*palette.tone("trade-off")), "A trade-off, which may be deliberate"),
        (Text(*palette.tone("provider")), "The provider's miss"),
    ]
    filters = [
        (Text("miss", palette.accent), "Also hit, or failed"),
        (Text("sonnet", palette.accent), "A word in the model, cause or file"),
        (Text("conv=3", palette.accent), "A field, tag or header, as in --where"),
        (Text("-expired", palette.accent), "Leave out what matches"),
    ]
    left, right = [*move, *lists, *act], [*prompts, *section("Signs", signs), *section("Filters", filters)]
    if width < 2 * _COLUMN:
        return [*move, *lists, *prompts, *act, *right[len(prompts) : -1]]
    return [Text.assemble(fit(a, _COLUMN + 2), b) for a, b in zip_longest(left, right, fillvalue=Text())][:-1]

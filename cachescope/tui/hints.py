"""The line of keys at the foot of a screen."""

from collections.abc import Sequence

from rich.cells import cell_len
from textual.content import Content
from textual.style import Style
from textual.widget import Widget

Hint = tuple[str, str]
"""A key as it is pressed, and what it does."""

_SPELLING = {"esc": "escape", "?": "question_mark", "/": "slash"}


class KeyHints(Widget):
    """Shows as many whole hints as fit, and always the last two. A click presses the key."""

    DEFAULT_CSS = """
    KeyHints {
        dock: bottom; height: 1; padding: 0 1; background: $surface;
    }
    """
    ALLOW_SELECT = False

    def __init__(self, hints: Sequence[Hint] = ()) -> None:
        super().__init__()
        self.auto_links = False
        self._hints = hints

    def show(self, hints: Sequence[Hint]) -> None:
        if hints != self._hints:
            self._hints = hints
            self.refresh()

    def render(self) -> Content:
        hints = list(self._hints)
        while len(hints) > 2 and sum(cell_len(key + words) + 3 for key, words in hints) - 2 > self.size.width:
            del hints[-3]
        return Content("  ").join(
            Content.assemble((key, "bold $accent"), (f" {words}", "$muted")).stylize(
                Style.from_meta({"@click": f"app.simulate_key({_SPELLING.get(key, key)!r})"})
            )
            for key, words in hints
        )

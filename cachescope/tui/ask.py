"""One line of input at the foot of the screen."""

from collections.abc import Callable
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.screen import ModalScreen
from textual.widgets import Input, Label


class Ask(ModalScreen[str]):
    """Enter gives the text, and Escape gives none. `typed` hears every change on the way."""

    DEFAULT_CSS = """
    Ask { background: transparent; }
    Ask > Horizontal { dock: bottom; height: 1; background: $panel; }
    Ask Label { padding: 0 1; color: $accent; text-style: bold; }
    Ask Input, Ask Input:focus { width: 1fr; background: $panel; background-tint: $panel 0%; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "dismiss('')"),
        Binding("ctrl+c", "app.quit", priority=True),
    ]

    def __init__(self, label: str, hint: str, value: str = "", typed: Callable[[str], None] | None = None) -> None:
        super().__init__()
        self._label, self._typed = label, typed
        self._input = Input(value, hint, compact=True, max_length=200)

    def compose(self) -> ComposeResult:
        yield Horizontal(Label(self._label), self._input)

    def on_input_changed(self, changed: Input.Changed) -> None:
        if self._typed:
            self._typed(changed.value)

    def on_input_submitted(self, submitted: Input.Submitted) -> None:
        if self.is_active:
            self.dismiss(submitted.value)

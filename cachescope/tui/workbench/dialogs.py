"""The small questions that the workbench asks."""

from collections.abc import Callable, Sequence
from typing import ClassVar, TypeVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.content import Content
from textual.screen import ModalScreen
from textual.widget import Widget
from textual.widgets import Input, Static

from cachescope.model.display import visible
from cachescope.replay.draft import SIDES, Side
from cachescope.tui.hints import Hint, KeyHints

T = TypeVar("T")


class Dialog(ModalScreen[T | None]):
    """A box in the middle of the screen. Escape gives None."""

    DEFAULT_CSS = """
    Dialog { align: center middle; background: $background 60%; }
    Dialog > Vertical {
        width: 96; max-width: 100%; height: auto; max-height: 100%; padding: 1 2 0 2;
        border: round $accent; border-title-style: bold; background: $surface;
    }
    Dialog.-short > Vertical { padding: 0 1; }
    Dialog KeyHints { padding: 0; }
    Dialog .gap { margin-bottom: 1; }
    Dialog Input { border: none; height: 1; padding: 0 1; margin: 1 0; background: $panel; }
    Dialog Input:focus { border: none; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "answer(None)", "cancel"), Binding("ctrl+c", "app.quit")]

    def box(self, title: str, hints: Sequence[Hint], *children: Widget) -> Vertical:
        box = Vertical(*children, KeyHints([*hints, ("esc", "cancel")]))
        box.border_title = Content(visible(title))
        return box

    def action_answer(self, answer: T | None) -> None:
        if self.is_active:  # a second key may be on its way while the first closes the dialog
            self.dismiss(answer)


class Question(Dialog[tuple[str, Sequence[Side]]]):
    """One line of text, and which of the requests it is for."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+r", "request_only", "the request only")]

    def __init__(self, title: str, explanation: str, value: str = "", *, sided: bool = False) -> None:
        super().__init__()
        self._question = title, explanation, value
        self._sided = sided

    def compose(self) -> ComposeResult:
        title, explanation, value = self._question
        hints = [("enter", "both requests"), ("ctrl+r", "the request only")] if self._sided else [("enter", "accept")]
        text = "\n".join(map(visible, explanation.split("\n")))
        yield self.box(title, hints, Static(Content.styled(text, "$muted")), Input(visible(value)))

    @on(Input.Submitted)
    def _submitted(self, event: Input.Submitted) -> None:
        self.action_answer((event.value.strip(), SIDES))

    def action_request_only(self) -> None:
        if self._sided:
            self.action_answer((self.query_one(Input).value.strip(), ["request"]))


def when_given(use: Callable[[T], object]) -> Callable[[T | None], None]:
    """A callback for a dialog that may be cancelled."""

    def callback(answer: T | None) -> None:
        if answer is not None:
            use(answer)

    return callback

"""The confirmation that comes before anything is sent to a real server."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

from rich.table import Column, Table
from rich.text import Text
from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.widgets import Static

from cachescope.model.display import visible
from cachescope.model.exchange import LogError
from cachescope.replay.bench import Bench
from cachescope.replay.destination import Target
from cachescope.replay.draft import Draft, Side
from cachescope.replay.order import Order, make_order
from cachescope.tui.hints import KeyHints
from cachescope.tui.theme import palette
from cachescope.tui.workbench.dialogs import Dialog, Question, when_given

_MOST_REPEATS = 100


@dataclass
class Choices:
    """They outlive one dialog, so that the next trial starts from them."""

    target: Target
    repeats: int = 1
    live: bool = False
    """The key that runs a trial asks to send it live."""
    with_logged: bool = True


class Confirmation(Dialog[Order]):
    DEFAULT_CSS = """
    Confirmation > Vertical { border: round $written; width: 110; }
    Confirmation VerticalScroll { height: auto; max-height: 80vh; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("y", "send", "send"),
        Binding("n,q", "answer(None)", "cancel"),
        Binding("u", "base_url", "base URL"),
        Binding("plus,equals_sign", "repeat(1)", "more runs"),
        Binding("minus", "repeat(-1)", "fewer runs"),
        Binding("a", "with_logged", "as logged too"),
    ]

    def __init__(self, bench: Bench, choices: Choices) -> None:
        super().__init__()
        self._bench, self._choices, self._draft = bench, choices, bench.draft
        self._asked: object = None
        self.order: Order | None = None
        """What `y` would send. None until its terms are on the screen."""

    def compose(self) -> ComposeResult:
        yield self.box("Send to a real server?", [], VerticalScroll(Static(), classes="gap"))

    def on_mount(self) -> None:
        self._ask()

    def _ask(self) -> None:
        choices = replace(self._choices)
        drafts = [self._bench.logged] * bool(choices.with_logged and self._draft.steps) + [self._draft]
        self.order, self._asked = None, choices
        self._estimate(choices, drafts)

    @work(thread=True)
    def _estimate(self, choices: Choices, drafts: list[Draft]) -> None:
        order, terms = None, [("Sends", ", then ".join("your draft" if d.steps else "the logged pair" for d in drafts))]
        try:
            order = make_order(self._bench, drafts, choices.target, choices.repeats)
            terms += order.terms()
            order.check_budget()
        except LogError as error:
            order, terms = None, [*terms, ("Stop", str(error).replace("with --base-url", "by pressing u"))]
        self.app.call_from_thread(self._show, choices, order, terms)

    def _show(self, choices: Choices, order: Order | None, terms: list[tuple[str, str]]) -> None:
        if choices is not self._asked or not self.is_attached:
            return
        colours = palette(self)
        styles = {"To": "bold", "Cost": f"bold {colours.written}", "Note": colours.muted}
        styles |= dict.fromkeys(("Tools", "Stop"), f"bold {colours.divergent}")
        table = Table.grid(Column(style=colours.muted, width=7), Column(overflow="fold"))
        for label, text in terms:
            table.add_row(label, Text(visible(text), styles.get(label, "")))
        self.query_one(Static).update(table)
        hints = [("u", "base URL"), ("+", f"runs: {choices.repeats}")]
        hints += [("a", "only the draft" if choices.with_logged else "as logged too")] * bool(self._draft.steps)
        self.query_one(KeyHints).show([*[("y", "send")] * bool(order), *hints, ("esc", "cancel")])
        self.order = order

    def action_send(self) -> None:
        if self.order:
            self.action_answer(self.order)

    def action_repeat(self, change: int) -> None:
        self._choices.repeats = min(max(self._choices.repeats + change, 1), _MOST_REPEATS)
        self._ask()

    def action_with_logged(self) -> None:
        self._choices.with_logged = not self._choices.with_logged
        self._ask()

    def action_base_url(self) -> None:
        def use(answer: tuple[str, Sequence[Side]]) -> None:
            self._choices.target = replace(self._choices.target, base_url=answer[0] or None)
            self._ask()

        explanation = "Your key and prompts will go there. Leave it empty for the provider's own host."
        self.app.push_screen(Question("Base URL", explanation, self._choices.target.base_url or ""), when_given(use))

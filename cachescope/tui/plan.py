"""The plan screen: what the log would have cost under each alternative, and what to do about it."""

from concurrent.futures import CancelledError
from typing import ClassVar

from rich.text import Text
from textual import on, work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container, Vertical, VerticalScroll
from textual.message import Message
from textual.screen import Screen
from textual.widgets import ProgressBar, Static
from textual.worker import get_current_worker

from cachescope.engine.analysis import Analysis
from cachescope.model.display import visible
from cachescope.model.exchange import LogError
from cachescope.plan.planner import Plan, make_plan
from cachescope.report.outline import subtitle, title
from cachescope.report.plan import words
from cachescope.tui import plan_views as views
from cachescope.tui.hints import KeyHints
from cachescope.tui.theme import palette

_LEAVING = [("d", "theme"), ("q", "back")]


class _Progressed(Message):
    def __init__(self, done: int, total: int) -> None:
        super().__init__()
        self.done, self.total = done, total


class _Planned(Message):
    def __init__(self, heading: tuple[str, str], result: Plan | LogError) -> None:
        super().__init__()
        self.heading, self.result = heading, result


class PlanScreen(Screen[None]):
    # Side by side, each half has to be wide enough for the code.
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (160, "-wide")]  # noqa: RUF012
    CSS = """
    PlanScreen { background: $background; }
    PlanScreen #bar { height: 1; padding: 0 1; background: $surface; text-wrap: nowrap; text-overflow: ellipsis; }
    PlanScreen #headline { height: auto; padding: 1 2; }
    PlanScreen.-short #headline { padding: 0 1; }
    PlanScreen #waiting { height: 1fr; align: center middle; }
    PlanScreen #waiting > * { width: 60; text-align: center; align-horizontal: center; }
    PlanScreen #status { margin-bottom: 1; color: $muted; }
    PlanScreen #body { display: none; layout: horizontal; height: 1fr; }
    PlanScreen.-ready #body { display: block; }
    PlanScreen.-ready #waiting { display: none; }
    PlanScreen #costs, PlanScreen #advice { width: 1fr; }
    PlanScreen .panel {
        padding: 0 1; border: round $faint; background: $background;
        border-title-color: $muted; border-subtitle-color: $muted;
    }
    PlanScreen .panel:focus { border: round $accent; border-title-color: $accent; border-title-style: bold; }
    PlanScreen #scenarios { max-height: 55%; }
    PlanScreen #details { height: 1fr; }
    PlanScreen.-narrow #body { layout: vertical; }
    PlanScreen.-narrow #costs { height: auto; max-height: 22; }
    PlanScreen.-narrow #scenarios { max-height: 20; }
    PlanScreen.-narrow.-short #costs { max-height: 14; }
    PlanScreen.-narrow.-short #scenarios { max-height: 12; }
    PlanScreen.-narrow #details { height: 2; padding: 0 2; border: none; }
    PlanScreen.-narrow #advice { height: 1fr; }
    PlanScreen.-narrow.-short.-reading #costs { display: none; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape,q", "dismiss", "back"),
        Binding("tab,shift+tab", "switch", "other panel"),
        Binding("j", "app.simulate_key('down')", "down"),
        Binding("k", "app.simulate_key('up')", "up"),
        Binding("g", "app.simulate_key('home')", "top"),
        Binding("G", "app.simulate_key('end')", "bottom"),
        Binding("c", "copy", "copy the code"),
    ]

    def __init__(self, analysis: Analysis) -> None:
        super().__init__()
        self.plan: Plan | None = None
        self._analysis, self._heading = analysis, ("", "")

    def compose(self) -> ComposeResult:
        yield Static(id="bar")
        yield Static(id="headline")
        with Vertical(id="waiting"):
            yield Static("Simulating the alternatives", id="status", markup=False)
            yield ProgressBar(total=1, show_eta=False)
        with Container(id="body"):
            with Vertical(id="costs"):
                yield views.Scenarios(id="scenarios").add_class("panel")
                yield VerticalScroll(Static(id="detail"), id="details", classes="panel", can_focus=False)
            yield VerticalScroll(Static(id="steps"), id="advice", classes="panel")
        yield KeyHints(_LEAVING)

    def on_mount(self) -> None:
        self.query_one("#scenarios").border_title = "What this log would cost"
        self.query_one("#advice").border_title = "What to do"
        self.app.theme_changed_signal.subscribe(self, lambda _: self._draw())
        self._draw()
        self._simulate()

    @work(thread=True)
    def _simulate(self) -> None:
        worker, analysis = get_current_worker(), self._analysis

        def progress(done: int, total: int) -> None:
            if worker.is_cancelled:
                raise CancelledError
            self.post_message(_Progressed(done, total))

        heading = title(analysis), subtitle(analysis)
        try:
            self.post_message(_Planned(heading, make_plan(analysis, progress)))
        except LogError as error:
            self.post_message(_Planned(heading, error))
        except CancelledError:
            pass

    @on(_Progressed)
    def _advance(self, message: _Progressed) -> None:
        self.query_one(ProgressBar).update(progress=message.done, total=message.total)

    @on(_Planned)
    def _arrive(self, message: _Planned) -> None:
        self._heading = message.heading
        if isinstance(message.result, LogError):
            self.query_one("#status", Static).update(visible(str(message.result)))
            self.query_one(ProgressBar).display = False
        else:
            self.plan = message.result
            self.add_class("-ready")
            copying = [("c", "copy the code")] if self._code() else []
            self.query_one(KeyHints).show([("↓", "next"), ("tab", "other panel"), *copying, *_LEAVING])
            self.query_one(views.Scenarios).focus().show(self.plan)
        self._draw()

    def _draw(self) -> None:
        colours, plan, (name, period) = palette(self), self.plan, self._heading
        bar = Text.assemble(("Plan", f"bold {colours.accent}"), "  ", (name, "bold"), "  ", (period, colours.muted))
        self.query_one("#bar", Static).update(bar)
        if plan:
            self.query_one("#headline", Static).update(views.headline(plan, colours))
            self.query_one("#steps", Static).update(views.advice(plan, colours))
            self.query_one("#scenarios").border_subtitle = views.legend(colours)
            self._draw_detail()

    @on(views.Scenarios.Moved)
    def _draw_detail(self) -> None:
        if self.plan:
            scenario = self.plan.scenarios[self.query_one(views.Scenarios).cursor]
            self.query_one("#details").border_title = Text(words.name(scenario))
            self.query_one("#detail", Static).update(views.Detail(scenario, self.plan, palette(self), self._brief))

    def _brief(self) -> bool:
        return self.has_class("-narrow")

    def action_switch(self) -> None:
        """On a small terminal, the advice takes the whole screen while it is being read."""
        if self.plan:
            reading = not self.query_one("#advice").has_focus
            self.set_class(reading, "-reading")
            self.query_one("#advice" if reading else "#scenarios").focus()

    def action_copy(self) -> None:
        if code := self._code():
            self.app.copy_to_clipboard(code)
            self.notify("Copied the code.")

    def _code(self) -> str | None:
        return next((step.code for step in words.steps(self.plan) if step.code), None) if self.plan else None

"""The workbench screen. Whatever touches the bench runs in a thread, in the order in which it was asked for."""

import asyncio
from collections.abc import Callable
from functools import partial
from threading import Event
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, VerticalScroll

from cachescope.diagnosis.verdict import Verdict
from cachescope.engine.config import Config
from cachescope.model.display import visible
from cachescope.model.exchange import LogError
from cachescope.replay.bench import Bench
from cachescope.replay.destination import Target
from cachescope.replay.live import send
from cachescope.replay.order import Order
from cachescope.report.diff.explain import Explanation
from cachescope.report.palette import Palette
from cachescope.report.replay import Row
from cachescope.tui.ask import Ask
from cachescope.tui.drawn import Drawn
from cachescope.tui.hints import KeyHints
from cachescope.tui.rows import Rows
from cachescope.tui.table import Table
from cachescope.tui.workbench import views
from cachescope.tui.workbench.block import Spot
from cachescope.tui.workbench.confirm import Choices, Confirmation
from cachescope.tui.workbench.dialogs import when_given
from cachescope.tui.workbench.editing import Editing
from cachescope.tui.workbench.keys import KEYS, Help

_HINTS = [
    *(("f", "fix"), ("r", "run"), ("l", "live"), ("e", "edit"), ("u", "undo"), ("c", "changes"), ("b", "marker")),
    *(("T", "lifetime"), ("M", "model"), ("S", "setting"), ("w", "wait"), ("R", "revert"), ("p", "pin")),
    *(("s", "save"), ("x", "export"), ("tab", "trials"), ("?", "help"), ("esc", "back")),
]


class WorkbenchScreen(Editing):
    """`block` is the side (0 for the baseline) and the index of the block to open on, and `edit` opens its editor."""

    SCOPED_CSS = False
    DEFAULT_CSS = """
    WorkbenchScreen { overflow: hidden; }
    WorkbenchScreen > #masthead { padding: 0 2; }
    WorkbenchScreen > #top { height: 11; }
    WorkbenchScreen #trials, WorkbenchScreen #changes {
        height: 100%; border: round $faint; padding: 0 1; border-title-style: bold; border-title-color: $foreground;
    }
    WorkbenchScreen #trials:focus, WorkbenchScreen #changes:focus { border: round $accent; }
    WorkbenchScreen #trials { width: 5fr; }
    WorkbenchScreen #changes { width: 2fr; }
    WorkbenchScreen > #verdict { padding: 1 2; min-height: 6; max-height: 35%; }
    WorkbenchScreen.-short > #masthead { padding: 0 1; }
    WorkbenchScreen.-short > #top { height: 5; }
    WorkbenchScreen.-short #trials, WorkbenchScreen.-short #trials:focus { border: none; }
    WorkbenchScreen.-short > #verdict { padding: 0 1; min-height: 3; max-height: 9; }
    WorkbenchScreen.-narrow #changes, WorkbenchScreen.-short #changes { display: none; }
    WorkbenchScreen > #all-changes {
        display: none; height: 1fr; border: round $faint; padding: 0 1;
        border-title-style: bold; border-title-color: $foreground; border-subtitle-color: $muted;
    }
    WorkbenchScreen.-changes > #all-changes { display: block; }
    WorkbenchScreen.-changes > Compare, WorkbenchScreen.-changes #changes { display: none; }
    """
    ALLOW_SELECT = False
    AUTO_FOCUS = "Prompts"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(key.keys, key.action, key.words, show=False) for keys in KEYS.values() for key in keys if key.action
    ]

    def __init__(
        self,
        verdict: Verdict,
        config: Config,
        edit: bool = False,
        *,
        block: tuple[int, int] | None = None,
        bench: Bench | None = None,
        choices: Choices | None = None,
    ) -> None:
        super().__init__(choices or Choices(Target()))
        self._open = (lambda: bench) if bench else partial(Bench, verdict, config)
        self._opens_editor, self._first_block = edit, block
        self.trials: Table[Row] = Table(id="trials")
        self._pinned: Row | None = None
        self._stop: Event | None = None
        """Set while a live trial runs."""
        self._doing = self._problem = ""
        self._turn = asyncio.Lock()
        self._warned_at: object = None

    def compose(self) -> ComposeResult:
        yield Drawn(lambda *to: views.masthead(self.bench, self.trials.current, self._doing, *to), id="masthead")
        with Horizontal(id="top"):
            yield self.trials
            yield VerticalScroll(Drawn(self._draw_changes), id="changes")
        yield Drawn(self._draw_verdict, id="verdict")
        yield self.compare
        yield VerticalScroll(Drawn(self._draw_changes), id="all-changes")
        yield KeyHints(_HINTS)

    def on_mount(self) -> None:
        self.trials.border_title = "Trials"
        for changes in self.query("#changes, #all-changes"):
            changes.border_title = "Changes"
        self.query_one("#all-changes").border_subtitle = "c shows the prompts"
        self.run_worker(self._start)  # type: ignore[arg-type]

    def on_unmount(self) -> None:
        if self._stop:
            self._stop.set()

    async def _start(self) -> None:
        async with self._turn:
            try:
                self.bench = await asyncio.to_thread(self._open)
                await asyncio.to_thread(self.bench.run)
            except LogError as error:
                self._fail(str(error))
                return
            self.show_bench(self._first_block)
        if self._opens_editor:
            self.edit_at(Spot.first(self.bench, self._first_block))

    def do(self, job: Callable[[Bench], object], at: tuple[int, int] | None = None) -> None:
        async def in_turn() -> None:
            async with self._turn:
                if self.bench is None:
                    return
                before = self.bench.state, len(self.bench.trials)
                try:
                    outcome = await asyncio.to_thread(job, self.bench)
                except LogError as error:
                    self.notify(visible(str(error)), severity="warning", markup=False)
                    return
                if self.bench.state is not before[0] or len(self.bench.trials) != before[1]:
                    self._problem = ""
                    self.show_bench(at)
                if isinstance(outcome, str):
                    self.notify(visible(outcome), markup=False)
                elif callable(outcome) and self.is_active:
                    outcome()

        self.run_worker(in_turn)  # type: ignore[arg-type]

    # What is shown

    def show_bench(self, at: tuple[int, int] | None = None) -> None:
        assert self.bench
        rows = views.rows(self.bench)
        self.trials.show(rows, views.columns(self._pinned))
        self.trials.go_to(len(rows) - 1)
        self._show_row(at)

    def _show_row(self, at: tuple[int, int] | None = None) -> None:
        if (row := self.trials.current) is None:
            return
        pinned = self._pinned if self._pinned and self._pinned.request is not row.request else None
        left = pinned.request if pinned else row.baseline
        titles = (f"request of {pinned.title}" if pinned else "baseline", f"request of {row.title}")
        self.compare.show(left, row.request, titles=titles, at=at)
        self.trials.redraw()
        self._redraw()

    def _redraw(self) -> None:
        for part in self.query("#masthead, #verdict, #changes > Drawn, #all-changes > Drawn").results(Drawn):
            part.redraw()

    def _fail(self, problem: str) -> None:
        self._problem = problem
        self._redraw()

    def _draw_verdict(self, width: int, palette: Palette) -> list[Text]:
        if self._problem:
            headline = "The live trial stopped, and your edits are kept" if self.bench else "This cannot be replayed"
            said = Explanation("warning", headline, facts=[("Why", self._problem)])
        elif self.bench and (row := self.trials.current):
            said = views.explanation(self.bench, row)
        else:
            return [Text("Reading the two requests…", palette.muted)]
        return said.lines(width, palette, ruled=self.has_class("-short"))

    def _draw_changes(self, width: int, palette: Palette) -> list[Text]:
        return views.change_lines(self.bench.state.changes, width, palette) if self.bench else []

    def on_rows_moved(self, moved: Rows.Moved) -> None:
        moved.stop()
        if moved.rows is self.trials:
            self._problem = ""
            self._show_row()

    def show_draft(self) -> None:
        assert self.bench
        self._pinned, listed = None, views.rows(self.bench)
        if listed[-1].trial and listed[-1].trial.host:  # what was sent live has a nonce in it
            listed.append(Row.of(views.DRAFT, self.bench.state.prediction))
        self.trials.show(listed, views.columns(None))
        self.trials.move_to(len(listed) - 1)

    # The keys

    def action_fix(self) -> None:
        def fix(bench: Bench) -> object:
            if not bench.fix():
                return bench.advice() or "There is nothing to fix."
            return self._reveal_changes

        self.do(fix)

    def _reveal_changes(self) -> None:
        if not self.query_one("#changes").display:
            self._show_changes(True)

    def action_run(self) -> None:
        if self.choices.live:
            self.action_live()
        else:
            self.do(Bench.run)

    def action_live(self) -> None:
        def ask(bench: Bench) -> object:
            if self._stop:
                return "A live trial is running. Escape cancels it."
            return lambda: self.app.push_screen(Confirmation(bench, self.choices), when_given(self._send))

        self.do(ask)

    def _send(self, order: Order) -> None:
        async def sending(bench: Bench, stop: Event) -> None:
            problem = ""
            try:
                later = asyncio.get_running_loop().call_soon_threadsafe
                await asyncio.to_thread(send, bench, order, stop=stop, tell=lambda doing: later(self._tell, doing))
                self.choices.with_logged = False
            except LogError as error:
                problem = str(error)
            finally:
                stop.set()
            self._stop, self._doing, self._problem = None, "", problem
            self.show_bench()

        assert self.bench
        self._stop, self._problem = Event(), ""
        self._tell(f"Connecting to {order.hosts}")
        self.run_worker(partial(sending, self.bench, self._stop))  # type: ignore[arg-type]

    def _tell(self, doing: str) -> None:
        if self._stop:
            self._doing = doing
            self._redraw()

    def action_step(self, step: int) -> None:
        self.trials.action_move(step)

    def action_pin(self) -> None:
        row = self.trials.current
        self._pinned = None if self._pinned and row and self._pinned.request is row.request else row
        self.trials.show(self.trials.items, views.columns(self._pinned))
        self._show_row()
        if self._pinned:
            self.notify("Pinned. [ and ] choose the trial to compare it with.", timeout=3, markup=False)

    def action_changes(self) -> None:
        self._show_changes(not self.has_class("-changes"))

    def _show_changes(self, shown: bool) -> None:
        self.set_class(shown, "-changes")
        self.set_focus(self.query_one("#all-changes") if shown else self.compare.prompts, scroll_visible=False)

    def action_search(self) -> None:
        self._show_changes(False)
        self.app.push_screen(Ask("Search", "text in either prompt"), lambda text: self.compare.prompts.find(text or ""))

    def action_help(self) -> None:
        self.app.push_screen(Help())

    def action_back(self) -> None:
        if self._stop:
            self._stop.set()
        elif self.compare.prompts.search:
            self.compare.prompts.find("")
        elif self._pinned:
            self._pinned = None
            self.show_bench()
        elif (unsaved := self.unsaved()) and unsaved != self._warned_at:
            self._warned_at = unsaved
            self.notify("Your edits or live trials are not saved. Press it again to leave.", severity="warning")
        elif self.is_active:
            self.dismiss()

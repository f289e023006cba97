"""The main screen. It ties the selection in the lists to the verdict and the panes."""

from dataclasses import replace
from functools import partial
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.screen import Screen

from cachescope.diagnosis.verdict import Fault, Verdict
from cachescope.engine.analysis import Analysis
from cachescope.engine.selection import value_of
from cachescope.model.display import visible
from cachescope.report.diff.explain import Explanation, explain, explain_pair
from cachescope.report.diff.lines import hanging
from cachescope.report.palette import Palette
from cachescope.tui.background import Background
from cachescope.tui.chart import Chart
from cachescope.tui.compare import Compare
from cachescope.tui.drawn import Drawn
from cachescope.tui.header import Masthead, expiries
from cachescope.tui.hints import Hint, KeyHints
from cachescope.tui.keys import ACTIONS
from cachescope.tui.lists import Lists
from cachescope.tui.loading import Loader
from cachescope.tui.prompts import Prompts
from cachescope.tui.query import Scope
from cachescope.tui.rows import Rows
from cachescope.tui.summary import Summary


class MainScreen(Screen[None]):
    DEFAULT_CSS = """
    MainScreen {
        overflow: hidden;
        & > #expiries { padding: 0 2; }
        & > #verdict { padding: 1 2; min-height: 5; max-height: 35%; }
        &.-short > #expiries { padding: 0 1; }
        &.-short > #verdict { padding: 0 1; border-top: solid $faint; min-height: 4; max-height: 34%; }
        &.-prompts-only > Lists, &.-prompts-only > Masthead, &.-prompts-only > #verdict { display: none; }
        &.-list-only > Compare { display: none; }
        &.-list-only > Lists, &.-list-only > Lists > Rows, &.-list-only > Lists > #findings {
            height: 1fr; max-height: 100%;
        }
    }
    """
    ALLOW_SELECT = False
    AUTO_FOCUS = ""
    BINDINGS: ClassVar[list[BindingType]] = [
        *(Binding(key.keys, key.action, key.words, show=False) for key in ACTIONS),
        *(Binding(str(number + 1), f"open({number})", show=False) for number in range(4)),
        Binding("right,l", "turn(1)", show=False),
        Binding("left,h", "turn(-1)", show=False),
    ]

    def __init__(self, loader: Loader, by: str | None = None, waiting: str = "") -> None:
        super().__init__()
        self.loader, self._waiting = loader, waiting
        self.header, self.lists, self.compare = Masthead(loader), Lists(by, loader.follow), Compare()
        self.selected: Verdict | None = None
        self.summary: Summary | None = None
        self.steering = False
        """The user has moved, so the selection no longer follows the dearest finding or the newest request."""
        self._showing: tuple[Verdict | None, Verdict, Fault | None] | None = None
        self._explanation: Explanation | None = None
        self._verdict = Drawn(self._draw_verdict, id="verdict")
        self._expiries = Drawn(lambda width, palette: expiries(self.lists.latest, width, palette), id="expiries")
        self._hints, self._status = KeyHints(), ""
        self._summing = Background(self, self._show_summary)

    def compose(self) -> ComposeResult:
        yield from (self.header, self._expiries, self.lists, self._verdict, self.compare, self._hints)

    def on_mount(self) -> None:
        self.lists.open(self.lists.active)
        self._progress = self.set_interval(0.2, self.header.redraw)
        if self.loader.follow:
            self.set_interval(1, self._count_down)

    # What arrives from the log

    def show(self, analysis: Analysis) -> None:
        if self.steering and self.loader.follow and self.loader.caught_up:
            self.lists.unseen += max(len(analysis.requests) - len(self.lists.analysis.requests), 0)
        self.lists.show(analysis)
        self._expiries.redraw()
        self._verdict.redraw()
        self._summing.run(partial(Summary, analysis))

    def _show_summary(self, summary: Summary) -> None:
        self.summary = summary
        if self.loader.caught_up:
            self._progress.pause()
        self.header.show(summary)
        self.lists.show_summary(summary)
        if not (self.steering or self.loader.follow):
            self.lists.findings.go_to(0)
            self._select_finding()
        elif self.lists.active is self.lists.findings and self.loader.caught_up and not self.loader.follow:
            self._select_finding()

    def on_lists_arranged(self) -> None:
        lists, requests = self.lists, self.lists.requests
        if self.loader.follow and not self.steering:
            if requests.items:
                self.select(
                    max(requests.items, key=lambda each: each.number)
                    if lists.asked.sort != "time" or lists.asked.reverse
                    else requests.items[-1]
                )
        elif self.selected and (index := lists.index_of(self.selected)) is not None:
            requests.go_to(index)
            if requests.items[index] is not self.selected and lists.active is requests:
                self.select(requests.items[index])
        elif lists.active is requests and requests.items:
            self.select(requests.items[0])
        self._hint()

    def _count_down(self) -> None:
        for part in (self._expiries, self.lists.active):
            part.redraw()

    # The selection

    def select(self, verdict: Verdict, fault: Fault | None = None) -> None:
        self.selected, pinned = verdict, self.lists.pinned
        if (index := self.lists.index_of(verdict)) is not None:
            self.lists.requests.go_to(index)
        left = pinned if pinned and pinned.exchange is not verdict.exchange else verdict.baseline
        if self._showing != (left, verdict, fault):
            self._showing = left, verdict, fault
            self.compare.show(left, verdict, titles=("pinned", "") if pinned and left is pinned else None, fault=fault)
            self.header.chart.point_at(verdict)

    def _select_finding(self) -> None:
        if finding := self.lists.findings.current:
            self.select(finding.example, finding.fault)
        elif requests := self.lists.analysis.requests:
            self.select(next((each for each in reversed(requests) if each.baseline), requests[-1]))

    def _go(self, verdict: Verdict) -> None:
        """To a request, with the list of requests open and showing it."""
        self.steering, in_prompts = True, self.compare.prompts.has_focus
        self.select(verdict)
        if self.lists.index_of(verdict) is None:
            self.lists.ask(replace(self.lists.asked, text="", scope=None))
        if not self.has_class("-prompts-only"):
            self.lists.open(self.lists.requests)
        if in_prompts:
            self.set_focus(self.compare.prompts, scroll_visible=False)

    def on_compare_ready(self, ready: Compare.Ready) -> None:
        shown = ready.shown
        if shown.left and shown.left is not shown.right.baseline:
            self._explanation = explain_pair(shown.sheet and shown.sheet.comparison, shown.left, shown.right)
        else:
            self._explanation = explain(shown.right, shown.fault)
        self._verdict.redraw()

    def _draw_verdict(self, width: int, palette: Palette) -> list[Text]:
        if self._explanation:
            return self._explanation.lines(width, palette)
        if self.loader.follow and self.loader.caught_up and not self.lists.analysis.requests:
            words = self._waiting or f"Waiting for calls in {', '.join(self.loader.paths)}."
            return [row for line in words.splitlines() for row in hanging(Text(), Text(visible(line) or " "), width)]
        return []

    def on_rows_moved(self, moved: Rows.Moved) -> None:
        self.steering, lists = True, self.lists
        if moved.rows is lists.findings:
            self._select_finding()
        elif moved.rows is lists.requests and (verdict := lists.requests.current):
            self.select(verdict)
            if lists.unseen:
                lists.unseen = min(lists.unseen, lists.analysis.requests[-1].number - verdict.number)
                lists.retitle()
        elif moved.rows is lists.totals and (group := lists.totals.current):
            self.select(max(group.requests, key=lambda each: (each.wasted_usd or 0, each.lost_tokens, each.number)))
        self._hint()

    def on_rows_chosen(self, chosen: Rows.Chosen) -> None:
        self.steering, lists = True, self.lists
        if chosen.rows is lists.findings and (finding := lists.findings.current):
            calls = {each.exchange for each in (*finding.requests, *finding.hidden)}
            scope = Scope(finding.summary, lambda verdict: verdict.exchange in calls)
        elif chosen.rows is lists.totals and (group := lists.totals.current):
            key = lists.keys[0]
            scope = Scope(f"{key} {group.value}", lambda verdict: value_of(verdict, key) == group.value)
        else:
            self.set_focus(self.compare.prompts, scroll_visible=False)
            return
        lists.open(lists.requests)
        lists.ask(replace(lists.asked, text="", scope=scope))

    def on_chart_picked(self, picked: Chart.Picked) -> None:
        self._go(picked.verdict)

    # The keys

    def on_descendant_focus(self) -> None:
        self._hint()

    def on_prompts_status(self, status: Prompts.Status) -> None:
        self._status = status.words
        self._hint()

    def _hint(self) -> None:
        lists, prompts = self.lists, self.compare.prompts
        hints: list[Hint] = [("F", "follow")] if self.loader.follow and self.steering else []
        if prompts.search or lists.pinned or lists.asked.filters:
            hints.append(("esc", "end search" if prompts.search else "unpin" if lists.pinned else "all requests"))
        if prompts.search:
            hints.append(("n", self._status))
        elif self._status:
            hints.append(("n", "next difference"))
        hints.append(("m", "next miss"))
        if prompts.has_focus:
            hints += [("z", "unfold"), ("t", "tokens"), ("/", "search"), ("y", "copy"), ("o", "zoom"), ("tab", "list")]
        else:
            own = {lists.requests: [("f", "filter"), ("s", "sort"), ("x", "pin")], lists.totals: [("s", "regroup")]}
            hints += [*own.get(lists.active, []), ("←→", "lists"), ("tab", "prompts"), ("t", "tokens"), ("/", "search")]
        hints += [("b", "baseline"), ("v", "raw"), ("c", "costs"), ("e", "edit"), ("r", "replay"), ("p", "plan")]
        self._hints.show([*hints, ("?", "help"), ("q", "quit")])

    def action_open(self, number: int) -> None:
        self.remove_class("-prompts-only")
        self.lists.open(self.lists.tabs[number])
        if self.lists.active is self.lists.findings and self.lists.findings.count:
            self.steering = True
            self._select_finding()

    def action_turn(self, step: int) -> None:
        tabs = self.lists.tabs
        self.action_open((tabs.index(self.lists.active) + step) % len(tabs))

    def action_step(self, step: int) -> None:
        requests = self.lists.requests
        if 0 <= requests.cursor + step < requests.count:
            self._go(requests.items[requests.cursor + step])

    def action_miss(self, step: int) -> None:
        items, start = self.lists.requests.items, self.lists.requests.cursor
        around = (items[(start + step * distance) % len(items)] for distance in range(1, len(items) + 1))
        if found := next((verdict for verdict in around if verdict.faults), None):
            self._go(found)
        else:
            self.notify("None of these requests missed.", timeout=2)

    def action_baseline(self) -> None:
        if self.selected and self.selected.baseline:
            self._go(self.selected.baseline)
        else:
            self.notify("No earlier request shares this one's prefix.", timeout=2)

    def action_follow(self) -> None:
        if self.loader.follow:
            self.steering, self.lists.unseen = False, 0
            self.action_open(1)
            self.on_lists_arranged()
        else:
            self.notify("`cachescope tail` follows a log as it grows.", timeout=3, markup=False)

    def action_pin(self) -> None:
        again = self.lists.pinned and self.selected and self.lists.pinned.exchange is self.selected.exchange
        self._pin(None if again else self.selected)
        if self.lists.pinned:
            self._go(self.lists.pinned)
            self.notify(f"#{self.lists.pinned.number} is pinned. Move to the request to compare it with.", timeout=3)

    def _pin(self, verdict: Verdict | None) -> None:
        self.lists.pinned = verdict
        self.lists.requests.redraw()
        if self.selected:
            self.select(self.selected)
        self._hint()

    def action_back(self) -> None:
        lists = self.lists
        if self.compare.prompts.search:
            self.compare.prompts.find("")
        elif lists.pinned:
            self._pin(None)
        elif lists.asked.filters:
            lists.ask(replace(lists.asked, text="", scope=None))
        else:
            self.remove_class("-prompts-only", "-list-only")
            lists.open(lists.active)

    def action_order(self) -> None:
        self.lists.next_order()

    def action_reverse(self) -> None:
        self.lists.sort_by(self.lists.asked.sort)

    def action_filter(self) -> None:
        from cachescope.tui.ask import Ask

        def narrow(text: str | None) -> None:
            self.lists.ask(replace(self.lists.asked, text=text or ""))

        self.action_open(1)
        hint = "miss · sonnet · conv=3 · cause=expired · -failed"
        self.app.push_screen(Ask("Filter", hint, self.lists.asked.text, narrow), narrow)

    def action_search(self) -> None:
        from cachescope.tui.ask import Ask

        self.steering = True
        self.app.push_screen(Ask("Search", "text in either prompt"), lambda text: self.compare.prompts.find(text or ""))

    async def action_prompts(self, action: str) -> None:
        self.steering = True
        await self.compare.prompts.run_action(action)

    def action_costs(self) -> None:
        self.compare.toggle_costs()

    def action_zoom(self) -> None:
        if self.has_class("-prompts-only") or self.has_class("-list-only"):
            self.remove_class("-prompts-only", "-list-only")
        else:
            self.add_class("-prompts-only" if self.compare.prompts.has_focus else "-list-only")

    def action_copy(self) -> None:
        if self._explanation and self.selected:
            self.app.copy_to_clipboard(self._explanation.plain(self.selected))
            self.notify("Copied the verdict.", timeout=2)

    def action_raw(self, view: str) -> None:
        from cachescope.tui.raw import RawScreen

        if self.selected:
            self.app.push_screen(RawScreen(self.selected, view))

    def action_help(self) -> None:
        from cachescope.tui.help import HelpScreen

        self.app.push_screen(HelpScreen())

    def action_replay(self, edit: bool) -> None:
        from cachescope.tui.workbench import WorkbenchScreen

        if self.selected and self.selected.digest.prompt.blocks:
            self.app.push_screen(
                WorkbenchScreen(self.selected, self.loader.config, edit=edit, block=self.compare.block)
            )
        elif self.selected:
            self.notify("This log holds no request body to replay.", timeout=3)

    def action_plan(self) -> None:
        from cachescope.tui.plan import PlanScreen

        if self.lists.analysis.requests:
            self.app.push_screen(PlanScreen(self.lists.analysis))

"""The parts of the main screen, and how the selection in its lists drives the verdict and the panes."""

from dataclasses import replace
from functools import partial

from rich.text import Text
from textual.app import ComposeResult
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
from cachescope.tui.lists import Lists
from cachescope.tui.loading import Loader
from cachescope.tui.prompts import Prompts
from cachescope.tui.query import Scope
from cachescope.tui.rows import Rows
from cachescope.tui.summary import Summary


class Browser(Screen[None]):
    DEFAULT_CSS = """
    Browser {
        overflow: hidden;
        & > #expiries { padding: 0 2; }
        & > #verdict { padding: 1 2; min-height: 5; }
        &.-short > #expiries { padding: 0 1; }
        &.-short > #verdict { padding: 0 1; min-height: 3; }
        &.-prompts-only > Lists, &.-prompts-only > Masthead, &.-prompts-only > #verdict { display: none; }
        &.-list-only > Compare { display: none; }
        &.-list-only > Lists, &.-list-only > Lists > Rows, &.-list-only > Lists > #findings {
            height: 1fr; max-height: 100%;
        }
    }
    """
    ALLOW_SELECT = False
    AUTO_FOCUS = ""

    def __init__(self, loader: Loader, by: str | None = None, waiting: str = "") -> None:
        super().__init__()
        self.loader, self._waiting = loader, waiting
        self.header, self.lists, self.compare = Masthead(loader), Lists(by, loader.follow), Compare()
        self.selected: Verdict | None = None
        self.summary: Summary | None = None
        self.steering = False
        """The user has moved, so the selection no longer follows the dearest finding or the newest request."""
        self._showing: tuple[Verdict | None, Verdict, Fault | None] | None = None
        self.explanation: Explanation | None = None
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
            self.select_finding()
        elif self.lists.active is self.lists.findings and self.loader.caught_up and not self.loader.follow:
            self.select_finding()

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
            requests.jump_to(index)
            if requests.items[index] is not self.selected and lists.active is requests:
                self.select(requests.items[index])
        elif lists.active is requests and requests.items:
            self.select(requests.items[0])
        self.show_hints()

    def _count_down(self) -> None:
        for part in (self._expiries, self.lists.active):
            part.redraw()

    # The selection

    def select(self, verdict: Verdict, fault: Fault | None = None) -> None:
        self.selected, pinned = verdict, self.lists.pinned
        if (index := self.lists.index_of(verdict)) is not None:
            self.lists.requests.jump_to(index)
        left = pinned if pinned and pinned.exchange is not verdict.exchange else verdict.baseline
        if self._showing != (left, verdict, fault):
            self._showing = left, verdict, fault
            self.compare.show(left, verdict, titles=("pinned", "") if pinned and left is pinned else None, fault=fault)
            self.header.chart.point_at(verdict)
            if left is verdict.baseline:  # this needs no text, so it does not wait for the panes
                self._explain(explain(verdict, fault))

    def select_finding(self) -> None:
        if finding := self.lists.findings.current:
            self.select(finding.example, finding.fault)
        elif requests := self.lists.analysis.requests:
            self.select(next((each for each in reversed(requests) if each.baseline), requests[-1]))

    def go(self, verdict: Verdict) -> None:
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
        if shown.left and shown.left is not shown.right.baseline and shown.right is self.selected:
            self._explain(explain_pair(shown.sheet.comparison if shown.sheet else None, shown.left, shown.right))

    def _explain(self, explanation: Explanation) -> None:
        self.explanation = explanation
        self._verdict.redraw()

    def _draw_verdict(self, width: int, palette: Palette) -> list[Text]:
        if self.explanation:
            lines, most = (
                self.explanation.lines(width, palette, ruled=self.has_class("-short")),
                max(self.size.height // 3, 4),
            )
            if len(lines) > most and not self.has_class("-list-only"):
                lines[most - 1 :] = [Text("  ⋯     o shows the rest", palette.muted)]
            return lines
        if self.loader.follow and self.loader.caught_up and not self.lists.analysis.requests:
            words = self._waiting or f"Waiting for calls in {', '.join(self.loader.paths)}."
            return [row for line in words.splitlines() for row in hanging(Text(), Text(visible(line) or " "), width)]
        return []

    def on_rows_moved(self, moved: Rows.Moved) -> None:
        self.steering, lists = True, self.lists
        if moved.rows is lists.findings:
            self.select_finding()
        elif moved.rows is lists.requests and (verdict := lists.requests.current):
            self.select(verdict)
            if lists.unseen:
                lists.unseen = min(lists.unseen, lists.analysis.requests[-1].number - verdict.number)
                lists.retitle()
        elif moved.rows is lists.totals and (group := lists.totals.current):
            self.select(max(group.requests, key=lambda each: (each.wasted_usd or 0, each.lost_tokens, each.number)))
        self.show_hints()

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
        self.go(picked.verdict)

    def zoom(self, part: str | None) -> None:
        """Gives the `list` or the `prompts` the whole screen, or neither."""
        for name in ("list", "prompts"):
            self.set_class(part == name, f"-{name}-only")
        self._verdict.redraw()

    def on_resize(self) -> None:
        self.call_after_refresh(self._verdict.redraw)

    # The line of keys

    def on_descendant_focus(self) -> None:
        self.show_hints()

    def on_prompts_status(self, status: Prompts.Status) -> None:
        self._status = status.words
        self.show_hints()

    def show_hints(self) -> None:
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

"""The lists above the panes: findings, requests, totals and notes, one at a time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from textual import events
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.content import Content
from textual.message import Message
from textual.style import Style

from cachescope.diagnosis.findings import Finding
from cachescope.diagnosis.verdict import Verdict
from cachescope.engine.analysis import Analysis
from cachescope.model.display import clip, usd, visible
from cachescope.report import outline
from cachescope.report.groups import STANDARD
from cachescope.tui import columns
from cachescope.tui.background import Background
from cachescope.tui.notes import Notes
from cachescope.tui.query import SORTS, Query
from cachescope.tui.rows import Rows
from cachescope.tui.summary import Group, Summary, groups, latest_calls
from cachescope.tui.table import Table


@dataclass
class _Arranged:
    requests: Sequence[Verdict]
    cost_usd: float | None = None


class Lists(Vertical):
    SCOPED_CSS = False
    DEFAULT_CSS = """
    Lists {
        height: auto; border: round $faint; padding: 0 1; border-subtitle-color: $muted;
        &:focus-within { border: round $accent; }
        & > Rows { height: auto; max-height: 20vh; }
    }
    .-short Lists { border: none; border-top: solid $faint; }
    .-short Lists:focus-within { border: none; border-top: solid $accent; }
    .-short Lists > Rows { max-height: 21vh; }
    .-short Lists > #findings { max-height: 15vh; margin-bottom: 1; }
    """

    class Arranged(Message):
        """The requests have been filtered and sorted anew."""

    def __init__(self, by: str | None, live: bool) -> None:
        super().__init__()
        self.findings: Table[Finding] = Table(id="findings")
        self.requests: Table[Verdict] = Table(id="requests")
        self.totals: Table[Group] = Table(id="totals")
        self.notes = Notes()
        self.tabs: list[Rows] = [self.findings, self.requests, self.totals, self.notes]
        self.active: Rows = self.requests if live else self.totals if by else self.findings
        self.analysis = Analysis(())
        self.asked = Query()
        self.pinned: Verdict | None = None
        self.latest: list[Verdict] = []
        self.unseen = 0
        self.keys = list(dict.fromkeys([*filter(None, [by]), *STANDARD]))
        """What the totals can be grouped by, the current one first."""
        self._live = live
        self._filtered_cost: float | None = None
        self._arranging = Background(self, self._show_requests)
        self._grouping = Background(self, self._show_groups)

    def compose(self) -> ComposeResult:
        for tab in self.tabs:
            tab.display = tab is self.active
            yield tab

    def on_mount(self) -> None:
        self.retitle()

    def on_resize(self) -> None:
        headed = not self.screen.has_class("-short")
        if self.findings.headed != headed:
            self.findings.headed = headed
            self.findings.set_count(self.findings.count)
        self.retitle()

    def open(self, tab: Rows) -> None:
        self.active = tab
        if not tab.display:  # a hidden list has no height, and so keeps its cursor on its first line
            tab.call_after_refresh(lambda: tab.go_to(tab.cursor, top=tab.cursor - tab.page // 2))
        for each in self.tabs:
            each.display = each is tab
        self.screen.set_focus(tab, scroll_visible=False)
        self._regroup()
        self.retitle()

    def show(self, analysis: Analysis) -> None:
        self.analysis = analysis
        self.latest = latest_calls(analysis.requests) if self._live else []
        self.ask(self.asked)
        self._regroup()

    def show_summary(self, summary: Summary) -> None:
        """The cursor stays on its finding, wherever that now ranks."""
        before = self.findings.current
        self.findings.nothing = _no_findings(summary.analysis)
        self.findings.show(summary.findings, columns.finding_columns(summary))
        same = (index for index, each in enumerate(summary.findings) if before and is_like(each, before))
        self.findings.go_to(next(same, self.findings.cursor))
        self.notes.show(summary)
        self.retitle()

    def ask(self, query: Query) -> None:
        self.asked = query
        if query.is_plain and not self._arranging.busy:
            self._show_requests(_Arranged(self.analysis.requests))
        else:
            self._arranging.run(partial(_arrange, query, self.analysis.requests))

    def next_order(self) -> None:
        """The next key to group the totals by, or to sort the requests by."""
        if self.active is self.totals:
            self.keys.append(self.keys.pop(0))
            self.totals.go_to(0)
            self._regroup()
        else:
            names = list(SORTS)
            self.sort_by(names[(names.index(self.asked.sort) + 1) % len(names)])

    def sort_by(self, name: str) -> None:
        """Again for the other way round."""
        self.open(self.requests)
        self.ask(replace(self.asked, sort=name, reverse=name == self.asked.sort and not self.asked.reverse))

    def on_table_heading_clicked(self, clicked: Table.HeadingClicked) -> None:
        name = clicked.title.split(" ")[0].replace("#", "time")
        if self.active is self.requests and name in SORTS:
            self.sort_by(name)
        elif self.active is self.totals and name == "by":
            self.next_order()

    def index_of(self, verdict: Verdict) -> int | None:
        """A late arrival has its successors judged again, so a request is known by its exchange."""
        items, exchange = self.requests.items, verdict.exchange
        for guess in (self.requests.cursor, verdict.number - 1):
            if guess < len(items) and items[guess].exchange is exchange:
                return guess
        return next((index for index, each in enumerate(items) if each.digest.exchange is exchange), None)

    def _show_requests(self, arranged: _Arranged) -> None:
        self._filtered_cost = arranged.cost_usd
        if self.analysis.requests or self.analysis.whole:
            self.requests.nothing = "quiet", "No request matches. Esc clears the filter."
        latest = (lambda: self.latest) if self._live else None
        self.requests.show(
            arranged.requests, columns.request_columns(self.analysis.requests, lambda: self.pinned, latest)
        )
        self.retitle()
        self.post_message(self.Arranged())

    def _regroup(self) -> None:
        if self.active is self.totals:
            analysis, key = self.analysis, self.keys[0]
            self._grouping.run(lambda: (key, groups(analysis, key)))

    def _show_groups(self, grouped: tuple[str, list[Group]]) -> None:
        key, found = grouped
        self.totals.nothing = "quiet", f"No request has a {visible(key)}."
        self.totals.show(found, columns.group_columns(key, self._live))

    def retitle(self) -> None:
        counts = self.findings.count, len(self.analysis.requests), 0, self.notes.total
        title = Content("")
        for number, (tab, count) in enumerate(zip(self.tabs, counts, strict=True)):
            name = Content.assemble(str(tab.id).title(), f" {count:,}" if count else "")
            name = Content.assemble(" ", name, " ").stylize("bold reverse $accent" if tab is self.active else "$muted")
            title += name.stylize(Style.from_meta({"tab": number}))
        words = Content(self._state())
        room = self.size.width - title.cell_length - 6
        self.border_title = (
            Content.assemble(title, "  ", words.truncate(room, ellipsis=True).stylize("$foreground"))
            if words and room > 8
            else title
        )

    def _state(self) -> str:
        query, words = self.asked, []
        if self.unseen:
            words.append(f"↓ {self.unseen:,} new, F follows")
        if self.active is self.requests:
            if query.filters:
                cost = "" if self._filtered_cost is None else f", {usd(self._filtered_cost)}"
                named = " · ".join(filter(None, [query.scope.name if query.scope else "", query.text]))
                words.append(f"{self.requests.count:,} shown{cost}: {visible(clip(named, 200))}")
            if query.sort != "time" or query.reverse:
                words.insert(0, f"by {query.sort}{', reversed' if query.reverse else ''}")
        return " · ".join(words)

    def on_click(self, event: events.Click) -> None:
        if (number := event.style.meta.get("tab")) is not None:
            self.open(self.tabs[number])


def is_like(first: Finding, second: Finding) -> bool:
    return (first.summary, first.path, first.evidence) == (second.summary, second.path, second.evidence)


def _arrange(query: Query, requests: Sequence[Verdict]) -> _Arranged:
    chosen = query.apply(requests)
    costs = [verdict.bill.usd for verdict in chosen if verdict.bill] if query.filters else []
    return _Arranged(chosen, sum(costs) if costs else None)


def _no_findings(analysis: Analysis) -> tuple[str, str]:
    compared = any(verdict.baseline for verdict in analysis.requests)
    return "hit" if compared else "quiet", (
        (analysis.requests or analysis.whole) and outline.after_findings(analysis, 0)
    ) or ""

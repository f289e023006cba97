"""The main screen: what each key does."""

from dataclasses import replace
from typing import ClassVar

from textual.binding import Binding, BindingType

from cachescope.diagnosis.verdict import Verdict
from cachescope.tui.browser import Browser
from cachescope.tui.keys import ACTIONS


class MainScreen(Browser):
    """The other screens are imported when they are first opened, so that this one appears sooner."""

    BINDINGS: ClassVar[list[BindingType]] = [
        *(Binding(key.keys, key.action, key.words, show=False) for key in ACTIONS),
        *(Binding(str(number + 1), f"open({number})", show=False) for number in range(4)),
        Binding("right,l", "turn(1)", show=False),
        Binding("left,h", "turn(-1)", show=False),
    ]

    def action_open(self, number: int) -> None:
        self.remove_class("-prompts-only")
        self.lists.open(self.lists.tabs[number])
        if self.lists.active is self.lists.findings and self.lists.findings.count:
            self.steering = True
            self.select_finding()

    def action_turn(self, step: int) -> None:
        tabs = self.lists.tabs
        self.action_open((tabs.index(self.lists.active) + step) % len(tabs))

    def action_step(self, step: int) -> None:
        requests = self.lists.requests
        if 0 <= requests.cursor + step < requests.count:
            self.go(requests.items[requests.cursor + step])

    def action_miss(self, step: int) -> None:
        items, start = self.lists.requests.items, self.lists.requests.cursor
        around = (items[(start + step * distance) % len(items)] for distance in range(1, len(items) + 1))
        if found := next((verdict for verdict in around if verdict.faults), None):
            self.go(found)
        else:
            self.notify("None of these requests missed.", timeout=2)

    def action_baseline(self) -> None:
        if self.selected and self.selected.baseline:
            self.go(self.selected.baseline)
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
            self.go(self.lists.pinned)
            self.notify(f"#{self.lists.pinned.number} is pinned. Move to the request to compare it with.", timeout=3)

    def _pin(self, verdict: Verdict | None) -> None:
        self.lists.pinned = verdict
        self.lists.requests.redraw()
        if self.selected:
            self.select(self.selected)
        self.show_hints()

    def action_back(self) -> None:
        lists = self.lists
        if self.compare.prompts.search:
            self.compare.prompts.find("")
        elif lists.pinned:
            self._pin(None)
        elif lists.asked.filters:
            lists.ask(replace(lists.asked, text="", scope=None))
        else:
            self.zoom(None)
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
        zoomed = self.has_class("-prompts-only") or self.has_class("-list-only")
        self.zoom(None if zoomed else "prompts" if self.compare.prompts.has_focus else "list")

    def action_copy(self) -> None:
        if self.explanation and self.selected:
            self.app.copy_to_clipboard(self.explanation.plain(self.selected))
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

"""The app: the main screen, and the thread that reads logs into it."""

import gc
import os
import sys
from collections.abc import Iterable, Sequence
from functools import partial
from os import PathLike
from queue import SimpleQueue
from threading import Thread
from typing import TYPE_CHECKING, Any, ClassVar

from textual.app import ComposeResult, SystemCommand
from textual.binding import Binding, BindingType
from textual.screen import Screen
from textual.widgets import Static

from cachescope.model.display import visible
from cachescope.model.exchange import LogError
from cachescope.tui.base import BaseApp
from cachescope.tui.keys import ACTIONS
from cachescope.tui.loading import Loader

if TYPE_CHECKING:
    from cachescope.engine.analysis import Analysis
    from cachescope.engine.config import Config
    from cachescope.engine.selection import Selection
    from cachescope.tui.main import MainScreen


class CachescopeApp(BaseApp):
    """It draws its name at once. The main screen and the engine are imported by the thread that reads the logs."""

    CSS = BaseApp.CSS + "#opening { padding: 0 2; } .-short #opening { padding: 0 1; }"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("q", "quit_early", show=False)]

    def __init__(
        self, loader: Loader, *, by: str | None = None, waiting: str = "", notices: SimpleQueue[str] | None = None
    ) -> None:
        super().__init__()
        self.loader, self._by, self._waiting, self._notices = loader, by, waiting, notices
        self.main: MainScreen | None = None
        self.failure: Exception | None = None

    def compose(self) -> ComposeResult:
        yield Static("[b $accent]cachescope[/]  [$muted]reading[/]", id="opening")

    def on_ready(self) -> None:
        # A daemon, so that quitting never waits for a slow file or for standard input.
        Thread(target=self._load, daemon=True).start()
        if self._notices:
            self.set_interval(0.25, partial(self._show_notices, self._notices))

    def on_unmount(self) -> None:
        self.loader.stop.set()

    def action_quit_early(self) -> None:
        if self.main is None:
            self.exit()

    def _load(self) -> None:
        try:
            from cachescope.tui.main import MainScreen

            self.call_later(self._open, MainScreen)
            for analysis in self.loader.analyses():
                self.call_later(self._show, analysis)
        except Exception as error:
            self.failure = error
            self.call_later(self.exit)

    async def _open(self, screen: "type[MainScreen]") -> None:
        self.main = screen(self.loader, self._by, self._waiting)
        await self.push_screen(self.main)

    def _show(self, analysis: "Analysis") -> None:
        if self.main:
            self.main.call_later(self.main.show, analysis)

    def _show_notices(self, notices: SimpleQueue[str]) -> None:
        while not notices.empty():
            self.notify(visible(notices.get()), severity="error", timeout=30, markup=False)

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        for key in ACTIONS if screen is self.main else ():
            if key.action != "app.quit":
                yield SystemCommand(f"{key.words}  ({key.shown})", "", partial(screen.run_action, key.action))
        yield from super().get_system_commands(screen)


def run_app(
    paths: Sequence[str | PathLike[str]],
    *,
    config: "Config",
    selection: "Selection | None" = None,
    by: str | None = None,
    follow: bool = False,
    waiting: str = "",
    notices: SimpleQueue[str] | None = None,
) -> None:
    """Opens the screen on some logs. Raises LogError if they hold no call, unless they are being followed.

    `waiting` is shown until the first call arrives. Each of the `notices` is shown as an error.
    """
    _take_keys_from_the_terminal()
    loader = Loader([os.fspath(path) for path in paths], config, selection, follow)
    app = CachescopeApp(loader, by=by, waiting=waiting, notices=notices)
    gc.set_threshold(50_000, 20, 100)  # a full collection over a large log is a visible pause
    app.run()
    if app.failure:
        raise app.failure
    if app.return_code:
        sys.exit(app.return_code)


def _take_keys_from_the_terminal() -> None:
    """Textual reads keys from descriptor 0. A log that is piped in moves to another."""
    if not sys.stdin.isatty():
        sys.stdin = os.fdopen(os.dup(0))
        try:
            os.dup2(os.open("CONIN$" if sys.platform == "win32" else "/dev/tty", os.O_RDWR), 0)
        except OSError as error:
            raise LogError("There is no terminal to take keys from. Try `cachescope report`.") from error

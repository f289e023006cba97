"""The app: the main screen, and the thread that reads logs into it."""

import gc
import os
import sys
from collections.abc import Iterable, Sequence
from functools import partial
from os import PathLike
from queue import SimpleQueue
from threading import Thread
from typing import TYPE_CHECKING, Any

from textual.app import SystemCommand
from textual.screen import Screen

from cachescope.model.display import visible
from cachescope.model.exchange import LogError
from cachescope.tui.base import BaseApp
from cachescope.tui.keys import ACTIONS
from cachescope.tui.loading import Loader
from cachescope.tui.main import MainScreen

if TYPE_CHECKING:
    from cachescope.engine.config import Config
    from cachescope.engine.selection import Selection


class CachescopeApp(BaseApp):
    def __init__(
        self, loader: Loader, *, by: str | None = None, waiting: str = "", notices: SimpleQueue[str] | None = None
    ) -> None:
        self.main = MainScreen(loader, by, waiting)
        super().__init__(self.main)
        self.loader, self._notices = loader, notices
        self.failure: Exception | None = None

    def on_ready(self) -> None:
        # A daemon, so that quitting never waits for a slow file or for standard input.
        Thread(target=self._load, daemon=True).start()
        if self._notices:
            self.set_interval(0.25, partial(self._show_notices, self._notices))

    def on_unmount(self) -> None:
        self.loader.stop.set()

    def _load(self) -> None:
        try:
            for analysis in self.loader.analyses():
                self.main.call_later(self.main.show, analysis)
        except Exception as error:
            self.failure = error
            self.call_later(self.exit)

    def _show_notices(self, notices: SimpleQueue[str]) -> None:
        while not notices.empty():
            self.notify(visible(notices.get()), severity="error", timeout=30, markup=False)

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        for key in ACTIONS if screen is self.main else ():
            if key.action != "app.quit":
                yield SystemCommand(key.words, key.shown, partial(self.main.run_action, key.action))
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

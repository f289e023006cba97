"""What every cachescope app has: the themes, the size classes and the keys that work everywhere."""

from collections.abc import Iterable
from typing import Any, ClassVar

from textual.app import App, SystemCommand
from textual.binding import Binding, BindingType
from textual.screen import Screen

from cachescope.tui.theme import DARK, LIGHT


class BaseApp(App[None]):
    """Runs one screen, and ends when that screen is dismissed.

    Each screen has the class `-narrow` or `-wide`, and `-short` or `-tall`.
    """

    TITLE = "cachescope"
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (110, "-wide")]  # noqa: RUF012
    VERTICAL_BREAKPOINTS = [(0, "-short"), (40, "-tall")]  # noqa: RUF012
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+c", "quit", "quit", show=False),
        Binding("d", "toggle_dark", "dark or light", show=False),
    ]
    CSS = """
    * { scrollbar-size-vertical: 1; }
    CommandPalette > Vertical { width: 70; max-width: 100%; }
    CommandPalette SearchIcon { display: none; }
    Toast { width: auto; max-width: 60; padding: 0 1; }
    """

    def __init__(self, screen: Screen[Any] | None = None) -> None:
        super().__init__()
        self._first = screen
        for theme in list(self.available_themes):
            self.unregister_theme(theme)
        self.register_theme(DARK)
        self.register_theme(LIGHT)
        self.theme = DARK.name
        self.animation_level = "none"

    def get_theme_variable_defaults(self) -> dict[str, str]:
        return DARK.variables

    def on_mount(self) -> None:
        if self._first is not None:
            self.push_screen(self._first, lambda _: self.exit())

    def action_toggle_dark(self) -> None:
        self.theme = LIGHT.name if self.current_theme.dark else DARK.name

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        yield SystemCommand("Switch between dark and light  (d)", "", self.action_toggle_dark)
        yield SystemCommand("Save a picture of this screen as SVG", "", self.deliver_screenshot)
        yield SystemCommand("Quit  (q)", "", self.action_quit)

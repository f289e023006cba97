"""One colour and one glyph each for read, written, uncached and divergent, wherever they are drawn."""

from dataclasses import dataclass

from rich.text import Text

from cachescope.model.usage import Usage

BAR = {"read": "━", "written": "═", "uncached": "┄"}
GUTTER = {"read": "┃", "written": "║", "uncached": "┆"}


@dataclass(frozen=True)
class Palette:
    """Rich styles. The defaults are the terminal's own colours, for printed output."""

    read: str = "green"
    written: str = "yellow"
    uncached: str = "blue"
    divergent: str = "red"
    accent: str = "cyan"
    muted: str = "dim"
    faint: str = "dim"
    first_token: str = "bold reverse red"
    changed: str = "bold underline red"
    changed_line: str = "none"
    match: str = "reverse"
    token: str = "underline"
    cursor: str = "reverse"
    resting_cursor: str = "none"

    def of(self, name: str) -> str:
        """The colour of a token class, or of a breakpoint's fate."""
        colours = {"read": self.read, "written": self.written, "uncached": self.uncached, "missed": self.divergent}
        return colours.get(name, self.muted)

    def tone(self, name: str) -> tuple[str, str]:
        """The sign and colour of a kind of cause, a `warning` or a `hit`."""
        tones = {
            "defect": ("✗", self.divergent),
            "trade-off": ("△", self.written),
            "provider": ("○", self.uncached),
            "warning": ("!", self.written),
            "hit": ("✓", self.read),
        }
        return tones.get(name, ("·", self.muted))

    def bar(self, usage: Usage | None, width: int) -> Text:
        """A prompt's read, written and uncached shares."""
        if not (usage and usage.input and usage.cache_known):
            return Text(" " * width)
        read = round(width * usage.cache_read / usage.input)
        cached = round(width * (usage.cache_read + usage.cache_write) / usage.input)
        cells = {"read": read, "written": cached - read, "uncached": width - cached}
        return Text.assemble(*((BAR[name] * count, self.of(name)) for name, count in cells.items()))


PRINTED = Palette()

"""The dark and the light theme.

Style sheets and markup can use `$read`, `$written`, `$uncached`, `$divergent`, `$muted` and `$faint`.
"""

from textual.dom import DOMNode
from textual.theme import Theme

from cachescope.report.palette import Palette

_DARK = Palette(
    read="#6fcf97",
    written="#e8b85c",
    uncached="#7fa6e8",
    divergent="#ff7b8a",
    accent="#a99cf5",
    muted="#8d95a5",
    faint="#414858",
    first_token="bold underline #14161c on #ff8f9c",
    changed="bold #ffd9de on #6b2c3a",
    changed_line="on #271c25",
    match="bold #14161c on #c3bafa",
    token="on #2f3547",
    cursor="on #2e2f4d",
    resting_cursor="on #20242e",
)
_LIGHT = Palette(
    read="#177a47",
    written="#9a6400",
    uncached="#2d62bd",
    divergent="#c4243f",
    accent="#5f4bc9",
    muted="#636b7a",
    faint="#c3c8d2",
    first_token="bold underline #ffffff on #c4243f",
    changed="bold #7d1024 on #fbc9d1",
    changed_line="on #fcf0f1",
    match="bold #ffffff on #5f4bc9",
    token="on #dde1ec",
    cursor="on #e1ddf8",
    resting_cursor="on #edeef3",
)


def _theme(name: str, colours: Palette, foreground: str, background: str, surface: str, panel: str) -> Theme:
    named = ("read", "written", "uncached", "divergent", "muted", "faint")
    return Theme(
        name,
        primary=colours.accent,
        secondary=colours.uncached,
        accent=colours.accent,
        warning=colours.written,
        error=colours.divergent,
        success=colours.read,
        foreground=foreground,
        background=background,
        surface=surface,
        panel=panel,
        dark=colours is _DARK,
        variables={name: getattr(colours, name) for name in named}
        | {
            "border": colours.accent,
            "border-blurred": colours.faint,
            "scrollbar": colours.faint,
            "scrollbar-background": background,
            "footer-background": surface,
            "footer-key-foreground": colours.accent,
            "footer-description-foreground": colours.muted,
            "block-cursor-background": colours.cursor.removeprefix("on "),
            "block-cursor-foreground": foreground,
            "block-cursor-blurred-background": colours.resting_cursor.removeprefix("on "),
        },
    )


DARK = _theme("cachescope-dark", _DARK, "#d9dde6", "#14161c", "#1b1e26", "#252a35")
LIGHT = _theme("cachescope-light", _LIGHT, "#22262e", "#fcfcfd", "#f2f3f6", "#e5e7ed")


def palette(node: DOMNode) -> Palette:
    """The colours of the current theme, as Rich styles."""
    return _DARK if node.app.current_theme.dark else _LIGHT

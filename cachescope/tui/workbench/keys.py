"""The workbench's keys, listed once for the bindings and the help."""

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import VerticalScroll

from cachescope.report.diff.lines import fit
from cachescope.report.palette import Palette
from cachescope.tui.drawn import Drawn
from cachescope.tui.help import HelpScreen
from cachescope.tui.keys import Key

KEYS = {
    "Try": [
        Key("f", "f", "fix", "Apply the mechanical fix"),
        Key("r", "r", "run", "Run a trial in the sandbox"),
        Key("l", "l", "live", "Run one on a real server; asks first"),
        Key("s", "s", "save", "Save the trials as a log"),
        Key("x", "x", "export", "Export the pair as a script"),
    ],
    "Edit": [
        Key("e", "e", "edit", "Edit the block under the cursor"),
        Key("b", "b", "mark(True)", "Add or remove its marker in both"),
        Key("B", "B", "mark(False)", "The same, in one request"),
        Key("v", "v", "move(True)", "Move the nearest marker here in both"),
        Key("V", "V", "move(False)", "The same, in one request"),
        Key("T", "T", "ttl", "Next lifetime"),
        Key("M", "M", "model", "Change the model"),
        Key("S", "S", "setting", "Change a setting"),
        Key("w", "w", "gap", "Change the wait between the two"),
        Key("u", "u", "history('undo')", "Undo"),
        Key("U", "U", "history('redo')", "Redo"),
        Key("R", "R", "history('revert')", "Revert to the log"),
    ],
    "Look": [
        Key("left_square_bracket", "[", "step(-1)", "Previous trial"),
        Key("right_square_bracket", "]", "step(1)", "Next trial"),
        Key("p", "p", "pin", "Pin a trial to compare others with"),
        Key("c", "c", "changes", "All the changes, or the panes again"),
        Key("slash", "/", "search", "Search both prompts"),
        Key("", "n t z", "", "Next difference, tokens, unfold"),
        Key("question_mark", "?", "help", "Help"),
        Key("escape,q", "esc q", "back", "Cancel a live trial; leave"),
    ],
}


class Help(HelpScreen):
    DEFAULT_CSS = "Help > VerticalScroll { width: 56; }"

    def compose(self) -> ComposeResult:
        with VerticalScroll() as box:
            box.border_title, box.border_subtitle = "Workbench", "↑ ↓ scroll · esc back"
            yield Drawn(_draw)


def _draw(width: int, palette: Palette) -> list[Text]:
    lines = []
    for title, keys in KEYS.items():
        lines += [Text(), Text(title, "bold")]
        lines += [Text.assemble(fit(Text(key.shown, f"bold {palette.accent}"), 8), key.words) for key in keys]
    return lines[1:]

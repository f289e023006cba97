"""Editing one block, in place or in the user's own editor."""

import asyncio
import os
import re
import shlex
import subprocess
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import ClassVar

from textual.app import ComposeResult, SuspendNotSupported
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.content import Content
from textual.widgets import TextArea

from cachescope.model.display import visible
from cachescope.replay.draft import Draft
from cachescope.replay.trial import Trial
from cachescope.tui.background import Background
from cachescope.tui.drawn import Drawn
from cachescope.tui.workbench.block import BlockEdit
from cachescope.tui.workbench.dialogs import Dialog
from cachescope.tui.workbench.views import forecast

_LARGEST, _WINDOW = 60_000, 8_000
"""A text area is slow with more characters than these, in all or on one line. It then gets a window on the block."""
_ESCAPE = re.compile(r"‹U\+(0*[0-9A-F]{1,5}|10[0-9A-F]{4})›")


def escaped(text: str) -> str:
    """Text that is safe to draw and can be turned back exactly."""
    hidden = {char for char in set(text) - {"\n", "\t"} if visible(char) != char}
    text = text.replace("‹U+", "‹U+2039›U+")
    return text.translate({ord(char): f"‹U+{ord(char):04X}›" for char in hidden})


def unescaped(text: str) -> str:
    text = _ESCAPE.sub(lambda match: chr(int(match[1], 16)), text)
    return text.encode(errors="replace").decode()  # a surrogate is no character


class BlockEditor(Dialog[Draft]):
    """It predicts as you type. Text that cannot be saved stays here to be mended."""

    DEFAULT_CSS = """
    BlockEditor > Vertical { width: 140; height: 90%; }
    BlockEditor.-short > Vertical { height: 100%; }
    BlockEditor TextArea, BlockEditor TextArea:focus { height: 1fr; border: none; padding: 0; background: $surface; }
    BlockEditor Drawn { height: 2; border-top: solid $faint; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+s", "save(False)", "save", priority=True),
        Binding("ctrl+t", "save(True)", "save in both", priority=True),
        Binding("ctrl+o", "hand_over", "open in $EDITOR", priority=True),
    ]

    def __init__(self, edit: BlockEdit) -> None:
        super().__init__()
        self._edit, self._text = edit, edit.text
        self._area, self._forecast = TextArea(highlight_cursor_line=False), Drawn()
        self._window = slice(0)
        self._predicting = Background(self, self._predicted)

    def compose(self) -> ComposeResult:
        side = self._edit.spot.side
        hints = [("ctrl+s", f"save in the {side}"), ("ctrl+t", "in both"), ("ctrl+o", "$EDITOR")]
        hints = hints if self._edit.has_twin else hints[::2]
        yield self.box(f"{self._edit.path} in the {side}", hints, self._area, self._forecast)

    def on_mount(self) -> None:
        self._show()

    def _show(self) -> None:
        text, offset = self._text, min(self._edit.offset, len(self._text))
        fits = len(text) <= _LARGEST and max(map(len, text.split("\n"))) <= _WINDOW
        start, stop = (0, len(text)) if fits else (max(offset - _WINDOW // 2, 0), min(offset + _WINDOW // 2, len(text)))
        self._window, lead = slice(start, stop), escaped(text[start:offset])
        part = f"characters {start + 1:,} to {stop:,} of {len(text):,}; $EDITOR gets them all"
        self.query_one(Vertical).border_subtitle = "" if fits else Content(part)
        self._area.load_text(escaped(text[self._window]))
        self.call_after_refresh(self._area.move_cursor, (lead.count("\n"), len(lead.rpartition("\n")[2])), center=True)

    def _current(self) -> str:
        return self._text[: self._window.start] + unescaped(self._area.text) + self._text[self._window.stop :]

    def on_text_area_changed(self) -> None:
        self._predicting.run(partial(self._edit.outcome, self._current(), False))

    def _predicted(self, outcome: Trial | str) -> None:
        if self.is_attached:
            self._forecast.show(partial(forecast, outcome))

    async def action_save(self, both: bool) -> None:
        outcome = await asyncio.to_thread(self._edit.outcome, self._current(), both)
        if isinstance(outcome, str):
            self.notify(visible(outcome), severity="warning", markup=False)
        else:
            self.action_answer(outcome.draft)

    def action_hand_over(self) -> None:
        command = os.environ.get("VISUAL") or os.environ.get("EDITOR") or ("vi" if os.name == "posix" else "notepad")
        try:
            with self.app.suspend():
                outcome = edited_in(command, self._current())
        except SuspendNotSupported:
            outcome = OSError("this terminal cannot be handed over")
        if isinstance(outcome, str):
            self._text = outcome
            self._show()
        else:
            self.notify(visible(f"The editor failed, so nothing changed: {outcome}"), severity="error", markup=False)


def edited_in(command: str, text: str) -> str | Exception:
    """A failure is returned, since a suspended app only comes back if nothing is raised."""
    try:
        with TemporaryDirectory() as folder:
            file = Path(folder, "block.txt")
            file.write_bytes(text.encode())
            subprocess.run([*shlex.split(command, posix=os.name == "posix"), file], check=True)
            edited = file.read_bytes().decode()
    except (OSError, ValueError, subprocess.CalledProcessError) as error:
        return error
    # Most editors end a file with a newline, and one byte is enough to miss a cache.
    return edited if text.endswith("\n") else edited.removesuffix("\n")

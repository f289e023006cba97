"""Editing one block, in place or in the user's own editor."""

import asyncio
import os
import re
import shlex
import subprocess
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import ClassVar

from textual.app import ComposeResult, SuspendNotSupported
from textual.binding import Binding, BindingType
from textual.widgets import Static, TextArea

from cachescope.model.display import visible
from cachescope.model.exchange import LogError
from cachescope.replay import edits
from cachescope.replay.bench import Bench
from cachescope.replay.draft import Draft, Side
from cachescope.replay.trial import Trial
from cachescope.tui.background import Background
from cachescope.tui.drawn import Drawn
from cachescope.tui.workbench.dialogs import Dialog
from cachescope.tui.workbench.views import forecast

_LONGEST_LINE = 20_000
"""Beyond this, a text area takes a noticeable time over each key."""
_ESCAPE = re.compile(r"‹U\+(0*[0-9A-F]{1,5}|10[0-9A-F]{4})›")


def escaped(text: str) -> str:
    """Text that is safe to draw and can be turned back exactly."""
    hidden = {char for char in set(text) - {"\n", "\t"} if visible(char) != char}
    text = text.replace("‹U+", "‹U+2039›U+")
    return text.translate({ord(char): f"‹U+{ord(char):04X}›" for char in hidden})


def unescaped(text: str) -> str:
    text = _ESCAPE.sub(lambda match: chr(int(match[1], 16)), text)
    return text.encode(errors="replace").decode()  # a surrogate is no character


@dataclass(frozen=True)
class BlockEdit:
    bench: Bench
    draft: Draft
    side: Side
    blocks: dict[Side, int]
    """The block, and its twin in the other request if it has one."""
    text: str
    lead: str
    """The text ahead of the first difference."""

    @classmethod
    def of(cls, bench: Bench, side: Side, index: int) -> "BlockEdit":
        draft, found = bench.draft, bench.state.prediction.request.divergence
        text = edits.block_source(draft.side(side), index)
        differs = found and found.index == index and text == draft.side(side).parts[index].text
        lead = text[: found.offset] if found and differs else ""
        return cls(bench, draft, side, edits.twins(draft, side, index), text, lead)

    def outcome(self, text: str, both: bool) -> Trial | str:
        """The prediction for a new text, or why there is none."""
        blocks = self.blocks if both else {self.side: self.blocks[self.side]}
        try:
            return self.bench.predict(edits.edit_block(self.draft, blocks, text))
        except LogError as error:
            return str(error)


class BlockEditor(Dialog[Draft]):
    """It predicts as you type. Text that cannot be saved stays here to be mended."""

    DEFAULT_CSS = """
    BlockEditor > Vertical { width: 140; height: 90%; }
    BlockEditor.-short > Vertical { height: 100%; }
    BlockEditor TextArea, BlockEditor TextArea:focus { height: 1fr; border: none; padding: 0; background: $surface; }
    BlockEditor #too-long { height: 1fr; content-align: center middle; color: $muted; }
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
        self._too_long = Static("This block has a very long line. ctrl+o opens it in your editor.", id="too-long")
        self._predicting = Background(self, self._predicted)

    def compose(self) -> ComposeResult:
        edit = self._edit
        hints = [("ctrl+s", f"save in the {edit.side}"), ("ctrl+t", "in both"), ("ctrl+o", "$EDITOR")]
        title = f"{edit.draft.side(edit.side).prompt.path(edit.blocks[edit.side])} in the {edit.side}"
        yield self.box(
            title, hints if len(edit.blocks) == 2 else hints[::2], self._area, self._too_long, self._forecast
        )

    def on_mount(self) -> None:
        self._show()
        lead = escaped(self._edit.lead)
        self.call_after_refresh(self._area.move_cursor, (lead.count("\n"), len(lead.rpartition("\n")[2])), center=True)

    def _show(self) -> None:
        fits = max(map(len, self._text.split("\n"))) <= _LONGEST_LINE
        self._area.display, self._too_long.display = fits, not fits
        self._area.load_text(escaped(self._text) if fits else "")
        self.set_focus(self._area if fits else None)

    def _current(self) -> str:
        return unescaped(self._area.text) if self._area.display else self._text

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
        command = os.environ.get("VISUAL") or os.environ.get("EDITOR")
        if not command:
            self.notify("Set $EDITOR to use your own editor.", severity="warning")
            return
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

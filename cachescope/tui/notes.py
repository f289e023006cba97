"""What to know before trusting the figures, and every line that was skipped."""

from collections.abc import Sequence

from rich.text import Text

from cachescope.model.display import clip, visible
from cachescope.model.exchange import Skipped
from cachescope.report.diff.lines import hanging
from cachescope.tui.rows import Rows
from cachescope.tui.summary import Summary
from cachescope.tui.theme import palette

_LABEL, _WRAPPED = 15, 200


class Notes(Rows):
    """Notes and the first skipped lines are wrapped. A log may have a million more, and those take a row each."""

    def __init__(self) -> None:
        super().__init__(id="notes")
        self._notes: list[tuple[str, str]] = []
        self._rest: Sequence[Skipped] = ()
        self._lines: list[tuple[str, Text]] = []

    @property
    def total(self) -> int:
        return len(self._notes) + len(self._rest)

    def show(self, summary: Summary) -> None:
        skipped = summary.analysis.skipped
        self._notes = [*summary.notes.items(), *(("skipped", str(each)) for each in skipped[:_WRAPPED])]
        self._rest = skipped[_WRAPPED:]
        self.on_resize()

    def on_resize(self) -> None:
        self._lines = [
            ("" if row else name, line)
            for name, words in self._notes
            for row, line in enumerate(
                hanging(Text(), Text(visible(clip(words, 1000))), max(self.row_width, 60) - _LABEL)
            )
        ]
        self.set_count(len(self._lines) + len(self._rest))

    def draw(self, index: int, width: int) -> Text:
        if index < len(self._lines):
            name, line = self._lines[index]
        else:
            name, line = "skipped", Text(visible(clip(str(self._rest[index - len(self._lines)]), 1000)))
        return Text.assemble(
            (name.ljust(_LABEL), palette(self).written if name == "skipped" else palette(self).muted), line
        )

    def draw_instead(self, width: int) -> list[Text]:
        return [Text.assemble(palette(self).tone("hit"), " Every line was read, and there is nothing to note.")]

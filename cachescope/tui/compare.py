"""Two requests side by side: their titles, the evidence, the prompts and what each cost."""

from dataclasses import dataclass, replace
from functools import partial

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.message import Message

from cachescope.diagnosis.verdict import Fault, Verdict
from cachescope.model.display import visible
from cachescope.model.exchange import LogError
from cachescope.report.diff.comparison import NEW, OLD, Comparison, Mark
from cachescope.report.diff.costs import cost_lines, cost_panel
from cachescope.report.diff.evidence import CAPTURE, evidence, known, title, titles_in_one
from cachescope.report.diff.lines import SPLIT_FROM, beside, hanging, pane_width
from cachescope.report.diff.sheet import Sheet
from cachescope.report.diff.side import Side
from cachescope.report.palette import Palette
from cachescope.tokens.split import vocabulary
from cachescope.tui import minimap
from cachescope.tui.background import Background
from cachescope.tui.drawn import Drawn
from cachescope.tui.prompts import Prompts

_ROOMY = 44
"""The height of screen from which the full cost panels are shown unasked."""


@dataclass(frozen=True)
class Shown:
    left: Verdict | None
    right: Verdict
    titles: tuple[str, str]
    fault: Fault | None
    at: tuple[int, int] | None
    sheet: Sheet | None = None
    problem: str | None = None

    @property
    def verdicts(self) -> list[Verdict]:
        return [self.left, self.right] if self.left else [self.right]


class Compare(Vertical):
    """`show` returns at once, and the panes fill when the prompts have been read."""

    SCOPED_CSS = False
    DEFAULT_CSS = """
    Compare {
        height: 1fr; border: round $faint; padding: 0 0 0 1;
        border-subtitle-color: $muted; border-title-color: $muted; border-title-align: right;
        &:focus-within { border: round $accent; }
    }
    .-short Compare { border: none; padding: 0 0 0 1; }
    .-short Compare:focus-within { border: none; }
    .-short Compare #titles { background: $panel; }
    .-short Compare #costs { background: $surface; }
    """

    @dataclass
    class Ready(Message):
        shown: Shown

    def __init__(self, *, id: str | None = None) -> None:
        super().__init__(id=id)
        self.prompts = Prompts()
        self.shown: Shown | None = None
        self._full_costs: bool | None = None
        self._titles = Drawn(self._draw_titles, id="titles")
        self._evidence = Drawn(self._draw_evidence, id="evidence")
        self._costs = Drawn(self._draw_costs, id="costs")
        self._reading = Background(self, self._arrived)

    def compose(self) -> ComposeResult:
        yield from (self._titles, self._evidence, self.prompts, self._costs)

    @property
    def block(self) -> tuple[int, int] | None:
        """The side (0 for the left) and the index of the block under the cursor. For a folded run, its last."""
        if not self.prompts.painter:
            return None
        row = self.prompts.painter.sheet.rows[self.prompts.cursor]
        side = OLD if row.cells[NEW] is None else NEW
        if row.kind == "run" and (blocks := row.cells[side]):
            return side, blocks[-1]
        return side, self.prompts.painter.sheet.comparison.pairs[row.pair].blocks[side] or 0

    def show(
        self,
        left: Verdict | None,
        right: Verdict,
        *,
        titles: tuple[str, str] | None = None,
        fault: Fault | None = None,
        at: tuple[int, int] | None = None,
    ) -> None:
        """Opens `at` a side's block, or on `fault`, or else on the first divergent token."""
        asked = Shown(left, right, titles or ("baseline" if left is right.baseline else "", ""), fault, at)
        context = max(self.app.size.height // 10, 2)
        self._reading.run(partial(_read, asked, self.prompts.row_width, self.prompts.splits, context))

    def toggle_costs(self) -> None:
        self._full_costs = not self._shows_full_costs()
        self._costs.redraw()

    def _arrived(self, shown: Shown) -> None:
        if self._reading.outdated:
            return
        if self.shown is None:  # so that the first difference, or `t`, does not have to wait for it
            self.run_worker(vocabulary, thread=True)
        self.shown = shown
        if shown.sheet:
            self.prompts.show(shown.sheet, _start(shown.sheet.comparison, shown))
        else:
            self.prompts.show_instead(self._draw_known)
        self._redraw()
        self.post_message(self.Ready(shown))

    def _redraw(self) -> None:
        for part in (self._titles, self._evidence, self._costs):
            part.redraw()

    def on_resize(self) -> None:
        self._redraw()

    def on_prompts_status(self, status: Prompts.Status) -> None:
        self.border_title = status.words

    def _splits(self, width: int) -> bool:
        return bool(self.shown and self.shown.left and width + minimap.WIDTH >= SPLIT_FROM)

    def _both(self, columns: list[list[Text]], width: int, palette: Palette) -> list[Text]:
        """One column of lines for each request: side by side, or one above the other with its sign."""
        if len(columns) == 1:
            return columns[0]
        if self._splits(width):
            return beside(columns[0], columns[1], width, palette)
        return [
            Text.assemble((" " if number else sign, palette.divergent), " ", line)
            for sign, column in zip("−+", columns, strict=True)
            for number, line in enumerate(column)
        ]

    def _each(self, width: int) -> int:
        return pane_width(width) if self._splits(width) else width - 2 * bool(self.shown and self.shown.left)

    def _rule(self, width: int, joint: str, palette: Palette) -> list[Text]:
        if self.screen.has_class("-short"):
            return []
        half = pane_width(width) + 1
        return [
            Text(
                ("─" * half + joint if self._splits(width) else "").ljust(width + minimap.WIDTH - 1, "─"), palette.faint
            )
        ]

    def _draw_titles(self, width: int, palette: Palette) -> list[Text]:
        if not (shown := self.shown):
            return []
        width -= minimap.WIDTH
        each = self._each(width)
        if shown.left and not self._splits(width):
            return [
                titles_in_one(shown.left, shown.right, shown.titles, width, palette),
                *self._rule(width, "", palette),
            ]
        columns = [[title(shown.right, shown.titles[1], shown.left, each, palette)]]
        if shown.left:
            columns.insert(0, [title(shown.left, shown.titles[0], None, each, palette)])
        joint = "┴" if self._draw_evidence(width + minimap.WIDTH, palette) else "┼"
        return self._both(columns, width, palette) + self._rule(width, joint, palette)

    def _draw_evidence(self, width: int, palette: Palette) -> list[Text]:
        if not (shown := self.shown):
            return []
        lines = evidence(shown.left, shown.right, width - 1, palette) if shown.left else []
        if shown.problem:
            lines += hanging(Text(), Text(visible(shown.problem), palette.divergent), width)
        elif not shown.sheet:
            lines += hanging(Text(), Text(CAPTURE, palette.accent), width)
        return lines and lines + self._rule(width - minimap.WIDTH, "┬", palette)

    def _draw_known(self, width: int, palette: Palette) -> list[Text]:
        columns = [known(verdict, palette) for verdict in self.shown.verdicts] if self.shown else [[]]
        columns[0] += [Text()] * self.size.height  # the divider goes all the way down
        return self._both(columns, width, palette) if self._splits(width) else columns[-1]

    def _shows_full_costs(self) -> bool:
        roomy = self.screen.size.height >= _ROOMY and self.size.width >= SPLIT_FROM
        return roomy if self._full_costs is None else self._full_costs

    def _draw_costs(self, width: int, palette: Palette) -> list[Text]:
        if not (shown := self.shown):
            return []
        width -= minimap.WIDTH
        each, rule = self._each(width), self._rule(width, "┼", palette)
        columns = [[line] for line in cost_lines(shown.verdicts, each, palette)]
        if self._shows_full_costs():
            # In one column there is room for only the later request's.
            for side in range(len(columns)) if self._splits(width) else [-1]:
                columns[side] = cost_panel(shown.verdicts[side], min(each, 100), palette)
        return rule + self._both(columns, width, palette)


def _read(asked: Shown, width: int, split: bool, context: int) -> Shown:
    try:
        comparison = Comparison(Side.read(asked.left), Side.read(asked.right))
    except LogError as error:
        return replace(asked, problem=f"{error} Open it again to see these prompts.")
    return replace(asked, sheet=Sheet(comparison, width, split=split, context=context)) if comparison.pairs else asked


def _start(comparison: Comparison, shown: Shown) -> Mark:
    if shown.at:
        block = comparison.block_start(shown.at[1], shown.at[0])
        return next((mark for mark in comparison.differences if mark.pair == block.pair), block)
    # A fault that lies behind another, or a warning, may be further on than the first difference.
    found = shown.fault.divergence if shown.fault else None
    if found and not comparison.two_sided:
        return comparison.block_start(found.index)._replace(offset=found.offset)
    if found:
        pair = min(comparison.block_start(found.baseline_index, OLD), comparison.block_start(found.index)).pair
        if later := [mark for mark in comparison.differences if mark.pair >= pair]:
            return later[0]
    added = (Mark(index, NEW, -1) for index, pair in enumerate(comparison.pairs) if pair.status == "new")
    top = Mark(0, NEW, -1)
    return comparison.first or (top if shown.right.faults else next(added, top))

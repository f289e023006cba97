"""The whole prompt in one column, to scale whatever is folded."""

from bisect import bisect_right
from itertools import accumulate

from rich.text import Text

from cachescope.report.diff.comparison import NEW, OLD, Comparison, Mark
from cachescope.report.palette import GUTTER, Palette

WIDTH = 3


class Minimap:
    def __init__(self, comparison: Comparison) -> None:
        self._comparison = comparison
        sizes = (max(map(len, comparison.texts(pair))) + 1 for pair in comparison.pairs)
        self._starts = list(accumulate(sizes, initial=0))

    def line_of(self, mark: Mark, height: int) -> int:
        return min((self._starts[mark.pair] + max(mark.offset, 0)) * height // self._starts[-1], height - 1)

    def mark_at(self, line: int, height: int) -> Mark:
        """The first difference on a line, or else its middle."""
        for mark in self._comparison.differences:
            if self.line_of(mark, height) == line:
                return mark
        return self._middle(line, height)

    def _middle(self, line: int, height: int) -> Mark:
        offset = self._starts[-1] * (2 * line + 1) // (2 * height)
        index = bisect_right(self._starts, offset) - 1
        side = OLD if self._comparison.pairs[index].blocks[NEW] is None else NEW
        return Mark(index, side, offset - self._starts[index])

    def cells(self, height: int, palette: Palette) -> list[Text]:
        comparison, new, cells = self._comparison, self._comparison.sides[NEW], []
        for line in range(height):
            mark = self._middle(line, height)
            block = comparison.pairs[mark.pair].blocks[NEW]
            billed = "" if block is None else new.billed_as(block, mark.offset) or ""
            cells.append(Text(GUTTER.get(billed, " "), palette.of(billed)))
        for position, (_, point) in new.points.items():
            end = comparison.block_start(position - 1)._replace(offset=len(new.text(position - 1)))
            cells[self.line_of(end, height)] = Text("◆", palette.of(new.verdict.fate(point) if new.verdict else ""))
        for mark in reversed(comparison.differences):
            cells[self.line_of(mark, height)] = Text("◀" if mark == comparison.first else "≠", palette.divergent)
        return cells

"""A comparison laid out in rows for one width, with what is identical or long folded away."""

from bisect import bisect_left
from collections.abc import Iterator
from itertools import islice, zip_longest
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from cachescope.report.diff.comparison import NEW, OLD, Comparison, Mark, Pair
from cachescope.report.diff.lines import pane_width
from cachescope.report.diff.wrap import last_rows, wrap
from cachescope.tokens.align import Passage

MARGIN = 4
"""Cells ahead of the text in a pane: the gutter and the sign."""

Fold = tuple[int, int]
"""A pair and one of its passages, or -1 for the run of blocks that begins at that pair."""
Cells = tuple[range | None, range | None]

_CHANGED = 16
"""Rows of one changed passage that are shown unasked."""
_RUN_SHOWN, _RUN_LONGEST = 3, 8


class Row(Struct, gc=False):
    kind: Literal["run", "heading", "note", "text", "more", "breakpoint"]
    pair: int
    cells: Cells
    """What each side shows: blocks, or for `text` and `more` the characters of one."""
    fold: Fold | None = None
    """The fold that this row stands for, or lies in."""
    item: int = 0
    """Which of the pair's passages or notes."""


class Sheet:
    def __init__(
        self, comparison: Comparison, width: int, *, split: bool, unfolded: bool = False, context: int = 2
    ) -> None:
        """`context` is the rows of identical text that are kept beside a change."""
        self.comparison, self._context = comparison, context
        self._toggled: set[Fold] = set()
        self.unfolded = unfolded
        self.resize(width, split=split)

    def resize(self, width: int, *, split: bool) -> None:
        self.width, self.split = width, split and self.comparison.two_sided
        self.pane_width = pane_width(width) if self.split else width
        self._text_width = max(self.pane_width - MARGIN - 1, 8)
        self._lay_out()

    def is_open(self, fold: Fold) -> bool:
        return self.unfolded != (fold in self._toggled)

    def toggle(self, fold: Fold) -> None:
        self._toggled ^= {fold}
        self._lay_out()

    def toggle_all(self) -> None:
        self.unfolded, self._toggled = not self.unfolded, set()
        self._lay_out()

    def mark(self, index: int) -> Mark:
        """Where a row begins, so that it can be found again in another layout."""
        row = self.rows[index]
        side = OLD if row.cells[NEW] is None else NEW
        span = row.cells[side]
        return Mark(row.pair, side, span.start if span is not None and row.kind in ("text", "more") else -1)

    def find(self, mark: Mark) -> int:
        """The row that shows a mark, or the fold that hides it. A negative offset stands for the block's heading."""
        found = bisect_left(self.rows, mark.pair, key=lambda row: row.pair)
        if found == len(self.rows) or self.rows[found].pair > mark.pair or self._hides(self.rows[found]):
            return next(index for index in range(min(found, len(self.rows) - 1), -1, -1) if self._covers(index, mark))
        for index in range(found, len(self.rows)):
            row = self.rows[index]
            if row.pair != mark.pair:
                break
            if row.kind in ("text", "more") and (span := row.cells[mark.side]) is not None:
                if span.start > mark.offset:
                    break
                found = index
        return found

    def _covers(self, index: int, mark: Mark) -> bool:
        return not index or (self.rows[index].kind == "run" and self.rows[index].pair <= mark.pair)

    def _hides(self, row: Row) -> bool:
        if row.kind == "breakpoint":  # only a closed run has a breakpoint as the first row of its last pair
            return True
        return row.kind in ("run", "more") and row.fold is not None and not self.is_open(row.fold)

    def reveal(self, mark: Mark) -> int:
        """The row that shows a mark, once the folds around it are open."""
        while self._hides(row := self.rows[index := self.find(mark)]) and row.fold:
            self.toggle(row.fold)
        return index

    def _lay_out(self) -> None:
        self.rows: list[Row] = []
        pairs, start = self.comparison.pairs, 0
        for index, pair in enumerate(pairs):
            points = self._breakpoints(pair)
            if any(points) or index + 1 == len(pairs) or self._group(pair) != self._group(pairs[index + 1]):
                self._add_run(range(start, index + 1))
                start = index + 1
                if any(points):
                    self.rows.append(Row("breakpoint", index, points))

    def _breakpoints(self, pair: Pair) -> Cells:
        old, new = (
            range(block + 1) if block is not None and block + 1 in side.points else None
            for side, block in zip(self.comparison.sides, pair.blocks, strict=True)
        )
        return old, new

    def _group(self, pair: Pair) -> tuple[str, str]:
        side = OLD if pair.blocks[NEW] is None else NEW
        return pair.status, self.comparison.sides[side].prompt.section(pair.blocks[side] or 0)

    def _add_run(self, run: range) -> None:
        pairs = self.comparison.pairs
        status = pairs[run.start].status
        is_prompt = self.comparison.sides[NEW].verdict is not None
        long = len(run) > _RUN_LONGEST and status != "changed" and is_prompt
        shown = {"same": 0, "moved": 1}.get(status, _RUN_SHOWN if long else len(run))
        for index in run[:shown]:
            self._add_block(index)
        if rest := run[shown:]:
            first, last = pairs[rest.start].blocks, pairs[rest[-1]].blocks
            old, new = (None if a is None or b is None else range(a, b + 1) for a, b in zip(first, last, strict=True))
            self.rows.append(Row("run", rest.start, (old, new), (rest.start, -1)))
            if self.is_open((rest.start, -1)):
                for index in rest:
                    self._add_block(index)

    def _add_block(self, index: int) -> None:
        pair = self.comparison.pairs[index]
        old, new = (None if block is None else range(block, block + 1) for block in pair.blocks)
        self.rows.append(Row("heading", index, (old, new)))
        self.rows += (Row("note", index, (old, new), item=item) for item in range(len(pair.notes)))
        for item, passage in enumerate(pair.passages):
            rows = self._passage_rows(index, item, passage)
            self.rows += rows if self.split or passage.same else self._in_one_column(pair, rows)

    def _in_one_column(self, pair: Pair, rows: Iterator[Row]) -> Iterator[Row]:
        """Each old row directly above its new one, so that both sides of a difference are in view."""
        texts = self.comparison.texts(pair)
        for row in rows:
            old, new = row.cells
            if old and new and texts[OLD][old.start : old.stop] == texts[NEW][new.start : new.stop]:
                yield row
                continue
            if old:
                yield replace(row, cells=(old, None))
            if new:
                yield replace(row, cells=(None, new))

    def _passage_rows(self, index: int, item: int, passage: Passage) -> Iterator[Row]:
        pair, fold = self.comparison.pairs[index], (index, item)
        if pair.status != "changed":
            head, tail = 1 if pair.status == "moved" else self._context + 2, 0
        elif passage.same:
            head, tail = self._context if item else 0, self._context if item + 1 < len(pair.passages) else 0
        else:
            head, tail = _CHANGED, 0
        texts, spans, width = self.comparison.texts(pair), (passage.old, passage.new), self._text_width
        starts = [
            list(islice(wrap(text, span, width), head + tail + 2)) for text, span in zip(texts, spans, strict=True)
        ]
        if max(map(len, starts)) < head + tail + 2:
            yield from (Row("text", index, cells, None, item) for cells in zip_longest(starts[OLD], starts[NEW]))
        elif self.is_open(fold):
            wrapped = [wrap(text, span, width) for text, span in zip(texts, spans, strict=True)]
            yield from (Row("text", index, cells, fold, item) for cells in zip_longest(wrapped[OLD], wrapped[NEW]))
        else:
            ends = [last_rows(text, span, width, tail) if tail else [] for text, span in zip(texts, spans, strict=True)]
            old, new = (
                range(rows[head].start, end[0].start if end else span.stop) if len(rows) > head else None
                for rows, end, span in zip(starts, ends, spans, strict=True)
            )
            yield from (
                Row("text", index, cells, fold, item) for cells in islice(zip_longest(starts[OLD], starts[NEW]), head)
            )
            yield Row("more", index, (old, new), fold, item)
            yield from (Row("text", index, cells, fold, item) for cells in zip_longest(ends[OLD], ends[NEW]))

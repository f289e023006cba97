"""Text cut into rows by the cells that it takes once it is made visible."""

from bisect import bisect_right
from collections.abc import Iterator
from functools import cache
from itertools import accumulate

from rich.cells import cell_len

from cachescope.model.display import visible


@cache
def _cells(char: str) -> int:
    # The emoji selector has no width of its own, but widens the character before it.
    return 1 if char == "\ufe0f" else cell_len(visible(char, blanks=True))


def wrap(text: str, span: range, width: int) -> Iterator[range]:
    """The rows of a span, made as they are asked for. A line end is the last character of its row, and may overhang."""
    start = span.start
    while start < span.stop:
        row = text[start : min(start + width, span.stop)].partition("\n")[0]
        size = len(row)
        if not (row.isascii() and row.isprintable()):
            size = bisect_right(list(accumulate(map(_cells, row))), width) or bool(row)
        stop = start + size
        if stop < span.stop:
            if text[stop] == "\n":
                stop += 1
            else:
                stop = start + (row.rfind(" ", size // 2, size) + 1 or row.rfind(",", size // 2, size) + 1 or size)
        yield range(start, stop)
        start = stop


def last_rows(text: str, span: range, width: int, count: int) -> list[range]:
    """The end of a span, without wrapping all that comes before it."""
    start = max(span.start, span.stop - (count + 1) * width)
    start = max(text.rfind("\n", max(span.start, start - 4 * width), start) + 1, span.start, start - 4 * width)
    return list(wrap(text, range(start, span.stop), width))[-count:]

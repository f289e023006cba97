"""Lines of an exact width."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest

from rich.text import Text

from cachescope.model.display import moment
from cachescope.report.diff.wrap import wrap
from cachescope.report.palette import Palette

DIVIDER = " │ "
SPLIT_FROM = 106
"""The least width at which two panes are worth having."""


def fit(text: Text, width: int) -> Text:
    """The text padded, or cut with an ellipsis."""
    fitted = Text.assemble(text if width > 0 else "")
    fitted.truncate(max(width, 0), overflow="ellipsis", pad=True)
    return fitted


def spread(left: Text, right: Text, width: int) -> Text:
    """One text at each end. The left one gives way, down to half of the line."""
    room = width - right.cell_len
    if left.cell_len >= room and room < width // 2:
        return fit(left, width)
    return Text.assemble(fit(left, room - 1), " ", right)


def pane_width(width: int) -> int:
    return (width - len(DIVIDER)) // 2


def beside(left: Sequence[Text], right: Sequence[Text], width: int, palette: Palette) -> list[Text]:
    half = pane_width(width)
    return [
        Text.assemble(fit(old, half), (DIVIDER, palette.faint), fit(new, half))
        for old, new in zip_longest(left, right, fillvalue=Text())
    ]


def hanging(label: Text, text: Text, width: int) -> Iterator[Text]:
    """A paragraph that wraps beside its label."""
    for row in wrap(text.plain, range(len(text)), max(width - label.cell_len, 8)):
        yield Text.assemble(" " * label.cell_len if row.start else label, text[row.start : row.stop])


def clock(time: float | None, pattern: str = "%H:%M:%S") -> str:
    """In UTC, as in reports. Empty where the log has no time."""
    return f"{when:{pattern}}" if (when := moment(time)) else ""

"""A comparison in a terminal, or in a pipe."""

from collections.abc import Iterator

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from cachescope.diagnosis.verdict import Verdict
from cachescope.report.diff.comparison import Comparison
from cachescope.report.diff.costs import cost_lines
from cachescope.report.diff.evidence import CAPTURE, evidence, title
from cachescope.report.diff.explain import explain, explain_pair
from cachescope.report.diff.lines import SPLIT_FROM, beside, hanging, pane_width
from cachescope.report.diff.paint import Painter
from cachescope.report.diff.sheet import Sheet
from cachescope.report.diff.side import Side
from cachescope.report.palette import PRINTED


def print_diff(old: Verdict, new: Verdict, *, unfolded: bool = False, console: Console | None = None) -> Comparison:
    console = console or Console()
    comparison = Comparison(Side.read(old), Side.read(new))
    lines = list(_lines(comparison, old, new, console.width, unfolded, plain=console.color_system is None))
    for line in lines:
        line.rstrip()
    console.print(Text("\n").join(lines), soft_wrap=True)
    return comparison


def _lines(
    comparison: Comparison, old: Verdict, new: Verdict, width: int, unfolded: bool, plain: bool
) -> Iterator[Text]:
    split = width >= SPLIT_FROM
    each = pane_width(width) if split else width - 2

    def both(left: Text, right: Text) -> list[Text]:
        if split:
            return beside([left], [right], width, PRINTED)
        return [Text.assemble((sign, PRINTED.divergent), text) for sign, text in (("− ", left), ("+ ", right))]

    diagnosed = new.baseline is old and new.fault
    yield from (explain(new) if diagnosed else explain_pair(comparison, old, new)).lines(width, PRINTED)
    yield Text()
    yield from both(title(old, "", None, each, PRINTED), title(new, "", old, each, PRINTED))
    yield from evidence(old, new, width, PRINTED)
    yield Text()
    if comparison.two_sided:
        painter = Painter(Sheet(comparison, width, split=split, unfolded=unfolded), PRINTED)
        for line in map(painter.line, painter.sheet.rows):
            yield line
            if plain:
                yield from _carets(line)
    else:
        yield from hanging(Text(), Text(CAPTURE), width)
    yield Text()
    yield from both(*cost_lines([old, new], each, PRINTED))


def _carets(line: Text) -> Iterator[Text]:
    """Without colour, the first divergent token is pointed at from below."""
    carets = ""
    for start, stop, style in line.spans:
        if style == PRINTED.first_token:
            carets = carets.ljust(cell_len(line.plain[:start])) + "^" * cell_len(line.plain[start:stop])
    if carets:
        yield Text(carets)

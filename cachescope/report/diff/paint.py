"""The rows of a sheet as styled text. Everything from the log goes through `visible` here."""

import re
from collections.abc import Iterator
from itertools import pairwise

from rich.text import Text

from cachescope.model.display import plural, ttl_name, visible
from cachescope.model.prompt import Part
from cachescope.report.diff.comparison import DIFFERENT, NEW, OLD, Pair
from cachescope.report.diff.lines import DIVIDER, fit, spread
from cachescope.report.diff.sheet import MARGIN, Row, Sheet
from cachescope.report.diff.side import Side
from cachescope.report.palette import GUTTER, Palette
from cachescope.tokens.align import Spans, changed_tokens
from cachescope.tokens.split import around

Highlight = tuple[range, str, bool]
"""Characters, their style, and whether white space in them is drawn."""

_SIGNS = ("−", "+")
_STATUS = {"same": "identical", "alone": ""}
_SPEAK_FOR_THEMSELVES = ("tool", "call", "result", "thinking")
_JSON_KEY = re.compile(r'^ *("(?:[^"\\]|\\.)*"):')


class Painter:
    def __init__(self, sheet: Sheet, palette: Palette) -> None:
        self.sheet, self.palette = sheet, palette
        self.show_tokens = False
        self.search: re.Pattern[str] | None = None
        self._comparison = sheet.comparison
        self._changes: dict[tuple[int, int], list[Spans]] = {}

    def line(self, row: Row) -> Text:
        if row.kind == "note":
            note = visible(self._comparison.pairs[row.pair].notes[row.item])
            return fit(Text(f"{' ' * MARGIN}↳ {note}", self.palette.accent), self.sheet.width)
        if self.sheet.split:
            return Text.assemble(self._pane(row, OLD), (DIVIDER, self.palette.faint), self._pane(row, NEW))
        return self._pane(row, OLD if row.cells[NEW] is None else NEW)

    def blank(self) -> Text:
        """Below the last row."""
        return Text(" " * self.sheet.pane_width + DIVIDER if self.sheet.split else "", self.palette.faint)

    def _pane(self, row: Row, side: int) -> Text:
        span, width = row.cells[side], self.sheet.pane_width
        if span is None:
            return Text(" " * width)
        if row.kind == "breakpoint":
            return self._breakpoint(row, side, span.stop)
        pair, palette = self._comparison.pairs[row.pair], self.palette
        in_text = row.kind in ("text", "more")
        billed = self._comparison.sides[side].billed_as(
            (pair.blocks[side] or 0) if in_text else span.start, span.start if in_text else 0
        )
        differs = in_text and not pair.passages[row.item].same and (self.sheet.split or None in row.cells)
        sign = (_SIGNS[side], palette.divergent) if differs else (" ", "")
        pointer = (" ", "")
        if row.kind == "text":
            body = self._text(row, side, span)
            if self._holds_first(row, side, span):
                pointer = ("▶", palette.divergent)
        elif row.kind == "more":
            lines = self._comparison.texts(pair)[side].count("\n", span.start, span.stop)
            amount = plural(lines, "line") if lines > 1 else plural(len(span), "character")
            words = f"{amount}, identical" if pair.status == "changed" and not differs else f"{amount} more"
            body = Text(f"⋯ {words}", palette.muted)
        elif row.kind == "run":
            sign = ("▾" if row.fold and self.sheet.is_open(row.fold) else "▸", palette.muted)
            body = self._run(pair, self._comparison.sides[side], span)
        else:
            body = self._heading(pair, side, span.start)
        body = fit(body, width - MARGIN)
        if differs and row.kind == "text":
            body.stylize_before(palette.changed_line)
        return Text.assemble((GUTTER.get(billed or "", " "), palette.of(billed or "")), pointer, sign, " ", body)

    def _run(self, pair: Pair, side: Side, blocks: range) -> Text:
        words = [plural(len(blocks), "block"), f"{side.tokens(blocks.start, blocks.stop)} tokens"]
        words += filter(None, [_STATUS.get(pair.status, pair.status)])
        if pair.status == "moved":
            words.append(visible(", ".join(side.parts[index].label[:80] for index in blocks[:20])))
        text = Text(f"{side.prompt.section(blocks.start):<7}  {' · '.join(words)}", self.palette.muted)
        text.stylize("bold", 0, 7)
        return text

    def _heading(self, pair: Pair, which: int, index: int) -> Text:
        side, palette = self._comparison.sides[which], self.palette
        part, status = side.parts[index], "" if pair.status == "same" else _STATUS.get(pair.status, pair.status)
        name = Text.assemble((visible(part.path), "bold"), "  ", (_nature(part), palette.muted))
        was, now = pair.blocks
        if pair.status == "changed" and was is not None and now is not None:
            old, new = self._comparison.sides[OLD].parts[was], self._comparison.sides[NEW].parts[now]
            if _nature(old) != _nature(new):
                name.stylize(palette.changed, len(name) - len(_nature(part)))
        elif pair.status == "moved" and which == NEW:
            places = index - self._comparison.sides[OLD].prompt.keys.index(side.prompt.keys[index])
            status = f"moved {'down' if places > 0 else 'up'} {abs(places)}"
        size = f"  {side.tokens(index, index + 1)} tokens" if side.ruler else ""
        colour = palette.divergent if pair.status in DIFFERENT else palette.muted
        if name.cell_len + len(status + size) >= self.sheet.pane_width - MARGIN:
            size = ""
        return spread(name, Text.assemble((status, colour), (size, palette.muted)), self.sheet.pane_width - MARGIN)

    def _breakpoint(self, row: Row, which: int, position: int) -> Text:
        side = self._comparison.sides[which]
        number, point = side.points[position]
        fate = side.verdict.fate(point) if side.verdict else "unused"
        origin = "" if point.origin == "explicit" else f" ({point.origin})"
        facts = [
            f"breakpoint {number}{origin}",
            *([ttl_name(point.ttl)] if point.ttl else []),
            side.tokens(0, position),
        ]
        text = Text.assemble(f"◆── {' · '.join(facts)} · ", (fate, "bold"), " ", style=self.palette.of(fate))
        old, other = self._comparison.sides[OLD], row.cells[OLD]
        if self._comparison.two_sided and not self.sheet.split and old.verdict:
            if which == OLD:
                text = Text(f"◇── in #{old.verdict.number}: {text.plain[4:]}", self.palette.muted)
            elif other:
                text.append(
                    f"(#{old.verdict.number}: {old.verdict.fate(old.points[other.stop][1])}) ", self.palette.muted
                )
        text.append("─" * (self.sheet.pane_width - text.cell_len), self.palette.faint)
        return fit(text, self.sheet.pane_width)

    def _holds_first(self, row: Row, side: int, span: range) -> bool:
        first = self._comparison.first
        if not first or first.pair != row.pair:
            return False
        token, text = (
            self._comparison.first_tokens[side],
            self._comparison.texts(self._comparison.pairs[row.pair])[side],
        )
        return token.start in span or token.start == span.stop == len(text)

    def _text(self, row: Row, side: int, span: range) -> Text:
        text = self._comparison.texts(self._comparison.pairs[row.pair])[side]
        highlights = [each for each in self._highlights(row, side, span) if _overlaps(each[0], span)]
        edges = {edge for within, _, _ in highlights for edge in (within.start, within.stop) if edge in span}
        line = Text()
        for start, stop in pairwise(sorted({span.start, span.stop, *edges})):
            over = [each for each in highlights if start in each[0]]
            piece, blanks = text[start:stop], any(blanks for _, _, blanks in over)
            shown = visible(piece if blanks or (over and self.show_tokens) else piece.removesuffix("\n"), blanks=blanks)
            styles = [style for _, style, _ in over]
            if styles[:1] == [self.palette.token] and styles[-1] == self.palette.changed:
                styles.append(f"{self.palette.changed} underline")  # the change's own colour hides the shading
            line.append(shown, styles[-1] if styles else None)
        if not self._comparison.first_tokens[side] and span.stop == len(text) and self._holds_first(row, side, span):
            line.append("∎", self.palette.first_token)  # the text ends where the other side goes on
        return line

    def _highlights(self, row: Row, side: int, span: range) -> Iterator[Highlight]:
        """The later ones are drawn over the earlier."""
        comparison, palette = self._comparison, self.palette
        pair = comparison.pairs[row.pair]
        texts, passage = comparison.texts(pair), pair.passages[row.item]
        text = texts[side]
        if comparison.sides[side].verdict is None and (key := _JSON_KEY.match(text[span.start : span.stop])):
            yield span[key.start(1) : key.end(1)], palette.accent, False
        if self.show_tokens:
            yield from ((token, palette.token, False) for token in around(text, span)[1::2])
        if pair.status == "changed" and not passage.same:
            if (row.pair, row.item) not in self._changes:
                self._changes[row.pair, row.item] = changed_tokens(*texts, passage)
            for spans in self._changes[row.pair, row.item]:
                if _overlaps(spans[side], span):
                    yield spans[side], palette.changed, _in_white_space(texts, spans)
        if comparison.first and comparison.first.pair == row.pair:
            yield comparison.first_tokens[side], palette.first_token, _in_white_space(texts, comparison.first_tokens)
        if self.search:
            reach = len(self.search.pattern)
            for match in self.search.finditer(text, max(span.start - reach, 0), span.stop + reach):
                yield range(*match.span()), palette.match, False


def _nature(part: Part) -> str:
    if part.kind == "other":
        return visible(part.label)
    kind = "" if part.kind == "text" else part.kind
    return visible(
        " ".join(
            filter(
                None,
                [
                    "" if kind in _SPEAK_FOR_THEMSELVES or part.path.startswith(part.role) else part.role,
                    kind,
                    part.label,
                ],
            )
        )
    )


def _overlaps(first: range, second: range) -> bool:
    return max(first.start, second.start) < min(first.stop, second.stop)


def _in_white_space(texts: tuple[str, str], spans: Spans) -> bool:
    """Whether white space is part of what differs, and so has to be drawn."""
    old, new = (text[span.start : span.stop] for text, span in zip(texts, spans, strict=True))
    return old.split() == new.split() or any(piece.isspace() for piece in (old, new))

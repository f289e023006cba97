"""The report as Markdown, for an issue or a pull request.

Escapes do not stop a site from making links of addresses and mentions, so any word that is not plainly a word or a
figure goes in a code span.
"""

import re
from collections.abc import Iterator

from rich.cells import cell_len

from cachescope.report.cards import Card
from cachescope.report.outline import Outline
from cachescope.report.tables import Table

_OPENING, _CLOSING = '("“', ')"”.,;:?!'
_PLAIN = re.compile(r"(?:[^\W_]|['’,%$~/·→–…-]|(?<=\d)[.:](?=\d))*")
_ORDERED = re.compile(r"^(\d+)([.)])|^()(-)")


def render(report: Outline) -> str:
    return "\n\n".join(_blocks(report)) + "\n"


def _blocks(report: Outline) -> Iterator[str]:
    yield f"# Prompt cache report: {_text(report.title)}"
    yield _text(report.subtitle)
    if report.figures:
        yield "\n".join(
            f"- {each.label} **{_text(each.value)}** {_text(each.note)}".rstrip() for each in report.figures
        )
    yield "## Findings"
    for card in report.findings:
        yield from _card(card, f"{card.mark}. ")
    if report.after_findings:
        yield _text(report.after_findings)
    if report.warnings:
        yield from ("## Warnings", "No loss has been seen from these.")
    for card in report.warnings:
        yield from _card(card, "")
    if report.tables:
        yield from ("## Totals", *map(_table, report.tables))
    if report.legend:
        yield _text(report.legend)
    for title, lines in (("Notes", map(_prose, report.notes)), (report.skipped_title, map(_text, report.skipped))):
        if items := "\n".join("- " + _ORDERED.sub(r"\1\3\\\2\4", line) for line in lines):
            yield from (f"## {title}", items)


def _card(card: Card, number: str) -> Iterator[str]:
    yield f"### {number}{_text(card.title)}"
    price = f"{card.amount} {card.amount_note}".strip()
    yield (f"**{_text(price)}** · " if price else "") + _text(card.tagline)
    if card.quotes:
        before, after = ("".join(quote) for quote in card.quotes)
        pointer = " " * cell_len(card.quotes[1].lead) + "^" * (cell_len(card.quotes[1].changed) or 1)
        fence = _fence(before + after, 3)
        yield f"{fence}diff\n- {before}\n+ {after}\n  {pointer}\n{fence}"
    facts = [f"- {label}: {_text(value)}" for label, value in card.facts]
    yield "\n".join([*facts, f"- **{card.fix_label}:** {_prose(card.fix)}"])


def _table(table: Table) -> str:
    def row(cells: list[str]) -> str:
        return "| " + " | ".join(_text(cell).replace("|", "\\|") for cell in cells) + " |"

    return "\n".join([row(table.columns), "|---|" + "--:|" * (len(table.columns) - 1), *map(row, table.rows)])


def _prose(sentence: str) -> str:
    """One of our own sentences, in which backquotes already mark commands."""
    return re.sub(r"`(cachescope [\w -]+)`|\S+", lambda found: found[0] if found[1] else _word(found[0]), sentence)


def _text(text: str) -> str:
    return re.sub(r"\S+", lambda found: _word(found[0]), text.strip())


def _word(word: str) -> str:
    start = len(word) - len(word.lstrip(_OPENING))
    core = word[start:].rstrip(_CLOSING)
    if _PLAIN.fullmatch(core):
        return re.sub(r"[$~]", r"\\\g<0>", word)
    fence, space = _fence(core, 1), " " * ("`" in core)
    return f"{word[:start]}{fence}{space}{core}{space}{fence}{word[start + len(core) :]}"


def _fence(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])

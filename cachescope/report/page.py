"""The report as one HTML file. It has no script, and its policy lets it load nothing."""

import re
from collections.abc import Iterable, Iterator
from html import escape
from importlib.resources import files

from cachescope.model.display import plural
from cachescope.report.cards import KIND_NAMES, Card
from cachescope.report.outline import Outline
from cachescope.report.spending import Bar, Spending
from cachescope.report.tables import Table, tokens

_BARS = 96
_HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="format-detection" content="telephone=no, email=no, address=no, date=no">
"""


class Html(str):
    """Markup that `_tag` made. Any other string is escaped."""


def render(report: Outline, spending: Spending) -> str:
    style = Html(files(__package__).joinpath("page.css").read_text("utf-8"))
    head = _tag("title", f"{report.title} · cachescope") + _tag("style", style)
    return f"{_HEAD}{head}\n{_tag('main', *_sections(report, spending))}\n</html>\n"


def _tag(name: str, *children: str | None, **attributes: str) -> Html:
    """`name` may carry classes, as in `div.card.defect`."""
    element, *classes = name.split(".")
    attributes |= {"class": " ".join(filter(None, classes))}
    opening = "".join(f' {key}="{escape(value)}"' for key, value in attributes.items() if value)
    inside = "".join(child if isinstance(child, Html) else escape(child) for child in children if child)
    return Html(f"<{element}{opening}>{inside}</{element}>")


def _sections(report: Outline, spending: Spending) -> Iterator[Html]:
    yield _tag("header", _tag("p.brand", "cachescope"), _tag("h1", report.title), _tag("p.muted", report.subtitle))
    figures = (
        _tag(f"div.{each.tone}", _tag("dt", each.label), _tag("dd.value", each.value), _tag("dd.muted", each.note))
        for each in report.figures
    )
    yield _tag("dl.figures", *figures)
    if spending or report.mix:
        yield _tag("section.panel", _timeline(spending) if spending else None, _mix(report.mix) if report.mix else None)
    after = report.after_findings and _tag("p.muted", report.after_findings)
    yield _tag("section", _tag("h2", "Findings"), *map(_card, report.findings), after)
    if report.warnings:
        title = _tag("h2", "Warnings ", _tag("small", "no loss has been seen from these"))
        yield _tag("section", title, *map(_card, report.warnings))
    if report.tables:
        yield _tag("section", _tag("h2", "Totals"), *map(_table, report.tables), _tag("p.muted", report.legend))
    for heading, lines in (("Notes", report.notes), (report.skipped_title, report.skipped)):
        if lines:
            yield _tag("section", _tag("h2", heading), _tag("ul", *(_tag("li", *_prose(line)) for line in lines)))


def _timeline(spending: Spending) -> Html:
    step, bars = spending.round_bars(_BARS)
    tallest = max(bar.total for bar in bars)
    kinds = [(kind, name) for kind, name in KIND_NAMES.items() if any(bar.lost.get(kind) for bar in bars)]
    title = f"{'Spend' if spending.priced else 'Input'} per {step.removeprefix('1 ')}"
    return _tag(
        "figure",
        _caption(title, [*kinds, ("rest", "not lost")]),
        _tag("p.scale", spending.amount(tallest)),
        _tag("div.bars", *(_bar(bar, tallest, spending) for bar in bars)),
        _tag("p.axis", _tag("span", spending.name(bars[0])), _tag("span", spending.name(bars[-1]))),
    )


def _bar(bar: Bar, tallest: float, spending: Spending) -> Html:
    parts = bar.lost | {"rest": bar.total - sum(bar.lost.values())}
    held = f"{plural(len(bar.requests), 'request')}, {spending.amount(bar.total)}"
    said = [f"{spending.amount(amount)} {KIND_NAMES[kind]}" for kind, amount in bar.lost.items()]
    return _tag(
        "div",
        *(_tag(f"i.{kind}", style=f"height:{part / tallest:.2%}") for kind, part in parts.items() if part > 0),
        title="\n".join([spending.name(bar), held, *said]),
    )


def _mix(mix: dict[str, int]) -> Html:
    counts = {name: count for name, count in mix.items() if count}
    caption = _caption("Input tokens", [(name, f"{name} {tokens(count)}") for name, count in counts.items()])
    shares = (_tag(f"i.{name}", style=f"flex:{count}") for name, count in counts.items())
    return _tag("figure", caption, _tag("div.mix", *shares))


def _caption(title: str, keys: Iterable[tuple[str, str]]) -> Html:
    return _tag("figcaption", _tag("b", title), *(_tag("span", _tag(f"i.{tone}"), name) for tone, name in keys))


def _card(card: Card) -> Html:
    sides = [
        _tag("div", _tag("p", label), _tag("pre", quote.lead, _tag("mark", quote.changed), quote.rest))
        for label, quote in zip(("Before", "After"), card.quotes or (), strict=False)
    ]
    return _tag(
        f"article.panel.{card.tone}",
        _tag(
            "header",
            _tag("span.number", card.mark),
            _tag("div", _tag("h3", card.title), _tag("p.muted", card.tagline)),
            _tag("p.price", _tag("b", card.amount), card.amount_note),
        ),
        _tag("div.sides", *sides) if sides else None,
        _tag("dl.facts", *(tag for label, value in card.facts for tag in (_tag("dt", label), _tag("dd", value)))),
        _tag("p.fix", _tag("b", card.fix_label), _tag("span", *_prose(card.fix))),
    )


def _table(table: Table) -> Html:
    head = _tag("tr", *(_tag("th", title) for title in table.columns))
    rows = (_tag("tr", *(_tag("td", cell) for cell in row)) for row in table.rows)
    return _tag("div.panel.table", _tag("table", _tag("thead", head), _tag("tbody", *rows)))


def _prose(sentence: str) -> list[str]:
    pieces = re.split(r"`(cachescope [\w -]+)`", sentence)
    return [_tag("code", piece) if index % 2 else piece for index, piece in enumerate(pieces)]

"""Totals for each group, as rows of text."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import PurePath

from cachescope.engine.analysis import Analysis
from cachescope.engine.totals import Totals
from cachescope.model.display import clip, percent, plural, usd, visible
from cachescope.report.groups import STANDARD, grouping

UNKNOWN = "–"


@dataclass(frozen=True)
class Table:
    columns: list[str]
    rows: list[list[str]]
    """The first cell names the group, and the rest are figures."""


def tables(analysis: Analysis, by: str | None, limit: int | None) -> list[Table]:
    """The table that was asked for; else the standard ones, where they say more than the totals do."""
    found = []
    for key in [by] if by else STANDARD:
        groups = grouping(analysis, key)
        count = len(groups.ranked)
        if count > (0 if by else 1):
            shown = count if limit is None or count == limit + 1 else limit
            rows = [(_name(key, value, part), part.totals) for value, part in groups.top(shown)]
            if count > shown:
                rows.append((plural(count - shown, "other"), groups.rest(shown).totals))
            found.append(_table(key, rows))
    return found


def _table(key: str, rows: list[tuple[str, Totals]]) -> Table:
    columns: dict[str, Callable[[Totals], str | None]] = {
        "Calls": lambda sums: f"{sums.requests:,}",
        "Hit": lambda sums: _known(percent, sums.hit_rate),
        "Spent": lambda sums: _known(usd, sums.cost_usd),
        "Saved": lambda sums: _known(usd, sums.saved_usd),
        "Wasted" if key == "cause" else "Avoidable": lambda sums: _known(
            usd, sums.all_wasted_usd if key == "cause" else sums.avoidable_usd
        ),
        "Lost": lambda sums: tokens(sums.lost_tokens) if sums.cost_usd is None and sums.lost_tokens else None,
        "Unread": lambda sums: tokens(sums.unread_write_tokens) if sums.usage.cache_write else None,
        "Wait": _waits,
    }
    cells = {title: [cell(sums) for _, sums in rows] for title, cell in columns.items()}
    cells = {title: column for title, column in cells.items() if any(column)}
    return Table(
        [f"By {visible(key)}", *cells],
        [[name, *(column[row] or UNKNOWN for column in cells.values())] for row, (name, _) in enumerate(rows)],
    )


def _name(key: str, value: str | None, part: Analysis) -> str:
    if key == "conversation":
        first = part.requests[0].exchange
        value = f"#{value} {PurePath(first.source).stem}:{first.line}"
    return "(none)" if value is None else visible(clip(value, 120))


def _known(show: Callable[[float], str], value: float | None) -> str | None:
    return None if value is None else show(value)


def _waits(sums: Totals) -> str | None:
    waits = sums.first_byte_hit, sums.first_byte_miss
    if waits == (None, None):
        return None
    return "/".join(UNKNOWN if wait is None else f"{wait:.{1 if wait >= 0.1 else 2}f}" for wait in waits) + " s"


def tokens(count: int) -> str:
    """A count in at most five characters."""
    for unit, size in (("B", 1e9), ("M", 1e6), ("k", 1e3)):
        if count >= max(size * 0.9995, 1000):
            return f"{count / size:.{1 if count < size * 99.95 else 0}f}{unit}"
    return str(count)

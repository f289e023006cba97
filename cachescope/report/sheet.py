"""The report as CSV: the JSON report's requests or groups, one to a row."""

import csv
import re
from collections.abc import Iterable, Iterator

from msgspec import to_builtins

from cachescope.engine.analysis import Analysis
from cachescope.model.body import Json
from cachescope.model.display import visible
from cachescope.report import data

_NESTED = {"usage": data.Counts, "baseline": data.Line, "divergence": data.Difference}
# Where the list separator is a semicolon, a spreadsheet begins a new cell after each one.
_COMES_ALIVE = re.compile(r"""(?:^|(?<=;))(?=[\s"]*[=+\-@＝＋－＠])|^(?=\s*(?:\w+://|www\.|mailto:))""", re.IGNORECASE)


class _Echo:
    """Stands for a file, so that `writerow` returns each line."""

    def write(self, line: str) -> bytes:
        return line.encode()


def lines(analysis: Analysis, *, by: str | None = None, text: bool = True) -> Iterator[bytes]:
    rows: Iterable[object]
    if by:
        rows, model = data.groups(analysis, by, None)["rows"], {"value": None} | data.totals(analysis.totals)
    else:
        rows = (data.request(verdict, text) for verdict in analysis.requests)
        model = dict.fromkeys(data.Request.__struct_fields__)
    writer = csv.writer(_Echo())
    yield writer.writerow(_cell(by if name == "value" else name) for name, _ in _flat(to_builtins(model)))
    for row in rows:
        yield writer.writerow([_cell(value) for _, value in _flat(to_builtins(row))])


def _flat(row: Json) -> Iterator[tuple[str, object]]:
    for name, value in row.items():
        if value is None and name in _NESTED:
            value = dict.fromkeys(_NESTED[name].__struct_fields__)
        if name == "tags":
            yield name, " ".join(f"{key}={tag}" for key, tag in (value or {}).items())
        elif isinstance(value, dict):
            yield from ((f"{name}.{key}", inner) for key, inner in value.items())
        else:
            yield name, value


def _cell(value: object) -> object:
    match value:
        case str():
            return _COMES_ALIVE.sub("'", visible(value))
        case bool():
            return str(value).lower()
        case float():
            return f"{value:.9f}".rstrip("0").rstrip(".")
        case list() | tuple():
            return " ".join(value)
    return value

"""Results that a command gives once, or once for each group."""

import sys
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from cachescope.engine.analysis import Analysis

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]


def groups(analysis: "Analysis", key: str | None) -> dict[str | None, "Analysis"]:
    """Named `key=value`, dearest first. With no key there is one, which has no name."""
    from cachescope.model.display import visible
    from cachescope.report.groups import grouping

    parts = grouping(analysis, key).top(None) if key else []
    return {visible(f"{key}={value or ''}"): part for value, part in parts} or {None: analysis}


def print_json(results: dict[str | None, dict[str, Any]]) -> None:
    """One result, or one for each group."""
    from cachescope.model.body import encode
    from cachescope.report.data import SCHEMA

    grouped = {"groups": [{"group": name} | result for name, result in results.items()]}
    sys.stdout.buffer.write(encode({"schema": SCHEMA} | results.get(None, grouped)) + b"\n")

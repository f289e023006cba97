"""Tells the filler what the engine saw in the text, so that it sees as much in the filler."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from cachescope.diagnosis.edits import Pair, edits
from cachescope.diagnosis.verdict import Verdict
from cachescope.engine.texts import RecentParts
from cachescope.redact.filler import Filler

_EDITS = 8


def prepare(filler: Filler, verdicts: Iterable[Verdict]) -> None:
    read = RecentParts().part
    for verdict in verdicts:
        if not (verdict.baseline and verdict.divergence):
            continue
        old, new = verdict.baseline.digest, verdict.digest
        if verdict.cause == "compaction":
            fresh = (index for index in new.prompt.history if new.prompt.keys[index] not in old.prompt.keys)
            for index in islice(fresh, 1):
                filler.label(read(new, index).text, "Summary: ")
        for edit in islice(edits(Pair(old, new, verdict.ruler(), read)), _EDITS):
            if edit.old and edit.new:
                before, after = (part.text if part.value is None else part.value for part in edit.parts)
                for texts in _changed(before, after):
                    filler.relate(*texts)


def _changed(old: Any, new: Any) -> Iterator[tuple[str, str]]:
    """The strings that differ at the same place in two values."""
    if isinstance(old, str) and isinstance(new, str) and old != new:
        yield old, new
    elif isinstance(old, dict) and isinstance(new, dict):
        for key in old:
            yield from _changed(old[key], new.get(key))
    elif isinstance(old, list) and isinstance(new, list):
        for before, after in zip(old, new, strict=False):
            yield from _changed(before, after)
